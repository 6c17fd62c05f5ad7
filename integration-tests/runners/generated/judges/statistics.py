"""Holds the counts and bounds of an `add` action against the values that Arrow reads from its file."""

import json
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy
import pyarrow
from pyarrow import types

from generated.data_files import open_data_file
from generated.log import Action


def false_claims(file: Action, path: Path) -> Iterator[str]:
    if file["size"] != path.stat().st_size:
        yield f"size is {file['size']}"
    if not file.get("stats"):
        return
    claimed = json.loads(file["stats"], parse_float=Decimal)
    opened = open_data_file(path, coerce_int96_timestamp_unit="us")
    try:
        rows = opened.read()
    except (pyarrow.ArrowException, OSError) as error:
        yield f"Arrow cannot read the file: {error}"
        return
    is_legacy = any(b"legacy" in key for key in opened.metadata.metadata or {})
    if claimed["numRecords"] != len(rows):
        yield f"numRecords is {claimed['numRecords']}, not {len(rows)}"
    for name in rows.column_names:
        for names, column in _leaves([name], rows[name].combine_chunks()):
            nulls, least, most = (
                _at(claimed.get(kind), names) for kind in ("nullCount", "minValues", "maxValues")
            )
            if isinstance(nulls, int) and nulls != column.null_count:
                yield f"nullCount of {names} is {nulls}, not {column.null_count}"
            # Those files hold the numbers of another calendar.
            if not (is_legacy and types.is_temporal(column.type)) and not types.is_nested(column.type):
                yield from (
                    f"{problem} of {names}" for problem in _false_bounds(column.drop_null(), least, most)
                )


def _leaves(names: list[str], column: pyarrow.Array) -> Iterator[tuple[list[str], pyarrow.Array]]:
    yield names, column
    if types.is_struct(column.type):
        for field, child in zip(column.type, column.flatten(), strict=True):
            yield from _leaves([*names, field.name], child)


def _at(tree: object, names: list[str]) -> object:
    for name in names:
        tree = tree.get(name) if isinstance(tree, dict) else None
    return tree


def _false_bounds(column: pyarrow.Array, least: object, most: object) -> Iterator[str]:
    kind = column.type
    if len(column) == 0 or (least is None and most is None) or isinstance(kind, pyarrow.BaseExtensionType):
        return
    stored = column.cast("int32" if types.is_date(kind) else "int64") if types.is_temporal(kind) else column
    found = [_ordered(value, kind) for value in stored.to_pylist()]
    # Queries are answered from these bounds, and a timestamp's are cut to milliseconds.
    is_exact, slack = types.is_integer(kind) or types.is_date(kind), 999 * types.is_timestamp(kind)
    if least is not None:
        bound = _ordered(_parsed(least, kind), kind)
        if bound > min(found) or (is_exact and bound != min(found)):
            yield f"{least!r} is no minimum"
    if most is not None:
        bound = _ordered(_parsed(most, kind) + slack if slack else _parsed(most, kind), kind)
        if bound < max(found) or (is_exact and bound != max(found)):
            yield f"{most!r} is no maximum"


def _parsed(value: Any, kind: pyarrow.DataType) -> Any:  # noqa: ANN401 (JSON in, any column's values out)
    if types.is_date(kind):
        return int(numpy.datetime64(value.lstrip("+"), "D").astype(int))
    if types.is_timestamp(kind):
        return int(numpy.datetime64(value.lstrip("+").removesuffix("Z"), "us").astype(int))
    if types.is_floating(kind):
        return float(kind.to_pandas_dtype()(float(value)))
    return value


def _ordered(value: object, kind: pyarrow.DataType) -> tuple[bool, Any]:
    """NaN is above all. Python orders strings by code point, which is the order of their UTF-8."""
    is_nan = types.is_floating(kind) and value != value
    return is_nan, 0 if is_nan else value
