"""What a step or a read came to, as plain data that compares equal when two engines agree."""

from dataclasses import dataclass, field

_CRASHES = (
    "INTERNAL_ERROR",
    "FERROLAKE_INTERNAL",
    "java.lang.AssertionError",
    "java.lang.ClassCastException",
    "java.lang.NullPointerException",
    "java.util.NoSuchElementException",
    "scala.MatchError",
)


@dataclass(frozen=True)
class Rows:
    schema: str
    # Sorted, each as JSON.
    rows: tuple[str, ...]

    def __str__(self) -> str:
        return f"{len(self.rows)} rows of ({self.schema})"


@dataclass(frozen=True)
class Value:
    """The `repr` of a result that is not a DataFrame."""

    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Failure:
    # Spark's error condition or, if there is none, the exception's class.
    condition: str
    message: str = field(default="", compare=False)

    @property
    def is_crash(self) -> bool:
        return self.condition.startswith(_CRASHES)

    @property
    def is_unnamed(self) -> bool:
        # Spark gives these to any IllegalArgumentException of an ALTER TABLE.
        is_wrapped = self.condition.startswith(("_LEGACY", "UNSUPPORTED_TABLE_CHANGE"))
        return self.is_crash or is_wrapped or not self.condition.isupper()

    def __str__(self) -> str:
        return f"error {self.condition}: {self.message}"


Outcome = Rows | Value | Failure


@dataclass(frozen=True)
class TableContents:
    history: Outcome
    versions: dict[int, Outcome]
