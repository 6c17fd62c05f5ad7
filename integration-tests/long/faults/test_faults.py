"""Real faults. The table must open after each, in delta-spark too, with every acknowledged commit."""

import json
import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from random import Random

import pytest

from harness.engines import REPOSITORY, delta_spark, ferrolake
from harness.programs import run
from harness.spark_process import QUICK_SETTINGS, CallError, SparkProcess

KILLS = int(os.environ.get("FERROLAKE_KILLS", "200"))
KILLS_PER_TABLE = 10


@pytest.fixture(scope="module")
def engines(tmp_path_factory: pytest.TempPathFactory) -> Iterator[list[SparkProcess]]:
    folder = tmp_path_factory.mktemp("spark")
    with (
        closing(SparkProcess(ferrolake(), folder, QUICK_SETTINGS)) as ours,
        closing(SparkProcess(delta_spark(), folder, QUICK_SETTINGS)) as peer,
    ):
        yield [ours, peer]


@pytest.fixture
def disk(tmp_path: Path) -> Iterator[Path]:
    """A small file system. `scripts/test` has made a mount namespace for it."""
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "small", tmp_path], check=True)
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def model(version: int) -> list[tuple[int, int]]:
    """What `merge_until_killed` leaves."""
    rows = {}
    for number in range(1, version + 1):
        for key in range(number * 7 % 25, number * 7 % 25 + 5):
            rows[key] = (rows.get(key, 0) * 31 + number + 2**63) % 2**64 - 2**63
    return sorted(rows.items())


def test_killed_merges_and_checkpoints(engines: list[SparkProcess], tmp_path: Path) -> None:
    build = ["cargo", "test", "--workspace", "--locked", "--test=core", "--no-run", "--message-format=json"]
    messages = map(json.loads, subprocess.check_output(build, cwd=REPOSITORY).splitlines())
    [program] = [message["executable"] for message in messages if message.get("executable")]
    rng, unacknowledged, commits = Random(0), 0, {}
    for kill in range(KILLS):
        # The length of the path picks the table's features.
        table = tmp_path / ("t" * (1 + kill // KILLS_PER_TABLE))
        command = [program, "--ignored", "--nocapture", "merge_until_killed"]
        variables = {"FERROLAKE_TABLE": f"file:{table}", "TMPDIR": str(tmp_path)}
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=variables) as writer:
            output = next(line for line in writer.stdout if "acknowledged" in line)
            time.sleep(rng.uniform(0, 0.2))
            assert writer.poll() is None
            writer.kill()
            acknowledged = int(re.findall(r"acknowledged (\d+)\n", output + writer.stdout.read())[-1])
        version = commits[table] = max(int(file.stem) for file in table.glob(f"_delta_log/{'?' * 20}.json"))
        assert version in (acknowledged, acknowledged + 1)
        unacknowledged += version - acknowledged
        for engine in engines:
            assert sorted(engine.call(run, f"SELECT * FROM delta.`{table}`")) == model(version)
    torn = len(list(tmp_path.glob("*/_delta_log/**/.*.tmp")))
    print(
        f"{KILLS} kills, {sum(commits.values())} commits,"
        f" {unacknowledged} kills after a commit and before its reply,"
        f" {torn} unfinished log files"
    )


def test_a_disk_that_fills_up_at_any_point(engines: list[SparkProcess], disk: Path) -> None:
    table, ballast, expected, failures = f"delta.`{disk}/t`", disk / "ballast", 0, 0
    engines[0].call(
        run,
        f"CREATE TABLE {table} USING delta TBLPROPERTIES (delta.checkpointInterval = 1)"
        " AS SELECT id, 0 n FROM range(0, 4, 1, 1)",
    )
    for free_pages in range(14):
        ballast.unlink(missing_ok=True)
        space = os.statvfs(disk)
        ballast.write_bytes(bytes((space.f_bavail - free_pages) * space.f_bsize))
        try:
            engines[0].call(
                run,
                f"MERGE INTO {table} t USING (FROM range(4)) s ON t.id = s.id"
                " WHEN MATCHED THEN UPDATE SET n = t.n + 1",
            )
            expected += 1
        except CallError as error:
            if "No space left on device" not in str(error):
                raise
            failures += 1
        for engine in engines:
            assert engine.call(run, f"SELECT * FROM {table}") == [(key, expected) for key in range(4)]
    print(f"{failures} merges failed, and {expected} committed")
    assert min(failures, expected) > 0


def test_a_read_only_folder(engines: list[SparkProcess], disk: Path) -> None:
    table = f"delta.`{disk}/t`"
    engines[0].call(run, f"CREATE TABLE {table} USING delta AS SELECT 1 id")
    subprocess.run(["mount", "-o", "remount,bind,ro", disk], check=True)
    for statement in [f"INSERT INTO {table} VALUES (2)", f"DELETE FROM {table}", f"VACUUM {table}"]:
        with pytest.raises(CallError, match="Read-only file system"):
            engines[0].call(run, statement)
    assert [engine.call(run, f"SELECT * FROM {table}") for engine in engines] == [[(1,)]] * 2
