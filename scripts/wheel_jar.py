"""Puts the jar into the Python wheel: the one in FERROLAKE_JARS, or one that it builds."""

import os
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.builders.wheel import WheelBuilderConfig


class JarHook(BuildHookInterface[WheelBuilderConfig]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        jar = os.environ.get("FERROLAKE_JARS") or self._build_jar()
        build_data["force_include"][str(jar)] = "ferrolake/ferrolake-spark.jar"
        # The jar has the Rust library of this platform, and needs no particular Python.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_").replace(".", "_")

    def _build_jar(self) -> Path:
        subprocess.run(["scripts/gradle", "--no-daemon", ":jvm-shim:jar"], cwd=self.root, check=True)
        [jar] = Path(self.root).glob(f"jvm-shim/build/libs/*-{self.metadata.version}.jar")
        return jar
