"""A long mix of scans, writes, merges and cancellations holds a flat resident size."""

import os
import re
import shutil
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from harness.engines import ferrolake
from harness.spark_process import SparkProcess
from long.soak.programs import one_round

MINUTES = float(os.environ.get("FERROLAKE_MINUTES", "30"))
# A heap that is resident from the start, and few records of past work, leave only a leak to grow.
SETTINGS = {
    "spark.master": "local[1]",
    "spark.driver.memory": "1g",
    "spark.driver.extraJavaOptions": "-Xms1g -XX:+AlwaysPreTouch -XX:+UseSerialGC -XX:TieredStopAtLevel=1",
    "spark.sql.shuffle.partitions": "2",
    "spark.ui.retainedJobs": "20",
    "spark.ui.retainedStages": "20",
    "spark.sql.ui.retainedExecutions": "20",
}


def test_the_resident_size_stays_flat(tmp_path: Path) -> None:
    sixths, start, rounds, cancelled = [[] for _ in range(6)], time.monotonic(), 0, 0
    with closing(SparkProcess(ferrolake(), tmp_path, SETTINGS, timeout=600)) as spark:
        while (sixth := int((time.monotonic() - start) / (MINUTES * 10))) < 6:
            jvm, stopped = spark.call(one_round, tmp_path / "table", rounds)
            shutil.rmtree(tmp_path / "table")
            rounds, cancelled = rounds + 1, cancelled + stopped
            sixths[sixth].append(
                int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{jvm}/status").read_text())[1]) >> 10
            )
    sizes = [median(sixth) for sixth in sixths]
    print(f"{rounds} rounds, {cancelled} cancellations; resident MiB in each sixth of the time: {sizes}")
    assert cancelled > rounds / 4
    assert sizes[-1] < sizes[1] + 64
