"""What holds on every store: a real HDFS, and the servers that stand in for S3, Azure and GCS."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.clouds import CLOUDS
from harness.engines import HAS_CONDITIONAL_S3A
from harness.programs import append_from_threads, run
from harness.spark_process import CallError
from quick.stores.programs import LARGE, files_below, forget_tables, live_through, plans, save

HDFS = "hdfs://mycluster"
THROUGH_S3A = pytest.mark.skipif(not HAS_CONDITIONAL_S3A, reason="This Hadoop cannot commit on S3.")
on_each_cloud = pytest.mark.parametrize("name", CLOUDS)


def origin_of(lake, name):
    return HDFS if name == "hdfs" else lake.clouds[name].origin


@pytest.fixture(scope="module")
def on_local_disk(lake):
    return lake.spark.call(live_through, *[f"{lake.folder}/life"] * 2)


@pytest.mark.parametrize(
    ("name", "client"),
    [*((name, "spark") for name in ["hdfs", *CLOUDS]), pytest.param("plain", "other", marks=THROUGH_S3A)],
)
def test_every_command_does_as_on_local_disk(lake, on_local_disk, name, client):
    folder = f"{origin_of(lake, name)}/life"
    # Hadoop's connectors need more of these two services than their stand-ins have.
    has_hadoop = name not in ("azure", "gcs")
    beside = folder if has_hadoop else f"{lake.folder}/beside-{name}"
    assert getattr(lake, client).call(live_through, folder, beside) == on_local_disk
    if has_hadoop:
        assert lake.peer.call(run, f"SELECT * FROM delta.`{folder}/a table%20+é`") == on_local_disk[-1]
        names = lake.peer.call(files_below, f"{folder}/a table%20+é")
        assert sum(name.startswith("part-") for name in names) == 3
        assert not [name for name in names if name.endswith(".tmp")]
    shown = getattr(lake, client).call(plans, f"{folder}/copy")[0]
    assert ("ThroughHadoop: fs.s3a.acl.default" in shown) == ("ThroughHadoop" in shown) == (client == "other")


@pytest.mark.parametrize(
    ("name", "rival"),
    [
        ("hdfs", "peer"),
        ("azure", "other"),
        ("gcs", "other"),
        pytest.param("plain", "other", marks=THROUGH_S3A),
    ],
)
def test_two_jvms_write_at_once_and_lose_no_commit(lake, name, rival):
    path, writers = f"{origin_of(lake, name)}/race", [lake.spark, getattr(lake, rival)]
    lake.spark.call(run, f"CREATE TABLE delta.`{path}` (id BIGINT) USING delta")
    shares = [range(24), range(24, 30 if rival == "peer" else 48)]
    writers[1].call(run, f"SELECT * FROM delta.`{path}`")
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda writer, ids: writer.call(append_from_threads, path, ids, 3), writers, shares))
    assert sorted(writers[1].call(run, f"SELECT * FROM delta.`{path}`")) == [
        (n,) for n in range(shares[1].stop)
    ]
    assert len(lake.spark.call(run, f"DESCRIBE HISTORY delta.`{path}`")) == shares[1].stop + 1


@pytest.mark.parametrize("name", ["hdfs", *CLOUDS])
def test_a_large_file_is_written_read_and_spliced(lake, name):
    table, digest = f"delta.`{origin_of(lake, name)}/large`", "SELECT sum(hash(*)) FROM"
    other = lake.spark if name in ("azure", "gcs") else lake.peer
    other.call(run, f"CREATE TABLE {table} USING delta AS {LARGE}")
    lake.spark.call(run, f"UPDATE {table} SET id = -id")
    expected = lake.spark.call(run, f"{digest} (SELECT -id, noise FROM ({LARGE}))")
    assert lake.spark.call(run, f"{digest} {table}") == other.call(run, f"{digest} {table}") == expected


@on_each_cloud
def test_requests_and_bytes_are_few(lake, name):
    cloud = lake.clouds[name]

    def requests(*statements):
        cloud.proxy.reset()
        lake.spark.call(run, *statements)
        print(statements, *cloud.proxy.requests, sep="\n  ")
        return cloud.proxy.requests

    table = f"delta.`{cloud.origin}/counted`"
    lake.spark.call(run, f"CREATE TABLE {table} USING delta AS {LARGE}")
    lake.spark.call(run, *(f"INSERT INTO {table} VALUES (-1, NULL)" for _ in range(12)))
    lake.spark.call(forget_tables)
    opening = requests(f"DESCRIBE {table}")
    assert len(opening) <= 6
    assert all("start" in request for request in opening if "list" in request)
    requests(f"INSERT INTO {table} VALUES (-1, NULL)")
    assert len(requests(f"INSERT INTO {table} VALUES (-1, NULL)")) <= 8
    requests(f"SELECT * FROM {table} WHERE id = 7")
    assert len(requests(f"SELECT * FROM {table} WHERE id = 150000")) <= 6
    assert cloud.proxy.bytes_sent < 4_000_000

    table = f"delta.`{cloud.origin}/crowded`"
    lake.spark.call(run, f"CREATE TABLE {table} USING delta AS SELECT * FROM range(0, 40, 1, 40)")
    lake.spark.call(
        run, f"DELETE FROM {table}", "SET spark.databricks.delta.retentionDurationCheck.enabled = false"
    )
    time.sleep(1)
    assert len([it for it in requests(f"RESTORE {table} TO VERSION AS OF 0") if "part" in it]) == 0
    lake.spark.call(run, f"DELETE FROM {table}")
    deletes = [
        it for it in requests(f"VACUUM {table} RETAIN 0 HOURS") if it.startswith("DELETE") and "part" in it
    ]
    # GCS has no such request in the API that the client speaks.
    assert len(deletes) == (40 if name == "gcs" else 0)
    assert lake.spark.call(run, f"VACUUM {table} RETAIN 0 HOURS DRY RUN") == []


@on_each_cloud
def test_each_request_outlasts_each_fault(lake, name):
    cloud = lake.clouds[name]
    table, quick = f"delta.`{cloud.origin}/faults`", set()
    faults = itertools.cycle(["drop", "lose", "cut", "throttle", "time out", "conflict", "lose"])

    def first_attempt_fails(request):
        if request.split()[1] in ("/", "/token"):
            return None
        quick.symmetric_difference_update({request})
        return next(faults) if request in quick else None

    cloud.proxy.fault = first_attempt_fails
    pauses = ["fs.s3a.retry.interval", "fs.azure.io.retry.backoff.interval"]
    try:
        lake.spark.call(
            run, *(f"SET {key} = 10" for key in pauses), f"CREATE TABLE {table} USING delta AS {LARGE}"
        )
        lake.spark.call(run, f"INSERT INTO {table} VALUES (-1, NULL)", f"DELETE FROM {table} WHERE id > 1")
        assert lake.spark.call(run, f"SELECT id FROM {table}") == [(-1,), (0,), (1,)]
        assert len(lake.spark.call(run, f"DESCRIBE HISTORY {table}")) == 3
    finally:
        lake.spark.call(run, *(f"RESET {key}" for key in pauses))


@on_each_cloud
def test_tokens_are_renewed_before_they_expire_and_after(lake, name):
    cloud = lake.clouds[name]
    # Another setting makes another provider.
    path, own = f"{cloud.origin}/tokens", {"fs.test": "tokens"}
    cloud.tokens.seconds, known, cloud.tokens.refusals = 4, len(cloud.tokens.expiries), 0
    try:
        lake.spark.call(save, "SELECT 1 id", path, **own)
        time.sleep(4)
        lake.spark.call(save, "SELECT 2 id", path, **own)
        assert (len(cloud.tokens.expiries) > known + 1, cloud.tokens.refusals) == (True, 0)
        waits = iter([5])
        cloud.proxy.fault = lambda request: time.sleep(next(waits, 0)) if request.endswith("json") else None
        lake.spark.call(save, "SELECT 3 id", path, **own)
        assert cloud.tokens.refusals > 0
    finally:
        cloud.tokens.seconds = 3600
    assert lake.spark.call(run, f"SELECT * FROM delta.`{path}`") == [(1,), (2,), (3,)]
    log = (lake.folder / "ferrolake.log").read_text()
    assert [token for token in cloud.tokens.expiries if token in log] == []


@on_each_cloud
def test_a_store_that_ignores_conditions_is_refused_for_writing(lake, name):
    cloud = lake.clouds[name]
    cloud.proxy.alter = lambda _, status: 200 if status in (409, 412) else status
    with pytest.raises(CallError, match="ignores the condition"):
        lake.spark.call(save, "SELECT 1 id", f"{cloud.origin}/careless", **{"fs.test": "careless"})
    assert all("probe" in request for request in cloud.proxy.requests if request.startswith("PUT"))


def test_a_malformed_key_for_azure_is_not_shown(lake):
    origin, key = lake.clouds["azure"].origin, "ZHVtbXk=" * 4
    host = origin.partition("@")[2]
    options = {f"fs.azure.account.auth.type.{host}": "SharedKey", f"fs.azure.account.key.{host}": f'"{key}"'}
    with pytest.raises(CallError, match="not plain Base64") as refusal:
        lake.spark.call(save, "SELECT 1 id", f"{origin}/malformed", **options)
    assert key not in str(refusal.value)
