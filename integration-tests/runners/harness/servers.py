"""Real servers on loopback, each with its files in a folder."""

import getpass
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pyspark

from harness.certificates import Certificates
from harness.engines import built

MYSQL_LOGIN = {"user": "tester", "password": "dummy"}
S3_LOGIN = {"access.key": "dummy-access-key", "secret.key": "dummy-secret-key"}
BUCKET = "lake"
SPARK_HOME = Path(pyspark.__file__).parent
GATHERED = built("integration-tests")
QUICK_JAVA = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


@contextmanager
def mysql(folder: Path) -> Iterator[str]:
    """Gives the start of a JDBC URL, up to the name of a database."""
    port, start = free_port(), folder / "start.sql"
    start.write_text(
        "CREATE USER {user} IDENTIFIED BY '{password}';\nGRANT ALL ON *.* TO {user};\n".format(**MYSQL_LOGIN)
    )
    server = ["mysqld", "--no-defaults", f"--user={getpass.getuser()}", f"--datadir={folder}/data"]
    subprocess.run([*server, "--initialize-insecure"], check=True)
    options = ["--bind-address=127.0.0.1", f"--port={port}", "--socket=socket", "--mysqlx=OFF"]
    with serving([*server, *options, f"--init-file={start}"], port):
        yield f"jdbc:mysql://127.0.0.1:{port}"


@contextmanager
def kafka(folder: Path) -> Iterator[str]:
    """Gives the broker's address."""
    port, controller, settings = free_port(), free_port(), folder / "server.properties"
    settings.write_text(f"""
        process.roles=broker,controller
        node.id=1
        listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}
        controller.listener.names=CONTROLLER
        controller.quorum.voters=1@127.0.0.1:{controller}
        offsets.topic.replication.factor=1
        log.dirs={folder}/data
    """)
    java = [*QUICK_JAVA, "-cp", f"{GATHERED}/kafka/*"]
    subprocess.run(
        [*java, "kafka.tools.StorageTool", "format", "-t", "A" * 21 + "Q", "-c", str(settings)], check=True
    )
    with serving([*java, "kafka.Kafka", str(settings)], port):
        yield f"127.0.0.1:{port}"


@contextmanager
def hdfs(folder: Path) -> Iterator[dict[str, str]]:
    """A NameNode and a DataNode. Gives Spark's settings for `hdfs://mycluster`."""
    port, ready = free_port(), folder / "ready.xml"
    java = [*QUICK_JAVA, f"-Dtest.build.data={folder}", "-cp", f"{GATHERED}/hdfs/*:{SPARK_HOME}/jars/*"]
    options = ["-format", "-nnport", str(port), "-writeConfig", str(ready)]
    with serving([*java, "org.apache.hadoop.test.MiniDFSClusterManager", *options], port):
        await_truth("the DataNode", ready.exists)
        yield {
            "spark.hadoop.dfs.nameservices": "mycluster",
            "spark.hadoop.dfs.ha.namenodes.mycluster": "one",
            "spark.hadoop.dfs.namenode.rpc-address.mycluster.one": f"127.0.0.1:{port}",
            "spark.hadoop.dfs.client.failover.proxy.provider.mycluster": "org.apache.hadoop.hdfs.server"
            ".namenode.ha.ConfiguredFailoverProxyProvider",
            "spark.hadoop.dfs.replication": "1",
        }


@contextmanager
def minio(folder: Path, bucket: str, certificates: Certificates | None = None) -> Iterator[int]:
    """An S3 server with one bucket. Gives its port."""
    port = free_port()
    (folder / "data" / bucket).mkdir(parents=True)
    command = ["minio", "server", "--quiet", f"--address=127.0.0.1:{port}", f"{folder}/data"]
    command.append(f"--certs-dir={certificates.folder if certificates else folder / 'certs'}")
    variables = {
        "MINIO_ROOT_USER": S3_LOGIN["access.key"],
        "MINIO_ROOT_PASSWORD": S3_LOGIN["secret.key"],
        "MINIO_KMS_SECRET_KEY": f"dummy-key:{'A' * 43}=",
    }
    with serving(command, port, MINIO_UPDATE="off", MINIO_BROWSER="off", **variables):
        await_truth("the bucket", (folder / "data/.minio.sys/config/iam").exists)
        yield port


@contextmanager
def azurite(folder: Path, certificates: Certificates) -> Iterator[int]:
    """Azure's Blob service, for the account devstoreaccount1. Gives its port."""
    port = free_port()
    command = [
        "azurite-blob",
        "--silent",
        "--disableTelemetry",
        "--skipApiVersionCheck",
        f"--location={folder}",
    ]
    command += ["--blobHost=127.0.0.1", f"--blobPort={port}", "--oauth=basic"]
    with serving([*command, f"--cert={certificates.chain}", f"--key={certificates.key}"], port):
        yield port


def await_truth(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.05)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def serving(command: list[str], port: int, **variables: str) -> Iterator[int]:
    """Gives the process's id once it listens. In the end it is killed, with all that it started."""
    with subprocess.Popen(command, env={**os.environ, **variables}, start_new_session=True) as server:
        try:
            await_truth(f"{command[0]} to listen", lambda: _answers(port) or server.poll() is not None)
            assert server.poll() is None, f"{command[0]} ended"
            yield server.pid
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


def _answers(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
