from dataclasses import replace

import pytest

from differential.case import Step
from differential.compare import check_setup, compare_steps, compare_tables
from differential.outcome import Failure, Outcome, Rows, TableContents, Value

QUERY = Step(1, "sql", "SELECT")
FAILING = Step(1, "sql", "SELECT", fails=True, condition="A")


def rows(*values: str) -> Rows:
    return Rows("n INT", values)


def table(*versions: Outcome, operation: str = "WRITE") -> dict[str, TableContents]:
    return {"t": TableContents(rows(operation), dict(enumerate(versions)))}


def test_equal_rows_agree() -> None:
    assert compare_steps([QUERY], [rows("1")], [rows("1")]) is None


def test_intended_failures_agree_whatever_their_messages() -> None:
    assert compare_steps([FAILING], [Failure("A", "ours")], [Failure("A", "theirs")]) is None


@pytest.mark.parametrize(
    ("peer", "theirs"),
    [
        (None, Failure("_LEGACY_1")),
        (None, Failure("java.io.IOException")),
        ("B", Failure("B")),
        ("succeeds", rows()),
    ],
)
def test_ours_may_differ_from_an_unnamed_or_a_stated_outcome(peer: str | None, theirs: Outcome) -> None:
    assert compare_steps([replace(FAILING, peer=peer)], [Failure("A")], [theirs]) is None


@pytest.mark.parametrize(
    ("step", "ours", "theirs", "message"),
    [
        (QUERY, rows("1", "1"), rows("1"), "only here: 1"),
        (QUERY, Rows("n BIGINT", ()), rows(), "ferrolake: 0 rows of (n BIGINT)"),
        (QUERY, Failure("A"), Value("None"), "ferrolake: error A"),
        (QUERY, Failure("A"), Failure("A"), "should succeed"),
        (FAILING, rows(), rows(), "should fail"),
        (FAILING, Failure("B"), Failure("B"), "should fail with A"),
        (FAILING, Failure("B"), Failure("A"), "ferrolake: error B"),
        (FAILING, rows(), Failure("A"), "ferrolake: 0 rows"),
        (FAILING, rows(), Failure("java.io.IOException"), "should fail, but ferrolake"),
        (replace(FAILING, condition=None), Failure("INTERNAL_ERROR"), Failure("INTERNAL_ERROR"), "crashed"),
        (replace(FAILING, peer="succeeds"), Failure("A"), Failure("A"), "expects 'succeeds'"),
        (replace(FAILING, peer="B"), Failure("B"), Failure("B"), "with A, but ferrolake"),
    ],
)
def test_a_problem_names_its_step(step: Step, ours: Outcome, theirs: Outcome, message: str) -> None:
    problem = compare_steps([step], [ours], [theirs]) or ""
    assert problem.startswith("line 1: SELECT\n")
    assert message in problem


def test_a_failed_setup_is_a_problem() -> None:
    assert "setup failed with error A" in (check_setup([QUERY], [Failure("A")]) or "")


def test_tables_agree_even_if_an_old_version_is_gone_for_both() -> None:
    assert compare_tables(table(Failure("A"), rows("1")), table(Failure("A"), rows("1"))) is None


@pytest.mark.parametrize(
    ("we_read", "they_read", "message"),
    [
        (table(rows()), {}, "ferrolake left the tables [], and delta-spark ['t']"),
        (table(rows()), table(rows(), operation="MERGE"), "table t, history"),
        (table(rows("1"), rows("3")), table(rows("2"), rows("3")), "table t, version 0"),
        (table(Failure("A")), table(Failure("A")), "neither side can read"),
    ],
)
def test_a_problem_names_its_table(
    we_read: dict[str, TableContents], they_read: dict[str, TableContents], message: str
) -> None:
    assert message in (compare_tables(we_read, they_read) or "")
