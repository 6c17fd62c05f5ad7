from xml.etree import ElementTree

from benchmarks import chart
from benchmarks.report import Comparison, Files, Run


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


def test_a_write_shows_its_floor_and_both_engines_files() -> None:
    ours, theirs = (
        [Run(2, (), "5 rows", Files(3_000_000, 0.5))],
        [Run(8, (), "5 rows", Files(4_000_000, 0.7))],
    )
    times, files = Comparison("write", ours, theirs, floor=1.5).line().splitlines()
    assert times.split()[-3:] == ["4.00x", "1.50", "s"]
    assert "delta-spark's 4.0 MB, read by Spark in 0.70 s" in files
    assert "ferrolake's 3.0 MB, read by Spark in 0.50 s" in files


def test_in_the_chart_a_loss_points_the_other_way() -> None:
    drawn = chart.draw([Comparison("win", runs(1), runs(4)), Comparison("loss", runs(2), runs(1))])
    bars = [bar.attrib["d"] for bar in ElementTree.fromstring(drawn).findall("{*}path")]
    assert [bar.split("h")[1].split("v")[0] for bar in bars] == ["180", "-90"]
