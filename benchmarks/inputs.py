"""The data that workloads start from. It is made on first use and kept for later runs."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from string import Formatter

from pyspark.sql import SparkSession

from benchmarks.shapes import SHAPES
from benchmarks.workloads import STARTING_TABLES, TPCH_TABLES
from harness.spark_process import SparkProcess

_SOURCE_FILES = 8

# 3% of the rows, spread over every file. Two in three are updates, and the third gets a new key.
_CHANGES = """
    SELECT if(bucket = 0, -l_orderkey, l_orderkey) AS l_orderkey,
      * EXCEPT (l_orderkey, l_comment, bucket), concat('changed ', l_comment) AS l_comment
    FROM (SELECT *, pmod(xxhash64(l_orderkey, l_linenumber), 100) AS bucket FROM {lineitem})
    WHERE bucket < 3"""


@dataclass(frozen=True)
class Inputs:
    data: Path
    scale: float
    # delta-spark, which makes what is missing.
    peer: SparkProcess

    def expand(self, sql: str, table: Path | str | None = None) -> str:
        """Fills in `{table}`, and the Parquet sources that the statement names."""
        names = {name for _, name, _, _ in Formatter().parse(sql) if name and name != "table"}
        sources = {name: f"parquet.`{self._source(name)}`" for name in names}
        return sql.format(table=f"delta.`{table}`", **sources)

    def starting_table(self, name: str) -> Path:
        return _make_once(
            self._folder / "tables" / name,
            lambda to: self.peer.call(_run, self.expand(STARTING_TABLES[name], to)),
        )

    @property
    def _folder(self) -> Path:
        return self.data / f"scale-{self.scale:g}"

    def _source(self, name: str) -> Path:
        make = self._generate if name in TPCH_TABLES else self._derive
        return _make_once(self._folder / name, partial(make, name))

    def _derive(self, name: str, to: Path) -> None:
        queries = {"changes": _CHANGES}
        for shape_name, shape in SHAPES.items():
            queries[shape_name] = shape.rows(self.scale, _SOURCE_FILES)
            queries[f"{shape_name}_changes"] = shape.changes(self.scale)
        self.peer.call(_write_parquet, self.expand(queries[name]), to)

    def _generate(self, name: str, to: Path) -> None:
        options = [f"--scale-factor={self.scale}", f"--tables={name}", f"--parts={_SOURCE_FILES}"]
        generator = Path(sys.executable).with_name("tpchgen-cli")
        subprocess.run([generator, "parquet", *options, f"--output-dir={to}"], check=True)
        for part in list((to / name).iterdir()):
            part.rename(to / part.name)
        (to / name).rmdir()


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
