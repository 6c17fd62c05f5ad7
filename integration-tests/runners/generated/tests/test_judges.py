"""The judges of the log can fail."""

import json
from pathlib import Path

import pyarrow
import pyarrow.parquet as parquet
import pytest

from generated.judges.commits import broken_rules
from generated.judges.statistics import false_claims
from generated.log import Log

TRUE = {
    "numRecords": 3,
    "minValues": {"i": 1, "f": 0.5, "s": {"t": "a"}},
    "maxValues": {"i": 3, "f": "NaN", "s": {"t": "é"}},
    "nullCount": {"i": 0, "f": 1, "s": {"t": 1}},
}


def claims_against(folder: Path, statistics: object) -> list[str]:
    path = folder / "file.parquet"
    rows = {"i": [1, 2, 3], "f": [0.5, float("nan"), None], "s": [{"t": "a"}, None, {"t": "é"}]}
    parquet.write_table(pyarrow.table(rows), path)
    return [*false_claims({"size": path.stat().st_size, "stats": json.dumps(statistics)}, path)]


def test_true_statistics_pass(tmp_path: Path) -> None:
    assert claims_against(tmp_path, TRUE) == []


@pytest.mark.parametrize(
    "lie",
    [
        {"numRecords": 2},
        {"minValues": {"i": 0}},
        {"maxValues": {"f": 0.5}},
        {"maxValues": {"s": {"t": "z"}}},
        {"nullCount": {"s": {"t": 0}}},
    ],
)
def test_each_false_statistic_is_found(tmp_path: Path, lie: dict[str, object]) -> None:
    assert len(claims_against(tmp_path, TRUE | lie)) == 1


def test_each_broken_rule_of_a_commit_is_found(tmp_path: Path) -> None:
    metadata = {"id": "t", "schemaString": "", "partitionColumns": [], "configuration": {}}
    add = {"path": "a", "size": 1, "partitionValues": {}, "dataChange": True}
    log = Log(tmp_path)
    log.path(0, "json").parent.mkdir()
    commit = [{"commitInfo": {"operation": "OPTIMIZE"}}, {"metaData": metadata}, {"add": add}]
    log.path(0, "json").write_text("\n".join(map(json.dumps, commit)))
    log.path(0, "checkpoint.id.json").write_text(json.dumps({"metaData": metadata}))
    log.path(0, "crc").write_text('{"numFiles": 1, "tableSizeBytes": 2}')
    assert [rule for rule, _ in broken_rules(log, log.advance())] == ["upkeep", "checkpoint", "checksum"]
