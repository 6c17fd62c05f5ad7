"""A reader of the Delta log that shares nothing with either engine."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow.parquet as parquet

Action = dict[str, Any]


@dataclass
class Log:
    root: Path
    version: int = -1
    commit_millis: int = 0
    protocol: Action = field(default_factory=dict)
    metadata: Action = field(default_factory=dict)
    # The live files, by path and deletion vector.
    files: dict[tuple[Path, str], Action] = field(default_factory=dict)
    applications: dict[str, int] = field(default_factory=dict)
    domains: dict[str, str] = field(default_factory=dict)

    @classmethod
    def latest(cls, root: Path) -> "Log":
        """Starts from a checkpoint only if the first commit is gone."""
        log = cls(root)
        if not log.path(0, "json").exists():
            log.version = min(int(file.name[:20]) for file in root.glob("_delta_log/0*.checkpoint.*"))
            log.apply(log.checkpoint())
        while log.advance() is not None:
            pass
        return log

    def path(self, version: int, ending: str) -> Path:
        return self.root / "_delta_log" / f"{version:020}.{ending}"

    def resolve(self, path: str) -> Path:
        return self.root / unquote(path).removeprefix("file://").removeprefix("file:")

    def is_on(self, key: str) -> bool:
        return bool(self.metadata.get("configuration", {}).get(key) == "true")

    def advance(self) -> list[Action] | None:
        """Applies the next commit and returns its actions, if there is one."""
        if not self.path(self.version + 1, "json").exists():
            return None
        self.version += 1
        actions = _read(self.path(self.version, "json"))
        self.apply(actions)
        return actions

    def checkpoint(self) -> list[Action]:
        """The actions of this version's checkpoint. None if it has none."""
        files = sorted(self.root.glob(f"_delta_log/{self.version:020}.checkpoint.*"))
        actions = [action for file in files for action in _read(file)]
        sidecars = [self.root / "_delta_log/_sidecars" / it["path"] for it in of_kind(actions, "sidecar")]
        return actions + [action for file in sidecars for action in _read(file)]

    def apply(self, actions: list[Action]) -> None:
        for file in of_kind(actions, "remove"):
            self.files.pop(self._key(file), None)
        self.files |= {self._key(file): file for file in of_kind(actions, "add")}
        self.protocol = next(iter(of_kind(actions, "protocol")), self.protocol)
        self.metadata = next(iter(of_kind(actions, "metaData")), self.metadata)
        self.applications |= {it["appId"]: it["version"] for it in of_kind(actions, "txn")}
        for domain in of_kind(actions, "domainMetadata"):
            self.domains[domain["domain"]] = domain["configuration"]
            if domain["removed"]:
                del self.domains[domain["domain"]]
        for info in of_kind(actions, "commitInfo"):
            self.commit_millis = info.get("inCommitTimestamp") or 0

    def _key(self, file: Action) -> tuple[Path, str]:
        vector = file.get("deletionVector")
        return self.resolve(
            file["path"]
        ), f"{vector['pathOrInlineDv']}@{vector.get('offset')}" if vector else ""


def of_kind(actions: Iterable[Action], kind: str) -> list[Action]:
    return [action[kind] for action in actions if action.get(kind)]


def _read(file: Path) -> list[Action]:
    if file.suffix == ".json":
        return [json.loads(line) for line in file.read_text().split("\n") if line]
    opened = parquet.ParquetFile(file)
    # Python's types cannot hold all the dates and times of parsed statistics.
    columns = [column.path for column in opened.schema if "_parsed." not in column.path]
    rows: list[Action] = opened.read(columns).to_pylist(maps_as_pydicts="strict")
    return rows
