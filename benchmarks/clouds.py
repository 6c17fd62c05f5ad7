"""The main workloads on each of the three clouds, with Ferrolake alone."""

from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

from benchmarks.distance import timed
from benchmarks.inputs import Inputs
from benchmarks.report import Run
from benchmarks.workloads import WORKLOADS
from harness.certificates import Certificates
from harness.clouds import CLOUDS
from harness.engines import delta_spark, ferrolake
from harness.spark_process import SparkProcess

NAME = "clouds"
# The first makes the table that the others use.
_STEPS = ("write", "scan", "lookup", "append", "merge")


def report(data: Path, scratch: Path, settings: dict[str, str], scale: float, runs: int) -> bool:
    """Returns whether all gave the same results."""
    certificates = Certificates(scratch / "certificates")
    with ExitStack() as stack:
        clouds = {
            name: stack.enter_context(start(scratch / name, certificates)) for name, start in CLOUDS.items()
        }
        inputs = Inputs(
            data, scale, stack.enter_context(closing(SparkProcess(delta_spark(), scratch, settings)))
        )
        settings = settings | {"spark.driver.extraJavaOptions": certificates.java_options}
        for cloud in clouds.values():
            settings |= cloud.settings
        spark = stack.enter_context(closing(SparkProcess(ferrolake(), scratch, settings)))
        rounds = [
            {
                (step, name): timed(
                    spark, inputs.expand(WORKLOADS[step].sql, f"{it.origin}/{number}"), it.proxy
                )
                for name, it in clouds.items()
                for step in _STEPS
            }
            for number in range(1 + runs)
        ][1:]
    print(f"{'workload':<24}" + "".join(f"{name:>26}" for name in clouds))
    for step in _STEPS:
        cells = (_summary([it[step, name] for it in rounds]) for name in clouds)
        print(f"{step:<24}" + "".join(f"{cell:>26}" for cell in cells), flush=True)
    differing = [
        step for step in _STEPS if len({it[step, name].result for it in rounds for name in clouds}) > 1
    ]
    for step in differing:
        print(f"{step}: WRONG, the results differ")
    return not differing


def _summary(runs: list[Run]) -> str:
    return f"{median(run.seconds for run in runs):.2f} s, {runs[-1].requests} requests"
