"""Records the programs of programs/known, and compares each report with the answer in the program's header.

  expect: FUNCTION STATE [BLOCKS [BYTES]]  the heap blocks whose innermost SITE function this is; also `any`, `none`
  check: FUNCTION NAME                     every check error must be listed
  stack: FUNCTION CALLER...                callers that must appear above the function, in this order
  flags: ...                               for the compiler; each such line is one run
  plugin: TAG FLAGS...                     the source is also built as PROGRAM.TAG.so
  exit: STATUS, allocations: AT_LEAST, machine: NAME
"""
import platform
import re

import pytest

from harness import PROGRAMS, total


def header(source, key):
    return [line.split() for line in re.findall(rf"^// {key}: (.*)", source.read_text(), re.M)]


def names(entry):
    return [re.match(r"\(?[^( .]*", frame["function"] or "?").group() for frame in entry["stack"]]


RUNS = [pytest.param(source, flags, id=" ".join([source.stem, *flags[-1:]]))
        for source in sorted((PROGRAMS / "known").glob("*.c*")) for flags in header(source, "flags") or [[]]
        if header(source, "machine") in ([], [[platform.machine()]])]


@pytest.mark.parametrize("source, flags", RUNS)
def test_report_matches_the_header(work, source, flags):
    for tag, *definitions in header(source, "plugin"):
        work.compile(source, "-shared", "-fPIC", *definitions, output=f"{source.stem}.{tag}.so")
    program = work.compile(source, *(flag.replace("$OUT", str(work.path / source.stem)) for flag in flags))
    work.record(program, status=int((header(source, "exit") or [[0]])[0][0]))
    report = work.report("--no-default-suppressions")
    assert report["complete"]
    assert report["totals"]["allocations"] >= int((header(source, "allocations") or [[1]])[0][0])

    expected = header(source, "expect")
    sites = {line[0] for line in expected + header(source, "check")} | {"main"}

    def owner(entry):
        return next((name for name in names(entry) if name in sites), None)

    heap = [entry for entry in report["objects"] if entry["class"] == "heap"]
    for function, state, *figures in expected:
        own = [entry for entry in heap if owner(entry) == function]
        matching = [entry for entry in own if state in ("any", entry["state"])]
        states = {line[1] for line in expected if line[0] == function}
        found = (function, [(entry["state"], entry["count"], entry["bytes"]) for entry in own])
        assert bool(matching) == (state != "none"), found
        assert "any" in states or {entry["state"] for entry in own} <= states, found
        assert list(total(matching))[:len(figures)] == [int(figure) for figure in figures], found

    assert sorted([owner(check), check["check"]] for check in report["checks"]) == sorted(header(source, "check"))
    for function, *callers in header(source, "stack"):
        stacks = [names(entry) for entry in heap + report["checks"] if owner(entry) == function]
        assert stacks
        for stack in stacks:
            above = iter(stack[stack.index(function) + 1:])
            assert all(caller in above for caller in callers), stack[:20]
