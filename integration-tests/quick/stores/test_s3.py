"""What is particular to S3, or needs only one cloud to show."""

import base64
import time

import pytest

from harness.engines import HAS_CONDITIONAL_S3A
from harness.programs import append_from_threads, run
from harness.servers import BUCKET, S3_LOGIN
from harness.spark_process import CallError
from harness.store_proxy import Response, refusal, store_proxy
from quick.stores.programs import LARGE, Lake, files_below, load, plans, save, seconds_to_cancel

S3 = f"s3a://{BUCKET}"
ONE_DRIVER = "spark.delta.logStore.s3a.impl"


def through(proxy, **more):
    """The options of a read or write that goes by this proxy."""
    options = {"endpoint": proxy.url, "impl.disable.cache": "true", **more}
    return {f"fs.s3a.{key}": value for key, value in options.items()}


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
            "EXPLAIN EXTENDED SELECT * FROM secret",
        ),
        lake.peer.call(run, f"SELECT * FROM text.`{S3}/secret*/_delta_log/*.json`"),
    ]
    with pytest.raises(CallError, match="403") as refused:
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
    text = repr([shown, refused.value, (lake.folder / "ferrolake.log").read_text()])
    assert "commitInfo" in text
    assert " INFO " in text
    assert [
        secret for secret in [*S3_LOGIN.values(), "wrong-secret-key", "dummy-token"] if secret in text
    ] == []


@pytest.mark.skipif(not HAS_CONDITIONAL_S3A, reason="This Hadoop cannot commit on S3.")
def test_hadoop_takes_a_bucket_that_redirects_and_refuses_one_that_ignores_conditions(lake):
    with store_proxy(lake.proxy.target_port) as elsewhere:
        statuses = iter([301])
        elsewhere.alter = lambda _, status: next(statuses, status)
        lake.spark.call(save, "SELECT 1 id", f"{S3}/moved", **through(elsewhere))
        assert (
            "ThroughHadoop: the endpoint's answer"
            in lake.spark.call(plans, f"{S3}/moved", **through(elsewhere))[0]
        )
    assert lake.peer.call(run, f"SELECT * FROM delta.`{S3}/moved`") == [(1,)]
    with store_proxy(lake.proxy.target_port) as careless:
        careless.alter = lambda _, status: 200 if status == 412 else status
        with pytest.raises(CallError, match="ignores the condition"):
            lake.other.call(save, "SELECT 1 id", f"{S3}/careless", **through(careless))


def test_a_bucket_is_followed_to_its_region(lake):
    def front(request, send):
        if "/eu-west-1/" in request.headers["authorization"]:
            return send(request)
        return Response(301, b"", {"x-amz-bucket-region": "eu-west-1"})

    with store_proxy(lake.proxy.target_port, front) as regional:
        lake.spark.call(save, "SELECT 1 id", f"{S3}/regional", **through(regional))
        assert "ThroughHadoop" not in lake.spark.call(plans, f"{S3}/regional", **through(regional))[0]


@pytest.mark.parametrize("answer", [501, 200])
def test_one_driver_may_write_where_there_are_no_conditions(lake, answer):
    def front(request, send):
        response = send(request)
        is_spoiled = "if-none-match" in request.headers and (answer == 501 or response.status == 412)
        return refusal(answer, "NotImplemented") if is_spoiled else response

    path = f"{S3}/one-driver-{answer}"
    with store_proxy(lake.proxy.target_port, front) as old:
        lake.spark.call(run, f"SET fs.s3a.endpoint = {old.url}")
        try:
            with pytest.raises(CallError, match="S3SingleDriverLogStore"):
                lake.spark.call(run, f"CREATE TABLE delta.`{path}` (id BIGINT) USING delta")
            lake.spark.call(run, f"SET {ONE_DRIVER} = io.delta.storage.S3SingleDriverLogStore")
            lake.spark.call(run, f"CREATE TABLE delta.`{path}` (id BIGINT) USING delta")
            lake.spark.call(append_from_threads, path, range(12), 4)
        finally:
            lake.spark.call(run, "RESET fs.s3a.endpoint", f"RESET {ONE_DRIVER}")
    assert lake.peer.call(load, path) == [(number,) for number in range(12)]


def test_a_table_whose_commits_dynamodb_guards_is_refused_for_writing(lake):
    path = f"{S3}/staged"
    lake.peer.call(save, "SELECT 1 id", path)
    lake.peer.call(run, f"INSERT OVERWRITE DIRECTORY '{path}/_delta_log/.tmp' USING text SELECT 'staged'")
    with pytest.raises(CallError, match="S3DynamoDBLogStore"):
        lake.spark.call(save, "SELECT 2 id", path)
    assert lake.spark.call(load, path) == [(1,)]


def test_throttling_is_borne_as_long_as_the_settings_say(lake):
    path, refusals = f"{S3}/throttled", iter(["throttle"] * 16)
    lake.spark.call(save, "SELECT 1 id", path)
    lake.proxy.fault = lambda _: next(refusals, None)
    quick = {"retry.throttle.interval": "0ms", "attempts.maximum": "0"}
    with pytest.raises(CallError, match=r"503 .* SlowDown"):
        lake.spark.call(load, path, **through(lake.proxy, **quick, **{"retry.throttle.limit": "2"}))
    assert lake.spark.call(load, path, **through(lake.proxy, **quick)) == [(1,)]


