"""Seeded cases of random UPDATE, DELETE and MERGE statements."""

from random import Random

from differential.case import Case, Step

STATEMENTS_PER_CASE = 20

_COLUMNS = "id INT, k INT, v STRING, x DOUBLE, s STRUCT<a: INT, b: STRING>, p INT"
_FEATURES = {
    "'delta.enableChangeDataFeed' = true": 0.8,
    "'delta.enableDeletionVectors' = true": 0.5,
    "'delta.columnMapping.mode' = 'name'": 0.2,
    "'delta.enableRowTracking' = true": 0.2,
    "'delta.checkpointInterval' = 7": 1.0,
}
# Several row groups in a file, a file in several tasks, and a source that is not broadcast.
_SETTINGS = {
    "parquet.block.row.count.limit = 8": 0.6,
    "spark.sql.files.maxPartitionBytes = 3000": 0.2,
    "spark.ferrolake.merge.broadcastSize = 0": 0.3,
}


def random_case(seed: int) -> Case:
    rng = Random(seed)
    properties = ", ".join(text for text, chance in _FEATURES.items() if rng.random() < chance)
    layout = rng.choice(["", "PARTITIONED BY (p)"])
    statements = [
        *(f"SET {text}" for text, chance in _SETTINGS.items() if rng.random() < chance),
        f"CREATE TABLE @t ({_COLUMNS}) USING delta {layout} TBLPROPERTIES ({properties})",
        f"INSERT INTO @t {_rows(rng, list(range(60)))}",
        *(rng.choice([_update, _delete, _merge, _merge])(rng) for _ in range(STATEMENTS_PER_CASE)),
    ]
    return Case((), tuple(Step(line, "sql", code) for line, code in enumerate(statements, start=1)))


def _rows(rng: Random, ids: list[int]) -> str:
    def row(key: int) -> str:
        k, p = (rng.choice(["NULL", *map(str, range(count))]) for count in (6, 3))
        v = rng.choice(["NULL", "''", "'é'", f"'v{key}'"])
        x = rng.choice(["NULL", "'NaN'", "'-0.0'", f"'{key / 4}'"])
        s = rng.choice(["NULL", f"named_struct('a', int({k}), 'b', string({v}))"])
        return f"({key}, {k}, {v}, {x}, {s}, {p})"

    typed = "id, int(k) k, string(v) v, double(x) x, CAST(s AS STRUCT<a: INT, b: STRING>) s, int(p) p"
    return f"SELECT {typed} FROM VALUES {', '.join(map(row, ids))} AS r(id, k, v, x, s, p)"


def _condition(rng: Random, side: str) -> str:
    def test() -> str:
        n = rng.randrange(70)
        options = [
            f"id % 7 = {n % 7}",
            f"id BETWEEN {n} AND {n + 9}",
            f"id IN ({n}, {n + 1}, {n // 2})",
            f"k = {n % 6}",
            "k IS NULL",
            f"p = {n % 3}",
            "p IS NULL",
            f"x > {n / 4}",
            f"v > 'v{n}'",
            f"s.a < {n % 3}",
        ]
        return f"{side}.{rng.choice(options)}"

    return rng.choice(
        [test(), f"{test()} AND {test()}", f"({test()} OR {test()})", f"{test()} AND NOT {test()}"]
    )


def _assignments(rng: Random, side: str) -> str:
    options = {
        "k": [f"({side}.k + 1) % 6", "NULL", "t.k"],
        "v": [f"concat({side}.v, '!')", "NULL", "'same'"],
        "x": [f"{side}.x / 2", f"{side}.id", "double('NaN')"],
        "s.a": [f"{side}.id % 5", "NULL"],
        "p": [f"{side}.k % 3", "t.p"],
    }
    return ", ".join(
        f"{name} = {rng.choice(options[name])}" for name in rng.sample(sorted(options), rng.randint(1, 3))
    )


def _update(rng: Random) -> str:
    return f"UPDATE @t t SET {_assignments(rng, 't')} WHERE {_condition(rng, 't')}"


def _delete(rng: Random) -> str:
    return f"DELETE FROM @t t WHERE {_condition(rng, 't')} AND {_condition(rng, 't')}"


def _merge(rng: Random) -> str:
    def group(name: str, sides: list[str], actions: list[str], count: int) -> list[str]:
        conditions = [f" AND {_condition(rng, rng.choice(sides))}" for _ in range(count)]
        if conditions and name != "NOT MATCHED BY SOURCE" and rng.random() < 0.6:
            conditions[-1] = ""
        return [f"WHEN {name}{condition} THEN {rng.choice(actions)}" for condition in conditions]

    first = rng.randrange(60)
    source = _rows(rng, rng.sample(range(first, first + rng.choice([15, 60])), rng.randint(1, 14)))
    more = rng.choice(["", "", " AND t.p <=> u.p", " AND t.k = u.k", f" AND {_condition(rng, 't')}"])
    inserts = ["INSERT *", "INSERT (id, k, p) VALUES (u.id, u.k + 1, u.p)"]
    clauses = [
        *group(
            "MATCHED",
            ["t", "u"],
            ["UPDATE SET *", f"UPDATE SET {_assignments(rng, 'u')}", "DELETE"],
            rng.randint(0, 2),
        ),
        *group("NOT MATCHED", ["u"], inserts, rng.randint(0, 2)),
        *group(
            "NOT MATCHED BY SOURCE",
            ["t"],
            [f"UPDATE SET {_assignments(rng, 't')}", "DELETE"],
            rng.choice([0, 0, 0, 1]),
        ),
    ]
    actions = " ".join(clauses) or "WHEN NOT MATCHED THEN INSERT *"
    return f"MERGE INTO @t t USING ({source}) u ON t.id = u.id{more} {actions}"
