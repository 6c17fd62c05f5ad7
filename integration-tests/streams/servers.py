"""A MySQL server and a Kafka broker on loopback, each with its files in a folder."""

import getpass
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.engines import REPOSITORY

MYSQL_LOGIN = {"user": "tester", "password": "dummy"}


@contextmanager
def mysql(folder: Path) -> Iterator[str]:
    """Gives the start of a JDBC URL, up to the name of a database."""
    port, start = _free_port(), folder / "start.sql"
    start.write_text(
        "CREATE USER {user} IDENTIFIED BY '{password}';\nGRANT ALL ON *.* TO {user};\n".format(**MYSQL_LOGIN)
    )
    server = ["mysqld", "--no-defaults", f"--user={getpass.getuser()}", f"--datadir={folder}/data"]
    subprocess.run([*server, "--initialize-insecure"], check=True)
    options = ["--bind-address=127.0.0.1", f"--port={port}", "--socket=socket", "--mysqlx=OFF"]
    with _serving([*server, *options, f"--init-file={start}"], port):
        yield f"jdbc:mysql://127.0.0.1:{port}"


@contextmanager
def kafka(folder: Path) -> Iterator[str]:
    """Gives the broker's address."""
    port, controller, settings = _free_port(), _free_port(), folder / "server.properties"
    settings.write_text(f"""
        process.roles=broker,controller
        node.id=1
        listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}
        controller.listener.names=CONTROLLER
        controller.quorum.voters=1@127.0.0.1:{controller}
        offsets.topic.replication.factor=1
        log.dirs={folder}/data
    """)
    java = [
        "java",
        "-Xmx512m",
        "-XX:TieredStopAtLevel=1",
        "-cp",
        f"{REPOSITORY}/integration-tests/build/kafka/*",
    ]
    subprocess.run(
        [*java, "kafka.tools.StorageTool", "format", "-t", "A" * 21 + "Q", "-c", str(settings)], check=True
    )
    with _serving([*java, "kafka.Kafka", str(settings)], port):
        yield f"127.0.0.1:{port}"


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def _serving(command: list[str], port: int) -> Iterator[None]:
    with subprocess.Popen(command) as server:
        try:
            deadline = time.monotonic() + 120
            while not _answers(port):
                assert server.poll() is None, f"{command[0]} ended"
                assert time.monotonic() < deadline, f"{command[0]} does not listen"
                time.sleep(0.2)
            yield
        finally:
            server.kill()


def _answers(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