def test_a_commit_is_tried_again_after_the_clients_own_retries(lake):
    faults = iter(["drop", "time out"])
    once = through(lake.proxy, **{"retry.limit": "0", "attempts.maximum": "0"})
    lake.proxy.fault = lambda it: (
        next(faults, None) if it.startswith("PUT") and it.endswith(".json") else None
    )
    lake.spark.call(save, "SELECT 1 id", f"{S3}/again", **once)
    assert (list(faults), lake.peer.call(load, f"{S3}/again")) == ([], [(1,)])


def test_a_stalled_request_is_sent_again_and_can_be_cancelled(lake):
    path, stalls = f"{S3}/stalled", iter(["stall"])
    lake.spark.call(save, "SELECT 1 id", path)
    lake.proxy.fault = lambda _: next(stalls, None)
    assert lake.spark.call(load, path, **through(lake.proxy, **{"connection.request.timeout": "1s"})) == [
        (1,)
    ]
    lake.proxy.fault = lambda _: "stall"
    assert lake.spark.call(seconds_to_cancel, f"DESCRIBE HISTORY delta.`{path}`") < 30


def test_an_expired_token_is_named(lake):
    with (
        store_proxy(0, lambda *_: refusal(400, "ExpiredToken")) as strict,
        pytest.raises(CallError, match=r"FERROLAKE_STORAGE.*400 .*ExpiredToken"),
    ):
        lake.spark.call(load, f"{S3}/expired", **through(strict))


def test_vacuum_passes_over_a_key_that_no_path_leads_to(lake):
    def front(request, send):
        response = send(request)
        odd = b"<CommonPrefixes><Prefix>odd//</Prefix></CommonPrefixes></ListBucketResult>"
        is_listing = "list-type" in request.path
        return Response(200, response.body.replace(b"</ListBucketResult>", odd)) if is_listing else response

    table = f"delta.`{S3}/odd`"
    lake.spark.call(run, f"CREATE TABLE {table} USING delta AS SELECT 1 id", f"DELETE FROM {table}")
    time.sleep(1)
    with store_proxy(lake.proxy.target_port, front) as odd:
        try:
            lake.spark.call(run, "SET spark.databricks.delta.retentionDurationCheck.enabled = false")
            lake.spark.call(run, f"SET fs.s3a.endpoint = {odd.url}", f"VACUUM {table} RETAIN 0 HOURS")
        finally:
            lake.spark.call(run, "RESET fs.s3a.endpoint")
    assert not [name for name in lake.peer.call(files_below, f"{S3}/odd") if name.startswith("part-")]


def test_a_web_proxy_is_used_with_its_password(lake):
    logins = set()

    def front(request, send):
        logins.add(base64.b64decode(request.headers.pop("proxy-authorization").split()[1]))
        request.path = request.path.removeprefix(lake.proxy.url)
        return send(request)

    with store_proxy(lake.proxy.target_port, front) as web:
        login = {"host": "127.0.0.1", "port": str(web.server_port), "username": "me", "password": "a b@:/"}
        lake.spark.call(
            save, "SELECT 1 id", f"{S3}/proxied", **{f"fs.s3a.proxy.{key}": it for key, it in login.items()}
        )
    assert (logins, lake.proxy.requests) == ({b"me:a b@:/"}, [])


@pytest.mark.parametrize(
    ("algorithm", "key", "header"),
    [
        ("AES256", "", "AES256"),
        ("SSE-KMS", "dummy-key", "aws:kms"),
        ("SSE-C", base64.b64encode(b"k" * 32).decode(), "AES256"),
    ],
)
def test_the_store_encrypts_every_file_as_the_bucket_is_set_to(lake, monkeypatch, algorithm, key, header):
    cloud, written = lake.clouds["s3"], {}
    path, front = f"{cloud.origin}/{algorithm}", cloud.proxy.front

    def noting(request, send):
        response = front(request, send)
        if (request.method == "PUT" and "partNumber" not in request.path) or "uploads" in request.path:
            name = "x-amz-server-side-encryption" + "-customer-algorithm" * (algorithm == "SSE-C")
            written[request.path] = request.headers.get(name)
        return response

    monkeypatch.setattr(cloud.proxy, "front", noting)
    options = {
        "fs.s3a.bucket.vault.encryption.algorithm": algorithm,
        "fs.s3a.bucket.vault.encryption.key": key,
    }
    for query in [LARGE.replace("300000", "150000"), "SELECT -1L id"]:
        lake.spark.call(save, query, path, **options)
    assert len(written) >= 6
    assert set(written.values()) == {header}
    assert "ThroughHadoop" not in lake.spark.call(plans, path, versionAsOf="1", **options)[0]


@pytest.mark.parametrize(
    ("key", "value", "said"),
    [
        ("access.key", "dummy\u00a0", "beyond ASCII"),
        ("endpoint.region", "us-\neast-1", "region .* is malformed"),
        ("endpoint", "http://127.0.0.1:99999", "endpoint .* is malformed"),
    ],
)
def test_a_mistyped_setting_is_named(lake, key, value, said):
    with pytest.raises(CallError, match=said):
        lake.spark.call(load, f"{S3}/mistyped", **{f"fs.s3a.{key}": value})


def test_a_missing_bucket_is_named(lake):
    with pytest.raises(CallError, match=r"absent/t\S*: The store answered 404 Not Found. NoSuchBucket"):
        lake.spark.call(load, "s3a://absent/t")
