"""What `diff` takes for the same leak, and what it reports and fails on."""
import json

import pytest

from harness import PROGRAMS, functions
from scripted import Call, Trace, write


def changes(work, *arguments):
    found = json.loads(work.leaktrail("diff", "--format", "json", *arguments).stdout)["changes"]
    return [(c["change"], functions(c)[1], c["old"]["bytes"], c["new"]["bytes"]) for c in found]


def compare(work, old, new, *arguments, rebuilt=True):
    """Each side is a list of (size, call...), in which a negative size is a block that is freed."""
    traces = Trace("old.trail"), Trace("new.trail", build="b1" if rebuilt else "b0")
    for trace, blocks in zip(traces, (old, new)):
        trace.process()
        for size, *calls in blocks:
            block = trace.make(abs(size), *calls)
            if size < 0:
                trace.free(block)
    write(work, *traces)
    return changes(work, *arguments, "old.trail", "new.trail")


def f(line, **details):
    return Call("f", line, **details)


@pytest.mark.parametrize("old, new", [
    ([(8, f(10))], [(8, f(110, function_line=101, file="/elsewhere/renamed.c", module="/elsewhere/app2"))]),
    ([(8, f(10)), (8, f(12)), (8, f(12))], [(8, f(12)), (8, f(16)), (8, f(16))]),
    ([(8, f(10))], [(-99, f(10)), (8, f(11))]),
    ([(8, f(10)), (16, f(12))], [(16, f(10)), (8, f(12))]),
    ([(8, "inner", "outer")], [(8, Call("outer", inlined=(Call("inner"),)))]),
    ([(8, "ns::make<unsigned long>(int) [clone .constprop.0]")], [(8, "make<long unsigned int>")]),
    ([(8, "tail_caller", "f", "forwarder")], [(8, "f")]),
    ([(8, "walk"), (8, "walk", Call("walk", 14)), (8, "walk", Call("walk", 15))], [(8, "walk")] * 3),
    ([(8, f(10)), (24, f(12, column=9))], [(8, f(12, column=9)), (24, f(12, column=9))]),
    ([(8, "g"), (24, "g")], [(8, f(10), "g"), (24, f(12), "g")]),
], ids=["moved", "spread-out", "call-added-above", "swapped", "inlined", "respelt", "tail-calls", "recursion",
        "shared-call", "two-tail-calls"])
def test_a_leak_is_recognised_after_a_rebuild(work, old, new):
    assert compare(work, old, new) == []


@pytest.mark.parametrize("old, new", [
    ([(8, f(10)), (-8, f(12))], [(-8, f(10)), (8, f(12))]),
    ([(8, f(12)), (-8, f(14))], [(-8, f(10)), (8, f(13))]),
    ([(8, f(10))], [(24, f(15, column=9))]),
    ([(8, "f", "one_caller")], [(8, "f", "another_caller")]),
], ids=["other-call", "other-call-shifted", "other-statement", "other-caller"])
def test_two_calls_in_one_function_stay_apart(work, old, new):
    assert [change[0] for change in compare(work, old, new)] == ["new", "gone"]


def test_without_a_rebuild_only_equal_stacks_match(work):
    assert [c[0] for c in compare(work, [(8, f(10))], [(8, f(12))], rebuilt=False)] == ["new", "gone"]


OLD = [(10, "same"), (20, "more"), (30, "fewer"), (30, "fewer"), (40, "fixed")]
NEW = [(10, "same"), (20, "more"), (20, "more"), (30, "fewer"), (50, "added")]


def test_each_kind_of_change_in_text_and_json(work):
    assert compare(work, OLD, NEW) == [("new", "added", 0, 50), ("grew", "more", 20, 40), ("shrank", "fewer", 60, 30),
                                       ("gone", "fixed", 40, 0)]
    text = work.leaktrail("diff", "old.trail", "new.trail").stdout
    assert "grew: 40 bytes in 2 blocks definitely lost\n  was 20 bytes in 1 block\n    malloc\n    more app.c" in text
    assert text.endswith("1 new, 1 grew, 1 shrank, 1 gone, 1 unchanged.\n")


@pytest.mark.parametrize("new, arguments, status", [
    (OLD, [], 0), (OLD[:3], [], 0), (NEW, [], 5), (OLD + [(20, "more")], [], 5), (NEW, ["--show", "fd"], 5),
    (NEW, ["--fail-on", "handles"], 0), (NEW, ["--suppressions", "known.supp"], 0)])
def test_gate_fails_only_on_what_is_new_or_grew(work, new, arguments, status):
    (work.path / "known.supp").write_text("leak:more\nleak:added\n")
    compare(work, OLD, new)
    work.leaktrail("diff", "--error-exitcode", "5", *arguments, "old.trail", "new.trail", status=status)


