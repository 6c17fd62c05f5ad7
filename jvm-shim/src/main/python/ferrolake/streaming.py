"""Sinks for Structured Streaming."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from delta.tables import DeltaTable
from pyspark.sql import DataFrame


def upsert(
    table: DeltaTable, key: str, *more_keys: str, latest_by: str | None = None
) -> Callable[[DataFrame, int], None]:
    """For `foreachBatch`: updates the rows whose keys a batch has and inserts the others, exactly once.

    Of several rows with one key in a batch, it takes the one that is greatest in the column `latest_by`.
    """
    jvm: Any = table._spark._jvm
    merge = jvm.io.ferrolake.streaming.Upsert.into(table._jdt, key, jvm.PythonUtils.toSeq(list(more_keys)))
    if latest_by is not None:
        merge = merge.latestBy(latest_by)

    def write(batch: DataFrame, number: int) -> None:
        merge.write(batch._jdf, number)

    return write
