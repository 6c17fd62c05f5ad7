"""The data that workloads start from. It is made on first use and kept for later runs."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pyspark.sql import SparkSession

from benchmarks.workloads import STARTING_TABLES
from harness.spark_process import SparkProcess

_LINEITEM_FILES = 8

# Parquet sources made from lineitem.
_DERIVED_SOURCES = {
    # 3% of the rows, spread over every file. Two in three are updates, and the third gets a new key.
    "changes": """
        SELECT if(bucket = 0, -l_orderkey, l_orderkey) AS l_orderkey,
          * EXCEPT (l_orderkey, l_comment, bucket), concat('changed ', l_comment) AS l_comment
        FROM (SELECT *, pmod(xxhash64(l_orderkey, l_linenumber), 100) AS bucket FROM {lineitem})
        WHERE bucket < 3""",
}


@dataclass(frozen=True)
class Inputs:
    folder: Path
    scale: float

    def expand(self, sql: str, table: Path | str | None = None) -> str:
        sources = {name: f"parquet.`{self.folder / name}`" for name in ("lineitem", *_DERIVED_SOURCES)}
        return sql.format(table=f"delta.`{table}`", **sources)

    def make_sources(self, peer: SparkProcess) -> None:
        _make_once(self.folder / "lineitem", self._generate_lineitem)
        for name, query in _DERIVED_SOURCES.items():
            _make_once(self.folder / name, partial(self._derive, query, peer))

    def starting_table(self, name: str, peer: SparkProcess) -> Path:
        sql = STARTING_TABLES[name]
        return _make_once(self.folder / "tables" / name, lambda to: peer.call(_run, self.expand(sql, to)))

    def _derive(self, query: str, peer: SparkProcess, to: Path) -> None:
        peer.call(_write_parquet, self.expand(query), to)

    def _generate_lineitem(self, to: Path) -> None:
        options = [f"--scale-factor={self.scale}", "--tables=lineitem", f"--parts={_LINEITEM_FILES}"]
        generator = Path(sys.executable).with_name("tpchgen-cli")
        subprocess.run([generator, "parquet", *options, f"--output-dir={to}"], check=True)
        for part in list((to / "lineitem").iterdir()):
            part.rename(to / part.name)
        (to / "lineitem").rmdir()


def _make_once(target: Path, make: Callable[[Path], None]) -> Path:
    """Makes the folder under another name first, so that an interrupted run leaves nothing half made."""
    if not target.exists():
        print(f"Making {target}", file=sys.stderr)
        unfinished = target.with_suffix(".unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        target.parent.mkdir(parents=True, exist_ok=True)
        make(unfinished)
        unfinished.rename(target)
    return target


def _write_parquet(spark: SparkSession, query: str, to: Path) -> None:
    spark.sql(query).write.parquet(str(to))


def _run(spark: SparkSession, sql: str) -> None:
    spark.sql(sql)
