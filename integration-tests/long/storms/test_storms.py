"""Eight processes commit to one table, while one request in ten goes wrong and tokens expire."""

import os
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from harness.certificates import Certificates
from harness.clouds import CLOUDS
from harness.engines import ferrolake
from harness.programs import run
from harness.spark_process import QUICK_SETTINGS, SparkProcess
from long.storms.programs import append_each

WRITERS = 8
COMMITS = int(os.environ.get("FERROLAKE_COMMITS", 2000))
SETTINGS = QUICK_SETTINGS | {
    "spark.master": "local[1]",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
}


@pytest.mark.parametrize("name", CLOUDS)
def test_no_commit_is_lost_doubled_or_left_unknown(name, tmp_path):
    certificates, chance, faults = Certificates(tmp_path / "certificates"), random.Random(1), Counter()

    def fault(request):
        # Tokens come from another service.
        if request.split()[1] in ("/", "/token") or chance.random() >= 0.1:
            return None
        drawn = chance.choice(["drop", "lose", "delay", "throttle", "cut"])
        faults[drawn] += 1
        return drawn

    with ExitStack() as stack:
        cloud = stack.enter_context(CLOUDS[name](tmp_path / name, certificates))
        settings = SETTINGS | cloud.settings
        settings["spark.driver.extraJavaOptions"] += f" {certificates.java_options}"
        writers = [
            stack.enter_context(closing(SparkProcess(ferrolake(), tmp_path, settings)))
            for _ in range(WRITERS)
        ]
        table, cloud.tokens.seconds = f"delta.`{cloud.origin}/storm`", 6
        writers[0].call(run, f"CREATE TABLE {table} (id BIGINT) USING delta")
        cloud.proxy.fault, began = fault, time.monotonic()
        with ThreadPoolExecutor(WRITERS) as pool:
            shares = [range(first, COMMITS, WRITERS) for first in range(WRITERS)]
            errors = list(pool.map(lambda writer, ids: writer.call(append_each, table, ids), writers, shares))
        print(
            f"{time.monotonic() - began:.0f} s, {len(cloud.proxy.requests)} requests, faults {dict(faults)}"
        )
        print(f"{len(cloud.tokens.expiries)} tokens, {cloud.tokens.refusals} requests with an expired one")
        cloud.proxy.reset()
        assert errors == [[]] * WRITERS
        assert sorted(writers[0].call(run, f"SELECT id FROM {table}")) == [
            (number,) for number in range(COMMITS)
        ]
        assert len(writers[0].call(run, f"DESCRIBE HISTORY {table}")) == COMMITS + 1
        assert len(cloud.tokens.expiries) > 2 * WRITERS
