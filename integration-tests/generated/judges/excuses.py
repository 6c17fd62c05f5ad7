"""Where delta-spark is no judge: its known faults, and the differences that docs/compatibility.md states."""

import re

from differential.case import Step
from generated.session import Finding

_TWO_FAULTS = "The statement has two faults, and the engines meet them in another order."
# A pattern for "KIND: DETAIL IN CODE", and the reason.
_KNOWN = {
    r"TIMESTAMP AS OF '": "delta-spark takes a timestamp in a string for one in the JVM's zone.",
    r"^delta-spark's .*IDENTIFIER\(:": "delta-spark leaves parameter markers unbound.",
    r"^outcome: ferrolake: \d.*(`DEFAULT` cannot be|Cannot find main error).* IN .* = DEFAULT": (
        "Ferrolake takes DEFAULT for a nested field, and in a table without defaults."
    ),
    r"^condition: ferrolake: error DELTA_METADATA_MISMATCH.*delta-spark: error (CAST_|DATATYPE_MISMATCH)": (
        _TWO_FAULTS
    ),
    r"^condition: ferrolake: error \w+INCOMPATIBLE_DATA_SCHEMA.*error DELTA_MISSING_CHANGE_DATA": _TWO_FAULTS,
    r"^condition: .*NESTED_FIELD_IN_UPDATE.*`DEFAULT` cannot be": _TWO_FAULTS,
    r"^condition: .*DATATYPE_MISMATCH.*NESTED_FIELD_IN_UPDATE": (
        "A field inside an array has no name to be set by."
    ),
    r"^outcome: .*delta-spark: error \w+_EXPRESSION_GENERATED_COLUMN": (
        "Ferrolake generates a column with any deterministic function of Spark's."
    ),
    r"^(outcome|condition|rows): .* IN .*INSERT \w+ @?\w+ (BY NAME|\(\w+,).*STRUCT<": (
        "delta-spark takes the fields of a struct by position if anything needs a cast, though all are named."
    ),
    r"^condition: ferrolake: error DELTA_(DUPLICATE_COL|FAILED_TO_MERGE)"
    r".*error (DELTA_DUPLICATE_COL|DATATYPE_MIS)": (
        "delta-spark casts a row before it evolves the schema, and so gives the cast's error."
    ),
    r"^(outcome|condition): .*delta-spark: error DELTA_(FAILED_TO_MERGE|METADATA_MIS)"
    r".*'append', overwriteSchema": (
        "delta-spark stops casting an append if it has the option overwriteSchema, which is for overwrites."
    ),
    r"^outcome: ferrolake: error DELTA_DUPLICATE_COLUMNS_ON_INSERT": (
        "delta-spark lets a MERGE insert two values into one column if their names differ in case."
    ),
    r"^outcome: .*(AFTER column not found|Not a struct)": "delta-spark accepts a move that is none.",
}


def excuse(step: Step, finding: Finding) -> str | None:
    text = f"{finding.kind}: {finding.detail} IN {step.code}"
    return next((reason for pattern, reason in _KNOWN.items() if re.search(pattern, text, re.DOTALL)), None)
