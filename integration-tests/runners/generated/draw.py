"""Random choices, and marks on the parts of a text that the shrinker may leave out."""

import re
from collections.abc import Collection, Sequence
from random import Random
from typing import TypeVar

Item = TypeVar("Item")

_INNERMOST = re.compile(r"⟦(\d+):([^⟦⟧¦]*)¦([^⟦⟧¦]*)⟧")


class Draw(Random):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self._parts = 0

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def some(self, items: Sequence[Item], least: int, most: int) -> list[Item]:
        return self.sample(items, min(len(items), self.randint(least, most)))

    def new_part(self) -> int:
        self._parts += 1
        return self._parts

    def optional(self, full: str, short: str = "") -> str:
        return optional(self.new_part(), full, short)

    def listed(self, items: Sequence[str], separator: str = ", ") -> str:
        """Joins the items, of which all but the first are optional."""
        return items[0] + "".join(self.optional(separator + item) for item in items[1:])


def optional(part: int, full: str, short: str = "") -> str:
    """All texts of one part are shortened together, so a statement and its model stay in step."""
    return f"⟦{part}:{full}¦{short}⟧"


def parts_of(text: str) -> list[int]:
    return list(dict.fromkeys(map(int, re.findall(r"⟦(\d+):", text))))


def without(text: str, parts: Collection[int]) -> str:
    """Shortens those parts, and leaves the marks of the others."""
    hidden = str.maketrans("⟦⟧¦", "⟪⟫‖")

    def shorten(match: re.Match[str]) -> str:
        return match[3] if int(match[1]) in parts else match[0].translate(hidden)

    while _INNERMOST.search(text):
        text = _INNERMOST.sub(shorten, text)
    return text.translate(str.maketrans("⟪⟫‖", "⟦⟧¦"))


def unmarked(text: str) -> str:
    while _INNERMOST.search(text):
        text = _INNERMOST.sub(r"\2", text)
    return text
