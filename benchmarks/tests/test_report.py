from benchmarks.report import Comparison, Run


def runs(*seconds: float, result: str = "Row(n=1)", table: str = "5 rows") -> list[Run]:
    return [Run(each, (result,), table) for each in seconds]


def test_the_ratio_is_of_the_medians() -> None:
    line = Comparison("scan", ours=runs(1, 2, 90), theirs=runs(5, 4, 6)).line()
    assert " ".join(line.split()) == "scan 5.00 s (4.00-6.00) 2.00 s (1.00-90.00) 2.50x"


def test_a_wrong_result_in_any_run_replaces_the_ratio() -> None:
    line = Comparison("scan", ours=runs(1) + runs(1, result="Row(n=2)"), theirs=runs(4, 4)).line()
    assert line.splitlines()[0].endswith("WRONG")
    assert "Row(n=2)" in line


def test_the_same_result_with_a_different_table_is_wrong() -> None:
    comparison = Comparison("merge", ours=runs(1, table="4 rows"), theirs=runs(4))
    assert comparison.disagreement() == "ferrolake left 4 rows, and delta-spark 5 rows"
