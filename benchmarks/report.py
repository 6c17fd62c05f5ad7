"""Measurements, and the table that shows them."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

HEADER = f"{'workload':<24}{'delta-spark':>24}{'ferrolake':>24}{'ratio':>9}{'floor':>10}"


@dataclass(frozen=True)
class Files:
    """Those of a new table."""

    size: int
    # What Spark's own reader takes for them.
    read_seconds: float


@dataclass(frozen=True)
class Run:
    seconds: float
    result: tuple[str, ...]
    # A fingerprint of the table afterwards, as delta-spark reads it.
    table: str | None = None
    files: Files | None = None
    # To a remote store.
    requests: int | None = None


@dataclass(frozen=True)
class Comparison:
    workload: str
    ours: Sequence[Run]
    theirs: Sequence[Run]
    # The seconds that Spark takes with the work of Delta left out.
    floor: float | None = None

    @property
    def ratio(self) -> float:
        return _median(self.theirs) / _median(self.ours)

    def disagreement(self) -> str | None:
        for our, their in zip(self.ours, self.theirs, strict=True):
            if our.result != their.result:
                return f"ferrolake returned {our.result}, and delta-spark {their.result}"
            if our.table != their.table:
                return f"ferrolake left {our.table}, and delta-spark {their.table}"
        return None

    def line(self) -> str:
        """Median seconds with their range, and how many times faster Ferrolake was if it was also right."""
        times = f"{self.workload:<24}{_seconds(self.theirs):>24}{_seconds(self.ours):>24}"
        if problem := self.disagreement():
            return f"{times}{'WRONG':>9}\n  {problem}"
        line = f"{times}{self.ratio:>8.2f}x" + (f"{self.floor:>8.2f} s" if self.floor else "")
        if (requests := self.ours[-1].requests) is not None:
            line += f"\n  requests: delta-spark's {self.theirs[-1].requests}; ferrolake's {requests}"
        if self.ours[0].files:
            line += f"\n  files: delta-spark's {_files(self.theirs)}; ferrolake's {_files(self.ours)}"
        return line


def _files(runs: Sequence[Run]) -> str:
    files = [run.files for run in runs if run.files]
    seconds = median(each.read_seconds for each in files)
    return f"{files[0].size / 1e6:.1f} MB, read by Spark in {seconds:.2f} s"


def _median(runs: Sequence[Run]) -> float:
    return median(run.seconds for run in runs)


def _seconds(runs: Sequence[Run]) -> str:
    seconds = [run.seconds for run in runs]
    return f"{_median(runs):.2f} s ({min(seconds):.2f}-{max(seconds):.2f})"
