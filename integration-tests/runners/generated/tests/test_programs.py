from dataclasses import replace

from differential.case import Step, format_steps, parse_case
from generated.draw import optional, parts_of, unmarked, without
from generated.shrink import runnable, shrink
from generated.statements import generate


def test_a_seed_always_gives_the_same_program() -> None:
    assert generate(5, 60) == generate(5, 60) != generate(6, 60)


def test_a_printed_program_reads_back_the_same() -> None:
    for seed in range(60):
        steps = runnable(generate(seed, 60))
        read = parse_case(format_steps(steps)).steps
        assert [replace(step, line=0) for step in read] == [replace(step, line=0) for step in steps]


def test_a_part_goes_wherever_it_stands_and_takes_those_inside_it() -> None:
    text = optional(1, "a" + optional(2, "b", "B"), "A") + optional(2, "c")
    assert (parts_of(text), unmarked(text)) == ([1, 2], "abc")
    assert [unmarked(without(text, parts)) for parts in ([1], [2])] == ["Ac", "aB"]


def test_shrinking_keeps_only_what_the_failure_needs() -> None:
    steps = [Step(line, "sql", f"s{line}" + optional(line, f" x{line}")) for line in range(1, 41)]

    def still_fails(fewer: list[Step]) -> bool:
        return {"s7", "x7", "s22", "s40"} <= {word for step in fewer for word in step.code.split()}

    assert [step.code for step in shrink(steps, still_fails)] == ["s7 x7", "s22", "s40"]