def test_a_run_without_a_verdict_does_not_pass_for_a_fix(work):
    old, new = Trace("old.trail"), Trace("new.trail")
    old.make(8, "leak")
    new.process(no_verdict="killed by SIGKILL")
    write(work, old, new)
    failed = work.leaktrail("diff", "--error-exitcode", "5", "old.trail", "new.trail", status=5)
    assert "killed by SIGKILL" in failed.stdout and "killed by SIGKILL" in failed.stderr
    assert "no full verdict" in failed.stdout.splitlines()[-1]


def test_handles_checks_and_types(work):
    old, new = Trace("old.trail"), Trace("new.trail", build="b1")
    for trace, times in (old, 1), (new, 2):
        trace.make(16, f"maker{times}", type="struct session")
        trace.make(100 * times, "pool", state="held", holder=trace.handle("MPI_Win", "MPI_Win_create", "window"))
        for _ in range(times):
            trace.handle("MPI_Comm", "MPI_Comm_dup", "split")
    old.check("double-free", "free", "cleanup")
    write(work, old, new)
    found = json.loads(work.leaktrail("diff", "--format", "json", "--by", "type", "old.trail", "new.trail").stdout)
    assert [(c["change"], c["class"], c["type"]) for c in found["changes"]] == [("grew", "mpi", "MPI_Comm"),
                                                                                ("gone", "check", "double-free")]


def test_two_moments_of_one_trace(work):
    trace = Trace()
    trace.make(8, "startup", state="reachable")
    trace.make(16, "request")
    trace.say("mark", "warm")
    trace.scan()
    trace.at(0.5)
    trace.make(16, "request")
    write(work, trace)
    for arguments in ["--old-at", "scan:1", "run.trail", "run.trail"], ["--old-at", "warm", "run.trail"]:
        assert changes(work, *arguments) == [("grew", "request", 16, 32)]
    for moment, status in ("0.4", 0), ("0.6", 5):
        work.leaktrail("diff", "--old-at", "warm", "--new-at", moment, "--error-exitcode", "5", "run.trail",
                       status=status)


@pytest.mark.parametrize("before, after", [("gcc -O0", "gcc -O2"), ("gcc -O3", "gcc -O0"), ("gcc -O2", "clang -O2")])
def test_fixing_one_leak_and_adding_another_across_a_rebuild(work, before, after):
    source = (PROGRAMS / "edited.c").read_text()
    shifted = "\n" * 37 + source.replace(";\n", ";\n\n")
    for name, text, build in ("old", source, before), ("new", "#define EDITED" + shifted, after):
        (work.path / name).mkdir()
        (work.path / name / "app.c").write_text(text)
        compiler, level = build.split()
        program = work.compile(work.path / name / "app.c", level, compiler=compiler, output=f"{name}/app")
        work.record(program, trace=f"{name}.trail")
        work.record(program, trace=f"{name}-again.trail")
        program.unlink()
    assert changes(work, "old.trail", "new.trail") == [("new", "load_config", 0, 77), ("gone", "load_config", 55, 0)]
    assert changes(work, "--show", "all", "new.trail", "new-again.trail") == []


def test_methods_of_two_classes_stay_apart_but_a_class_can_be_renamed(work):
    apple, pear = "shop::Apple::clone() const", "shop::Pear::clone() const"
    assert [c[0] for c in compare(work, [(8, apple), (-8, pear)], [(-8, apple), (8, pear)])] == ["new", "gone"]
    assert compare(work, [(8, apple)], [(8, pear)]) == []


def test_the_inside_of_the_standard_library_may_change(work):
    def library(name):
        return Call(name, file="/usr/include/c++/12/bits/vector.tcc")
    old = [(8, library("_M_realloc_insert"), library("push_back"), f(10))]
    assert compare(work, old, [(8, library("_M_realloc_append"), library("push_back"), f(10))]) == []
    moved = [(8, library("_M_realloc_append"), library("push_back"), "g")]
    assert [c[0] for c in compare(work, old, moved)] == ["new", "gone"]


def test_code_can_move_into_a_new_function_but_a_new_leak_there_is_seen(work):
    call = f(20, column=9)
    assert compare(work, [(8, "g", f(10))], [(8, "g", "extracted", call)]) == []
    for new in [(-8, "g", f(10)), (8, "g", "added", call)], [(8, "g", "added", call)] * 2:
        assert [c[0] for c in compare(work, [(8, "g", f(10))], new)] == ["new", "gone"]


def test_a_build_without_lines_matches_one_with_them(work):
    old = [(8, Call("f", 10, inlined=(Call("g"),))), (24, f(12))]
    bare = Call("f", 0, "", column=0, function_line=0)
    assert compare(work, old, [(8, bare), (24, bare)]) == []
