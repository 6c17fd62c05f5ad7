"""Tables on a real HDFS and a real S3 server."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness.engines import delta_spark, ferrolake
from harness.programs import append_from_threads, run
from harness.s3_proxy import S3Proxy, s3_proxy
from harness.servers import BUCKET, S3_LOGIN, hdfs, minio, s3_settings
from harness.spark_process import QUICK_SETTINGS, CallError, SparkProcess
from quick.stores.programs import files_below, forget_tables, live_through, plans, save

HDFS, S3 = "hdfs://mycluster", f"s3a://{BUCKET}"
LARGE = "SELECT id, unhex(sha2(string(id), 512)) noise FROM range(0, 300000, 1, 1)"


@dataclass
class Lake:
    spark: SparkProcess
    # Has a setting that Ferrolake's S3 client does not know, and so reaches S3 through Hadoop.
    other: SparkProcess
    peer: SparkProcess
    proxy: S3Proxy
    folder: Path


@pytest.fixture(scope="module")
def lake(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Lake]:
    new, folder = tmp_path_factory.mktemp, tmp_path_factory.mktemp("spark")
    with ExitStack() as stack:
        proxy = stack.enter_context(s3_proxy(stack.enter_context(minio(new("minio")))))
        settings = {
            **QUICK_SETTINGS,
            **stack.enter_context(hdfs(new("hdfs"))),
            **s3_settings(proxy.server_port),
        }
        settings["spark.driver.extraJavaOptions"] += (
            f" -Dlog4j2.configurationFile={Path(__file__).parent}/log4j2.properties"
        )
        by_hadoop = {**settings, "spark.hadoop.fs.s3a.list.version": "1"}

        def start(*arguments: object) -> SparkProcess:
            return stack.enter_context(closing(SparkProcess(*arguments, timeout=300)))

        spark, other = start(ferrolake(), folder, settings), start(ferrolake(), new("other"), by_hadoop)
        yield Lake(spark, other, start(delta_spark(), folder, settings), proxy, folder)


@pytest.fixture(autouse=True)
def honest_proxy(lake: Lake) -> None:
    lake.proxy.alter = lambda _, status: status
    lake.proxy.requests.clear()


@pytest.fixture(scope="module")
def on_local_disk(lake: Lake) -> list[object]:
    return lake.spark.call(live_through, f"{lake.folder}/life")


@pytest.mark.parametrize(("origin", "client"), [(HDFS, "spark"), (S3, "spark"), (S3, "other")])
def test_every_command_does_as_on_local_disk(
    lake: Lake, on_local_disk: list[object], origin: str, client: str
) -> None:
    folder = f"{origin}/life-{client}"
    assert getattr(lake, client).call(live_through, folder) == on_local_disk
    assert lake.peer.call(run, f"SELECT * FROM delta.`{folder}/a table%20+é`") == on_local_disk[-1]
    names = lake.peer.call(files_below, f"{folder}/a table%20+é")
    assert sum(name.startswith("part-") for name in names) == 3
    assert not [name for name in names if name.endswith(".tmp")]


@pytest.mark.parametrize(("origin", "rival"), [(HDFS, "peer"), (S3, "other")])
def test_two_jvms_write_at_once_and_lose_no_commit(lake: Lake, origin: str, rival: str) -> None:
    path, writers = f"{origin}/race", [lake.spark, getattr(lake, rival)]
    lake.spark.call(run, f"CREATE TABLE delta.`{path}` (id BIGINT) USING delta")
    shares = [range(60), range(60, 72 if rival == "peer" else 120)]
    writers[1].call(run, f"SELECT * FROM delta.`{path}`")
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda writer, ids: writer.call(append_from_threads, path, ids, 3), writers, shares))
    assert sorted(lake.peer.call(run, f"SELECT * FROM delta.`{path}`")) == [
        (n,) for n in range(shares[1].stop)
    ]
    assert len(lake.spark.call(run, f"DESCRIBE HISTORY delta.`{path}`")) == shares[1].stop + 1


@pytest.mark.parametrize("origin", [HDFS, S3])
def test_a_large_file_of_delta_spark_is_read_and_spliced(lake: Lake, origin: str) -> None:
    table, digest = f"delta.`{origin}/large`", "SELECT sum(hash(*)) FROM"
    lake.peer.call(run, f"CREATE TABLE {table} USING delta AS {LARGE}")
    lake.spark.call(run, f"UPDATE {table} SET id = -id")
    expected = lake.spark.call(run, f"{digest} (SELECT -id, noise FROM ({LARGE}))")
    assert lake.spark.call(run, f"{digest} {table}") == lake.peer.call(run, f"{digest} {table}") == expected


def test_s3_requests_are_few(lake: Lake) -> None:
    def requests(statement: str) -> list[str]:
        lake.proxy.requests.clear()
        lake.spark.call(run, statement)
        print(statement, *lake.proxy.requests, sep="\n  ")
        return list(lake.proxy.requests)

    table = f"delta.`{S3}/counted`"
    lake.spark.call(run, f"CREATE TABLE {table} USING delta AS {LARGE}")
    lake.spark.call(run, *(f"INSERT INTO {table} VALUES (-1, NULL)" for _ in range(12)))
    lake.spark.call(forget_tables)
    opening = requests(f"DESCRIBE {table}")
    assert len(opening) <= 6
    assert all("start-after" in request for request in opening if "list-type" in request)
    assert len(requests(f"INSERT INTO {table} VALUES (-1, NULL)")) <= 15
    requests(f"SELECT * FROM {table} WHERE id = 7")
    assert len(requests(f"SELECT * FROM {table} WHERE id = 7")) <= 10


def test_reading_ahead_asks_for_nothing_twice_and_loses_nothing_to_a_missing_file(lake: Lake) -> None:
    table, files, rows = f"delta.`{S3}/ahead`", 6, 10_000
    source = f"SELECT id, unhex(sha2(string(id), 512)) noise FROM range(0, {files * rows}, 1, {files})"
    lake.spark.call(run, f"CREATE TABLE {table} USING delta AS {source}")
    per_file = (
        "SELECT _metadata.file_name, count_if(noise = unhex(sha2(string(id), 512))), min(id) "
        f"FROM {table} GROUP BY 1"
    )
    one_task = "SET spark.sql.files.minPartitionNum = 1"
    try:
        lake.proxy.requests.clear()
        found = lake.spark.call(run, one_task, per_file)
        assert sorted(row[1:] for row in found) == [(rows, file * rows) for file in range(files)]
        for name, *_ in found:
            # Its end, and the rest.
            assert sum(name in request for request in lake.proxy.requests) == 2
        for lost, *_ in found:
            lake.proxy.alter = lambda request, status, lost=lost: 404 if lost in request else status
            with pytest.raises(CallError, match="FILE_NOT_EXIST"):
                lake.spark.call(run, "SET spark.sql.files.ignoreMissingFiles = false", per_file)
            rest = lake.spark.call(run, "SET spark.sql.files.ignoreMissingFiles = true", per_file)
            assert rest == [row for row in found if row[0] != lost]
    finally:
        lake.spark.call(
            run, "RESET spark.sql.files.minPartitionNum", "RESET spark.sql.files.ignoreMissingFiles"
        )


@pytest.mark.parametrize("client", ["spark", "other"])
def test_a_store_that_ignores_conditions_is_refused_for_writing(lake: Lake, client: str) -> None:
    with s3_proxy(lake.proxy.target_port) as careless:
        careless.alter = lambda _, status: 200 if status == 412 else status
        options = {
            f"fs.s3a.bucket.{BUCKET}.endpoint": f"http://127.0.0.1:{careless.server_port}",
            "fs.s3a.impl.disable.cache": "true",
        }
        with pytest.raises(CallError, match="ignores the condition"):
            getattr(lake, client).call(save, "SELECT 1 id", f"{S3}/careless", **options)
    assert lake.peer.call(files_below, f"{S3}/careless") == []


def test_a_bucket_that_redirects_is_left_to_hadoop(lake: Lake) -> None:
    with s3_proxy(lake.proxy.target_port) as elsewhere:
        elsewhere.alter = lambda request, status: 301 if request == f"HEAD /{BUCKET}/_delta_log" else status
        endpoint = {"fs.s3a.endpoint": f"http://127.0.0.1:{elsewhere.server_port}"}
        lake.spark.call(
            save, "SELECT 1 id", f"{S3}/moved", **endpoint, **{"fs.s3a.impl.disable.cache": "true"}
        )
    assert "because of the endpoint's answer" in (lake.folder / "ferrolake.log").read_text()
    assert lake.peer.call(run, f"SELECT * FROM delta.`{S3}/moved`") == [(1,)]


def test_a_commit_whose_reply_was_lost_is_made_once(lake: Lake) -> None:
    lake.proxy.alter = lambda request, status: (
        500 if request.startswith("PUT") and request.endswith(".json") and status == 200 else status
    )
    lake.spark.call(save, "SELECT 1 id", f"{S3}/lost")
    assert (
        sum(request.startswith("PUT") and request.endswith(".json") for request in lake.proxy.requests) == 2
    )
    assert lake.peer.call(run, f"SELECT * FROM delta.`{S3}/lost`") == [(1,)]


def test_a_failed_upload_in_parts_is_aborted(lake: Lake) -> None:
    lake.proxy.alter = lambda request, status: 403 if "partNumber=2" in request else status
    with pytest.raises(CallError, match="403"):
        lake.spark.call(save, LARGE, f"{S3}/aborted")
    assert any(request.startswith("DELETE") and "uploadId" in request for request in lake.proxy.requests)
    assert lake.peer.call(files_below, f"{S3}/aborted") == []


def test_no_secret_shows_in_a_plan_a_log_line_an_error_or_a_commit(lake: Lake) -> None:
    path, login = f"{S3}/secret", {f"fs.s3a.{key}": value for key, value in S3_LOGIN.items()}
    options = ", ".join(f"'{key}' = '{value}'" for key, value in login.items())
    lake.spark.call(save, "SELECT 1 id", path, **login)
    shown = [
        lake.spark.call(plans, path, **login),
        lake.spark.call(
            run,
            f"CREATE TABLE secret USING delta OPTIONS ({options}) LOCATION '{path}2' AS SELECT 1",
            "EXPLAIN EXTENDED FROM secret",
        ),
        lake.peer.call(run, f"SELECT * FROM text.`{S3}/secret*/_delta_log/*.json`"),
    ]
    with pytest.raises(CallError, match="403") as refusal:
        lake.spark.call(
            save,
            "SELECT 1 id",
            path,
            **{
                "fs.s3a.secret.key": "wrong-secret-key",
                "fs.s3a.session.token": "dummy-token",
                "fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.TemporaryAWSCredentialsProvider",
            },
        )
    text = repr([shown, refusal.value, (lake.folder / "ferrolake.log").read_text()])
    assert "commitInfo" in text
    assert " INFO " in text
    assert [
        secret for secret in [*S3_LOGIN.values(), "wrong-secret-key", "dummy-token"] if secret in text
    ] == []
