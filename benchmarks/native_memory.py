"""What the Rust library has allocated."""

from typing import Any, Literal

from pyspark.sql import SparkSession


def native_bytes(spark: SparkSession, figure: Literal["held", "peak"]) -> int:
    jvm: Any = spark._jvm
    core = getattr(getattr(jvm.io.ferrolake.bridge, "Core$"), "MODULE$")
    return int(getattr(core.nativeMemory(), figure)())
