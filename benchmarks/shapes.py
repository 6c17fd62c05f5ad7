"""Data that is unlike lineitem. Each shape is scanned, written and merged into."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shape:
    rows_at_scale_1: int
    # Expressions of the row's number `n`.
    columns: str
    # Aggregates that need every column.
    summary: str
    # The unique `id`, as an expression of the number `k`.
    key: str = "k"

    def rows(self, scale: float, files: int) -> str:
        return self._select(f"SELECT id k, id n FROM range(0, {self._count(scale)}, 1, {files})")

    def changes(self, scale: float) -> str:
        """New values for 2% of the rows, and 1% more rows."""
        count = self._count(scale)
        return self._select(f"SELECT id k, -id - 1 n FROM range(0, {count * 3 // 2}, 50, 1)")

    def _count(self, scale: float) -> int:
        return round(self.rows_at_scale_1 * scale)

    def _select(self, numbers: str) -> str:
        return f"SELECT {self.key} id, {self.columns} FROM ({numbers})"


def _draw(salt: int, limit: int) -> str:
    return f"pmod(xxhash64(n, {salt}), {limit})"


def _sparse(salt: int) -> str:
    """A number or a string, null in 19 rows of 20."""
    value = _draw(salt, 100_000) if salt % 2 else f"concat('value ', {_draw(salt, 100_000)})"
    return f"if({_draw(-salt - 1, 20)} = 0, {value}, NULL) c{salt}"


SHAPES = {
    "nested": Shape(
        2_000_000,
        f"""named_struct('name', concat('user ', {_draw(1, 50_000)}),
          'place', named_struct('x', {_draw(2, 10_000)} / 7, 'y', {_draw(3, 10_000)} / 7)) owner,
        array_repeat({_draw(4, 1000)}, int({_draw(5, 6)})) scores,
        transform(sequence(0, {_draw(6, 3)}),
          i -> named_struct('sku', md5(string(n % 9999 + i)), 'count', i)) items,
        map('kind', string({_draw(7, 8)}), concat('tag', {_draw(8, 30)}), string(n)) labels""",
        """sum(id), sum(octet_length(owner.name)), max(owner.place.x), max(owner.place.y),
        sum(array_max(scores)), sum(octet_length(items[0].sku)), sum(array_max(items.count)),
        sum(octet_length(labels['kind']))""",
    ),
    "nulls": Shape(
        3_000_000,
        ", ".join(map(_sparse, range(30))),
        ", ".join(["sum(id)", *(f"sum(c{c})" if c % 2 else f"sum(octet_length(c{c}))" for c in range(30))]),
    ),
    "wide": Shape(
        50_000,
        ", ".join(f"{_draw(c, 10 ** (1 + c % 6))} c{c}" for c in range(999)),
        ", ".join(["sum(id)", *(f"max(c{c})" for c in range(999))]),
    ),
    "keys": Shape(
        3_000_000,
        f"sha1(string({_draw(1, 1_000_000)})) account, {_draw(2, 1_000_000)} amount",
        "sum(octet_length(id)), sum(octet_length(account)), sum(amount)",
        key="md5(string(k))",
    ),
}
