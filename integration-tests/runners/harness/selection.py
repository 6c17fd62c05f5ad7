"""Choosing cases and workloads from the command line."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import TypeVar

Item = TypeVar("Item")


def select(items: Mapping[str, Item], patterns: Sequence[str]) -> dict[str, Item]:
    """The items whose names match a shell pattern, or all of them if there is no pattern."""
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in items):
            raise SystemExit(f"Nothing matches '{pattern}'. The names are: {', '.join(items)}")
    return {
        name: item
        for name, item in items.items()
        if not patterns or any(fnmatchcase(name, pattern) for pattern in patterns)
    }
