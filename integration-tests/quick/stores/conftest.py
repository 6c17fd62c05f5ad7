from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from harness.certificates import Certificates
from harness.clouds import CLOUDS, plain_s3
from harness.engines import delta_spark, ferrolake
from harness.servers import hdfs
from harness.spark_process import QUICK_SETTINGS, SparkProcess
from quick.stores.programs import Lake


@pytest.fixture(scope="session")
def lake(tmp_path_factory):
    new, folder = tmp_path_factory.mktemp, tmp_path_factory.mktemp("spark")
    certificates = Certificates(new("certificates"))
    with ExitStack() as stack:
        clouds = {name: stack.enter_context(start(new(name), certificates)) for name, start in CLOUDS.items()}
        clouds["plain"] = stack.enter_context(plain_s3(new("plain")))
        settings = QUICK_SETTINGS | stack.enter_context(hdfs(new("hdfs")))
        for cloud in clouds.values():
            settings |= cloud.settings
        logging = f"-Dlog4j2.configurationFile={Path(__file__).parent}/log4j2.properties"
        settings["spark.driver.extraJavaOptions"] += f" {logging} {certificates.java_options}"
        by_hadoop = settings | {"spark.hadoop.fs.s3a.acl.default": "Private"}

        def start(*arguments):
            return stack.enter_context(closing(SparkProcess(*arguments, timeout=300)))

        spark, other = start(ferrolake(), folder, settings), start(ferrolake(), new("other"), by_hadoop)
        yield Lake(spark, other, start(delta_spark(), folder, settings), clouds, folder)


@pytest.fixture(autouse=True)
def honest_proxies(lake):
    for cloud in lake.clouds.values():
        cloud.proxy.reset()
