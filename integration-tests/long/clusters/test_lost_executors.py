"""Statements that lose an executor while they write, with speculation on, end as a clean run could."""

import os
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from harness.engines import ferrolake
from harness.programs import run
from harness.servers import await_truth
from harness.spark_process import QUICK_SETTINGS, SparkProcess

ROWS = 2_000_000
SOURCE = f"SELECT id, sha2(string(id), 256) text, 0D a, 0D b FROM range(0, {ROWS}, 1, 16)"
SUMMARY = """SELECT count(*), count(DISTINCT id), count_if(text = sha2(string(id), 256)),
    count_if(sign(a) = sign(b)), count_if(a > 0)"""


class Cluster:
    def __init__(self, spark: SparkProcess, worker_ids: list[int]) -> None:
        self.spark, self.worker_ids = spark, worker_ids

    def executors(self) -> list[int]:
        lists = (
            file for worker in self.worker_ids for file in Path(f"/proc/{worker}/task").glob("*/children")
        )
        return [int(child) for file in lists for child in file.read_text().split()]

    def run_with_a_kill(self, statement: str, table: Path) -> list[tuple[object, ...]]:
        """Kills an executor that has a file of the table open, once some new ones are written."""
        old, writers = set(table.glob("*.parquet")), []

        def has_writer() -> bool:
            if len(set(table.glob("*.parquet")) - old) > 2:
                writers[:] = [id for id in self.executors() if has_file_open(id, table)]
            return bool(writers)

        with ThreadPoolExecutor(1) as pool:
            result = pool.submit(self.spark.call, run, statement)
            await_truth("an executor that writes", lambda: result.done() or quietly(has_writer))
            assert not result.done(), result.result()
            os.kill(writers[0], signal.SIGKILL)
            return result.result()


def has_file_open(process_id: int, folder: Path) -> bool:
    return any(link.readlink().is_relative_to(folder) for link in Path(f"/proc/{process_id}/fd").iterdir())


def quietly(look: Callable[[], bool]) -> bool:
    try:
        return look()
    except FileNotFoundError:
        # A thread or a file went while it was looked at.
        return False


@pytest.fixture(scope="module")
def shaky(cluster: tuple[str, list[int]], tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    settings = {
        **QUICK_SETTINGS,
        "spark.master": cluster[0],
        "spark.executor.cores": "1",
        "spark.cores.max": "2",
        "spark.speculation": "true",
        "spark.speculation.multiplier": "1",
        "spark.speculation.quantile": "0.1",
        "spark.sql.files.maxPartitionBytes": "8m",
        "spark.databricks.delta.optimize.maxFileSize": "20m",
        # Copying is over too soon to be caught in the act.
        "spark.ferrolake.optimize.copiedRowGroupSize": "1g",
    }
    with closing(SparkProcess(ferrolake(), tmp_path_factory.mktemp("spark"), settings, timeout=600)) as spark:
        yield Cluster(spark, cluster[1])


def test_a_write(shaky: Cluster, tmp_path: Path) -> None:
    shaky.spark.call(run, f"CREATE TABLE delta.`{tmp_path}` USING delta AS {SOURCE} LIMIT 0")
    shaky.run_with_a_kill(f"INSERT INTO delta.`{tmp_path}` {SOURCE}", tmp_path)
    assert shaky.spark.call(run, f"{SUMMARY} FROM delta.`{tmp_path}`") == [(ROWS, ROWS, ROWS, ROWS, 0)]


@pytest.mark.parametrize("share", [0.01, 0.9], ids=["broadcast", "shuffled"])
def test_a_merge_of_random_rows_and_values(shaky: Cluster, tmp_path: Path, share: float) -> None:
    table = f"delta.`{tmp_path}`"
    shaky.spark.call(run, f"CREATE TABLE {table} USING delta AS {SOURCE}")
    # Unlike rand(), this gives other values when a task is run again.
    draw = "double(java_method('java.lang.Math', 'random'))"
    merge = f"""MERGE INTO {table} t
        USING (SELECT id, {draw} x FROM range(0, {2 * ROWS}, 1, 8) WHERE {draw} < {share}) s
        ON t.id = s.id WHEN MATCHED THEN UPDATE SET a = {draw}, b = x
        WHEN NOT MATCHED THEN INSERT (id, text, a, b) VALUES (s.id, sha2(string(s.id), 256), {draw}, x)"""
    [(_, updated, _, inserted)] = shaky.run_with_a_kill(merge, tmp_path)
    assert [updated, inserted] == pytest.approx([ROWS * share] * 2, rel=0.05)
    assert shaky.spark.call(run, f"{SUMMARY} FROM {table}") == [(*[ROWS + inserted] * 4, updated + inserted)]


@pytest.mark.parametrize("order", ["", "ZORDER BY text, id"])
def test_an_optimize(shaky: Cluster, tmp_path: Path, order: str) -> None:
    table = f"delta.`{tmp_path}`"
    shaky.spark.call(run, f"CREATE TABLE {table} USING delta AS {SOURCE}")
    shaky.run_with_a_kill(f"OPTIMIZE {table} {order}", tmp_path)
    assert shaky.spark.call(run, f"{SUMMARY} FROM {table}") == [(ROWS, ROWS, ROWS, ROWS, 0)]
    assert len(shaky.spark.call(run, f"DESCRIBE HISTORY {table}")) == 2
