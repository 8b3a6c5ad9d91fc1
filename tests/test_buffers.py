"""The checks of communication buffers, on the real libraries and through leaktrail.h."""
import re
from collections import Counter

import pytest

from mpi_jobs import SOURCES, both_libraries, build, expected, found, has_watchpoints, record_job, shown

both_modes = pytest.mark.parametrize("mode", ["on", "strict"])
WARNINGS = {"request-freed-active", "send-buffer-uninitialized", "mpi-call-failed"}


def tags_for(work, mode):
    return ["expect"] if mode == "on" else ["expect", "strict"] + ["watched"] * has_watchpoints(work)


def words(work, trace="job"):
    return " ".join(work.leaktrail("report", "--top", "100", trace).stdout.split())


def line_of(source, name):
    lines = (SOURCES / source).read_text().splitlines()
    return next(f"{source}:{number}" for number, line in enumerate(lines, 1) if f"LINE: {name}" in line)


@both_libraries
@both_modes
def test_each_misuse_is_found_and_no_near_miss(work, library, mode):
    record_job(work, library, 2, build(work, library, "buffers.c"), flags=[f"--buffers={mode}"])
    report, tags, text = shown(work), tags_for(work, mode), words(work)
    assert found(report, "buffers.c") == expected("buffers.c", 2, *tags)
    assert all((check["severity"] == "warning") == (check["check"] in WARNINGS) for check in report["checks"])
    for sentence in ["bytes 36 to 39 of the send buffer of MPI_Isend (64 bytes in the local variable `out`)",
                     "covers bytes 4 to 19 of a heap block of 16 bytes",
                     "covers bytes 0 to 19 of the global variable `global_four`",
                     "completed at", "allocated at", "still pending from", "freed at"]:
        assert sentence in text
    for access in ("late store", "early load"):
        assert (line_of("buffers.c", access) in text.split()) == ("watched" in tags)


def test_strict_works_without_watchpoints_and_says_so(work):
    blocker = work.compile(SOURCES / "no_watchpoints.c")
    record_job(work, "mpich", 2, blocker, build(work, "mpich", "buffers.c"), flags=["--buffers=strict"])
    assert found(shown(work), "buffers.c") == expected("buffers.c", 2, "expect", "strict")
    assert "watchpoints are not available" in words(work)


def test_off_leaves_only_the_checks_of_requests(work):
    record_job(work, "mpich", 2, build(work, "mpich", "buffers.c"), flags=["--buffers=off"])
    assert {check["check"] for check in shown(work)["checks"]} == {"request-freed-active", "mpi-call-failed"}


@both_libraries
def test_exactly_the_significant_arguments_are_checked(work, library):
    program = build(work, library, "significance.c")
    record_job(work, library, 3, program, flags=["--buffers=strict"])
    assert not found(shown(work), "significance.c")

    done = record_job(work, library, 3, program, "short")
    for rank in range(3):
        wanted, seen = Counter(), Counter()
        for call, count in re.findall(rf"^{rank} (\w+) ([12])$", done.stdout, re.M):
            wanted["buffer-out-of-bounds", call] += int(count)
        for check in shown(work, f"job/run.{rank}.trail")["checks"]:
            seen[check["check"], check["call"]] += check["count"]
        assert seen == wanted and len(wanted) > 30


@both_libraries
@both_modes
def test_random_datatypes_cover_the_bytes_that_the_library_unpacks(work, library, mode):
    done = record_job(work, library, 1, build(work, library, "datatypes.c"), flags=[f"--buffers={mode}"])
    changes, overlaps, excursions, repeats = map(int, done.stdout.split())
    assert 0 < overlaps < changes
    assert found(shown(work), "datatypes.c") == Counter({
        ("wrongly", "send-buffer-modified"): changes, ("wrongly", "buffer-overlap"): overlaps,
        ("wrongly", "buffer-out-of-bounds"): excursions, ("draw", "buffer-overlap"): repeats})


@both_libraries
@both_modes
def test_threads_that_complete_each_others_requests(work, library, mode):
    record_job(work, library, 1, build(work, library, "threads.c"), flags=[f"--buffers={mode}"])
    assert found(shown(work), "threads.c") == expected("threads.c", 1, "expect")


@both_libraries
@both_modes
def test_callbacks_failures_and_fences_are_no_misuse(work, library, mode):
    record_job(work, library, 2, build(work, library, "callbacks.c"), flags=[f"--buffers={mode}"])
    assert found(shown(work), "callbacks.c") == expected("callbacks.c", 2, "expect")


@both_modes
def test_lending_through_the_header(work, mode):
    program = work.compile(SOURCES / "lending.c")
    work.run(program)
    work.record(program, flags=[f"--buffers={mode}"])
    assert found(shown(work, "run.trail"), "lending.c") == expected("lending.c", 1, *tags_for(work, mode))
    assert "the CPU cannot read them, as with GPU memory: 2." in words(work, "run.trail")


def test_findings_gate_and_can_be_suppressed(work):
    work.record(work.compile(SOURCES / "lending.c"))
    gate = ["report", "--error-exitcode", "9", "--fail-on", "errors"]
    work.leaktrail(*gate, "run.trail", status=9)
    (work.path / "known.supp").write_text(work.leaktrail("report", "--gen-suppressions", "run.trail").stdout)
    work.leaktrail(*gate, "--suppressions", "known.supp", "run.trail")
