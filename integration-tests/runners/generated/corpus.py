"""Takes samples for the fuzz targets from the tables that a program leaves."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from differential.case import Step
from generated.log import Action, Log, of_kind

# A fuzzer learns little from long inputs.
_MOST_BYTES = 48 << 10


def add_samples(corpus: Path, tables: Path, steps: Sequence[Step]) -> None:
    """Each goes to the folder that is named after its target."""
    samples = [("sql", step.code.encode()) for step in steps if step.language == "sql"]
    samples += [("offsets", file.read_bytes().splitlines()[-1]) for file in tables.glob("*/offsets/[0-9]*")]
    for log in tables.glob("*/_delta_log"):
        samples += _of_table(Log.latest(log.parent))
    for target, sample in samples:
        if len(sample) <= _MOST_BYTES:
            (corpus / target).mkdir(parents=True, exist_ok=True)
            (corpus / target / hashlib.sha1(sample).hexdigest()).write_bytes(sample)


def _of_table(log: Log) -> Iterator[tuple[str, bytes]]:
    definition = _line({"location": "file:/t", "protocol": log.protocol, "metadata": log.metadata})
    yield "schema", log.metadata["schemaString"].encode()
    yield "actions", _line({"protocol": log.protocol, "metaData": log.metadata})
    for commit in sorted(log.root.glob("_delta_log/" + "?" * 20 + ".json"))[-3:]:
        yield from (("actions", line) for line in commit.read_bytes().splitlines()[:6])
    for checkpoint in sorted(log.root.glob("_delta_log/" + "?" * 20 + ".checkpoint.parquet"))[-2:]:
        yield "checkpoint", checkpoint.read_bytes()
    yield "checkpoint", _as_one_checkpoint(log)
    for (path, _), file in [*log.files.items()][-4:]:
        yield "parquet", definition + path.read_bytes()
        yield "statistics", definition + (file.get("stats") or "").encode()
        yield from (
            ("partition_value", value.encode()) for value in file["partitionValues"].values() if value
        )
    for vectors in log.root.rglob("deletion_vector_*.bin"):
        framed = vectors.read_bytes()
        # The target takes the number of rows from the first byte.
        yield "deletion_vector", b"\x03" + framed[5 : 5 + int.from_bytes(framed[1:5])]
    yield from (("deletion_vector", _line(it)) for it in of_kind(log.files.values(), "deletionVector"))


def _as_one_checkpoint(log: Log) -> bytes:
    """A V2 checkpoint may be JSON, and may hold its files itself."""
    state: list[Action] = [
        {"checkpointMetadata": {"version": 1}},
        {"protocol": log.protocol},
        {"metaData": log.metadata},
    ]
    return b"".join(map(_line, state + [{"add": file} for file in log.files.values()][:4]))


def _line(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode() + b"\n"
