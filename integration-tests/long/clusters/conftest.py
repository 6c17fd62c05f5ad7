"""A standalone master with two workers."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack

import pytest

from harness.servers import SPARK_HOME, free_port, serving


@pytest.fixture(scope="session")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[tuple[str, list[int]]]:
    """The master's URL, and the workers' process ids."""
    with ExitStack() as stack:

        def start(name: str, port: int, *arguments: str) -> int:
            command = [
                f"{SPARK_HOME}/bin/spark-class",
                f"org.apache.spark.deploy.{name}",
                "--host",
                "127.0.0.1",
            ]
            return stack.enter_context(
                serving(
                    [*command, "--port", str(port), "--webui-port", "0", *arguments],
                    port,
                    SPARK_HOME=str(SPARK_HOME),
                    SPARK_LOCAL_IP="127.0.0.1",
                    SPARK_DAEMON_JAVA_OPTS="-XX:TieredStopAtLevel=1 -Dspark.master.rest.enabled=false",
                    PYSPARK_PYTHON=sys.executable,
                )
            )

        port = free_port()
        start("master.Master", port)
        url = f"spark://127.0.0.1:{port}"
        size = ["--cores", "2", "--memory", "3g"]
        yield (
            url,
            [
                start(
                    "worker.Worker",
                    free_port(),
                    *size,
                    "--work-dir",
                    str(tmp_path_factory.mktemp("worker")),
                    url,
                )
                for _ in range(2)
            ],
        )
