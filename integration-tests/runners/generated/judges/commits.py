"""What must hold of the log after each commit."""

import json
from collections.abc import Iterator

from generated.judges.statistics import false_claims
from generated.log import Action, Log, of_kind

_UPKEEP = ("OPTIMIZE", "REORG", "VACUUM START", "VACUUM END", "ROW TRACKING BACKFILL")


def broken_rules(log: Log, commit: list[Action]) -> Iterator[tuple[str, str]]:
    """Gives each rule with how it is broken. `log` stands at the commit."""
    (info,), added = of_kind(commit, "commitInfo"), of_kind(commit, "add")
    removed = of_kind(commit, "remove")
    if info["operation"] in _UPKEEP and any(file["dataChange"] for file in added + removed):
        yield "upkeep", f"{info['operation']} claims to change data"
    # An older file may have types that its statistics no longer have, and was checked when it was new.
    if "engineInfo" in info and info["operation"] not in ("RESTORE", "CLONE"):
        for file in added:
            if all(log.resolve(file["path"]) != log.resolve(old["path"]) for old in removed) and file[
                "dataChange"
            ] | bool(removed):
                yield from (("statistics", claim) for claim in false_claims(file, log.resolve(file["path"])))
    if checkpoint := log.checkpoint():
        loaded = Log(log.root)
        loaded.apply(checkpoint)
        for (name, ours), theirs in zip(_state(log).items(), _state(loaded).values(), strict=True):
            if ours != theirs:
                yield "checkpoint", f"its {name} are {theirs}, and those of the commits {ours}"
    if log.path(log.version, "crc").exists():
        checksum = json.loads(log.path(log.version, "crc").read_text())
        totals = len(log.files), sum(file["size"] for file in log.files.values())
        if (checksum["numFiles"], checksum["tableSizeBytes"]) != totals:
            yield "checksum", f"the table has {totals} files and bytes"


def _state(log: Log) -> dict[str, object]:
    def without_nulls(values: Action) -> Action:
        return {key: value for key, value in values.items() if value is not None}

    kept = ("size", "baseRowId", "defaultRowCommitVersion", "clusteringProvider")
    return {
        "files": {
            key: ([file.get(name) for name in kept], without_nulls(file["partitionValues"]))
            for key, file in log.files.items()
        },
        "protocol's parts": without_nulls(log.protocol),
        "metadata": [
            log.metadata[key] for key in ("id", "schemaString", "partitionColumns", "configuration")
        ],
        "applications": log.applications,
        "domains": log.domains,
    }
