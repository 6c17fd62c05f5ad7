"""Makes a failing program small: first by whole steps, then by the optional parts of those left."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from differential.case import Step
from generated.draw import parts_of, unmarked, without
from generated.session import story

Item = TypeVar("Item")


def runnable(steps: Sequence[Step]) -> list[Step]:
    return _edited(steps, unmarked)


def shrink(steps: Sequence[Step], still_fails: Callable[[list[Step]], bool]) -> list[Step]:
    """The last step is the one that fails."""
    *earlier, last = steps

    def fewer_steps(steps: list[Step]) -> list[Step]:
        return [*_fewest(steps[:-1], lambda kept: still_fails(runnable([*kept, steps[-1]]))), steps[-1]]

    # Most steps only read or are about other tables, and can go at once.
    changing = [*(step for step in earlier if _may_matter(step, last)), last]
    small = fewer_steps(changing if still_fails(runnable(changing)) else [*steps])
    parts = parts_of(" ".join(f"{step.code} {step.model}" for step in small))

    def keeping(kept: list[int]) -> list[Step]:
        return _edited(small, lambda text: without(text, set(parts) - set(kept)))

    tried: dict[tuple[Step, ...], bool] = {}

    def fails_keeping(kept: list[int]) -> bool:
        """Many parts lie inside one that has gone."""
        program = tuple(runnable(keeping(kept)))
        if program not in tried:
            tried[program] = still_fails([*program])
        return tried[program]

    return runnable(fewer_steps(keeping(_fewest(parts, fails_keeping))))


def _may_matter(step: Step, last: Step) -> bool:
    is_query = step.model and not step.table
    return step.code.startswith("SET") or (story(step) == story(last) and not is_query)


def _fewest(items: list[Item], suffice: Callable[[list[Item]], bool]) -> list[Item]:
    """Takes away runs of items, ever shorter and from the end, for as long as the rest suffice."""
    size = len(items)
    while size:
        for start in reversed(range(0, len(items), size)):
            if suffice(rest := items[:start] + items[start + size :]):
                items = rest
        size //= 2 if size < 4 else 3
    return items


def _edited(steps: Sequence[Step], edit: Callable[[str], str]) -> list[Step]:
    return [replace(step, code=edit(step.code), model=step.model and edit(step.model)) for step in steps]
