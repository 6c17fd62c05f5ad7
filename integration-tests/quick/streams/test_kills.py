"""Each way into a table is exactly once, whenever the JVM dies. FERROLAKE_KILLS sets how often it does."""

import os
import signal
import time
from contextlib import closing
from pathlib import Path
from random import Random

from harness.engines import ferrolake
from harness.programs import run
from harness.spark_process import QUICK_SETTINGS, SparkProcess
from quick.streams.programs import WAYS, await_copies, start_copies

KILLS = int(os.environ.get("FERROLAKE_KILLS", "3"))
ROWS = 600 * KILLS


def test_killed_streams_leave_every_row_once(tmp_path: Path) -> None:
    rng, engine = Random(0), ferrolake()
    settings = {**QUICK_SETTINGS, "spark.submit.pyFiles": engine.jars_option}
    with closing(SparkProcess(engine, tmp_path, settings, timeout=300)) as spark:
        spark.call(
            run,
            "SET spark.sql.files.maxRecordsPerFile = 10",
            f"CREATE TABLE delta.`{tmp_path}/source` USING delta"
            f" AS SELECT id, string(id) name FROM range({ROWS})",
            *(f"CREATE TABLE delta.`{tmp_path}/{way}` (id BIGINT, name STRING) USING delta" for way in WAYS),
        )
        for _ in range(KILLS):
            # A batch that is replayed may be split among other tasks than before.
            jvm = spark.call(start_copies, tmp_path, tasks=rng.randint(1, 4), files=1)
            spark.call(await_copies, to_the_end=False)
            time.sleep(rng.uniform(0, 2))
            os.kill(jvm, signal.SIGKILL)
            spark.close()
        for way in WAYS:
            assert 0 < len(spark.call(run, f"SELECT * FROM delta.`{tmp_path}/{way}`")) < ROWS
        spark.call(start_copies, tmp_path, tasks=2, files=1000)
        spark.call(await_copies, to_the_end=True)
        for way in WAYS:
            assert sorted(spark.call(run, f"SELECT * FROM delta.`{tmp_path}/{way}`")) == [
                (n, str(n)) for n in range(ROWS)
            ]
        # An upsert that ran twice would leave the same rows, but would have found its own.
        history = spark.call(run, f"DESCRIBE HISTORY delta.`{tmp_path}/upsert`")
        assert {entry[12]["numTargetRowsUpdated"] for entry in history if entry[4] == "MERGE"} == {"0"}
