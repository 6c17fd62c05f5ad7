"""Measurements, and the table that shows them."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

HEADER = f"{'workload':<24}{'delta-spark':>24}{'ferrolake':>24}{'ratio':>9}"


@dataclass(frozen=True)
class Run:
    seconds: float
    result: tuple[str, ...]
    # A fingerprint of the table afterwards, as delta-spark reads it.
    table: str


@dataclass(frozen=True)
class Comparison:
    workload: str
    ours: Sequence[Run]
    theirs: Sequence[Run]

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
        return f"{times}{_median(self.theirs) / _median(self.ours):>8.2f}x"


def _median(runs: Sequence[Run]) -> float:
    return median(run.seconds for run in runs)


def _seconds(runs: Sequence[Run]) -> str:
    seconds = [run.seconds for run in runs]
    return f"{_median(runs):.2f} s ({min(seconds):.2f}-{max(seconds):.2f})"
