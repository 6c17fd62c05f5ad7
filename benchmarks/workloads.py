"""What is timed. To add a workload, add an entry to WORKLOADS."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Workload:
    """One SQL statement. `{table}` is the Delta table, and `{NAME}` a Parquet source in `inputs.py`."""

    sql: str
    # The key in STARTING_TABLES of what `{table}` holds before each run, or None for an unused path.
    start: str | None = "lineitem"


# delta-spark runs these once, so that both engines start from the same files.
STARTING_TABLES = {
    "lineitem": "CREATE TABLE {table} USING delta AS SELECT * FROM {lineitem}",
}

WORKLOADS = {
    # Needs every value of every column, with little work above the scan. The log cannot answer it.
    "scan": Workload("""
        SELECT sum(l_orderkey), sum(l_partkey), sum(l_suppkey), sum(l_linenumber),
          max(l_quantity), max(l_extendedprice), max(l_discount), max(l_tax),
          max(l_shipdate), max(l_commitdate), max(l_receiptdate),
          sum(octet_length(l_returnflag)), sum(octet_length(l_linestatus)), sum(octet_length(l_shipinstruct)),
          sum(octet_length(l_shipmode)), sum(octet_length(l_comment))
        FROM {table}"""),
    "lookup": Workload("SELECT * FROM {table} WHERE l_orderkey = 7"),
    "append": Workload("INSERT INTO {table} SELECT * FROM {changes} WHERE l_orderkey BETWEEN 1 AND 1000"),
    "write": Workload("CREATE TABLE {table} USING delta AS SELECT * FROM {lineitem}", start=None),
    "merge": Workload("""
        MERGE INTO {table} t USING {changes} s
        ON t.l_orderkey = s.l_orderkey AND t.l_linenumber = s.l_linenumber
        WHEN MATCHED THEN UPDATE SET *
        WHEN NOT MATCHED THEN INSERT *"""),
}
