"""Shows how time and peak memory follow the table's size and the number of cores. Ferrolake alone."""

import os
import re
import shutil
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.distance import timed_rows
from benchmarks.inputs import Inputs
from benchmarks.native_memory import native_bytes
from benchmarks.workloads import WORKLOADS, Workload
from harness.engines import delta_spark, ferrolake
from harness.spark_process import SparkProcess

NAME = "growth"
SCALES_AND_CORES = [(1, 1), (1, 2), (5, 2)]


def report(data: Path, scratch: Path, settings: Mapping[str, str], runs: int) -> None:
    print(f"{NAME}: median of {runs} runs; the fullest heap after a collection; native memory at its peak")
    for name in ("scan", "write", "merge"):
        for scale, cores in SCALES_AND_CORES:
            log = scratch / f"{name}-{scale}-{cores}.gc"
            own = {
                "spark.master": f"local[{cores}]",
                "spark.driver.memory": "1g",
                # A small young generation is collected often, which samples the live heap.
                "spark.driver.extraJavaOptions": f"-Xmn128m -Xlog:gc:file={log}",
            }
            with (
                closing(SparkProcess(delta_spark(), scratch, settings)) as peer,
                closing(SparkProcess(ferrolake(), scratch, {**settings, **own})) as ours,
            ):
                inputs = Inputs(data, scale, peer)
                timed = [_run(ours, WORKLOADS[name], inputs, scratch) for _ in range(1 + runs)][1:]
                native = ours.call(native_bytes, "peak") >> 20
            heap = max(map(int, re.findall(r"->(\d+)M", log.read_text())))
            figures = f"{median(timed):6.2f} s, heap {heap} MiB, native {native} MiB"
            print(f"  {name:5} at scale {scale} on local[{cores}]: {figures}", flush=True)


def _run(engine: SparkProcess, workload: Workload, inputs: Inputs, scratch: Path) -> float:
    table = scratch / NAME
    shutil.rmtree(table, ignore_errors=True)
    if workload.start:
        shutil.copytree(inputs.starting_table(workload.start), table, copy_function=os.link)
    return engine.call(timed_rows, inputs.expand(workload.sql, table))[0]
