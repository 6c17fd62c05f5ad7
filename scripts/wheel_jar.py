"""Puts the jar into the Python wheel: the one in FERROLAKE_JARS, or one that it builds."""

import os
import subprocess
import sysconfig
import zipfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.builders.wheel import WheelBuilderConfig


class JarHook(BuildHookInterface[WheelBuilderConfig]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        jar = os.environ.get("FERROLAKE_JARS") or self._build_jar()
        build_data["force_include"][str(jar)] = "ferrolake/ferrolake-spark.jar"
        with zipfile.ZipFile(jar) as opened:
            platforms = list(zipfile.Path(opened, "io/ferrolake/native/").iterdir())
        # A jar with one Rust library is for this platform. None needs a particular Python.
        platform = sysconfig.get_platform() if len(platforms) == 1 else "any"
        build_data["tag"] = "py3-none-" + platform.replace("-", "_").replace(".", "_")

    def _build_jar(self) -> Path:
        subprocess.run(["scripts/gradle", "--no-daemon", ":jvm-shim:jar"], cwd=self.root, check=True)
        [jar] = Path(self.root).glob(f"jvm-shim/build/libs/*-{self.metadata.version}.jar")
        return jar
