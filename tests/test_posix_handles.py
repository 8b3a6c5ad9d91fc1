"""Descriptors, streams, threads and mappings."""
import os
import sys
from fnmatch import fnmatch
from mmap import PAGESIZE

import pytest

import second_reader
from harness import LEAKTRAIL, WITHOUT_PTRACE, functions, leaked, made_in, total


def run(work, scenario, *flags, **options):
    work.record(work.compile("handles/posix.c", *flags), scenario, **options)
    return work.report()


def leaker(entry):
    return next((name for name in functions(entry) if name.startswith("leak_")), functions(entry)[1])


def leakers(report):
    return {(leaker(o), o["type"]): o["count"] for o in leaked(report)}


def faults(report):
    return [o for o in report["objects"] if o["state"] in ("definite", "indirect", "possible")] + report["checks"]


@pytest.mark.parametrize("way", ["", "cloexec"])
def test_every_descriptor_is_named_with_its_call_and_label(work, way):
    program = work.compile("handles/descriptors.c", "-U_FORTIFY_SOURCE")
    *lines, kernel_count = work.record(program, way).stdout.splitlines()
    found = leaked(work.report())
    assert total(found)[0] == int(kernel_count) == len(lines) > 35
    for call, kind, label in (line.split("|") for line in lines):
        labels = [text for o in found if (functions(o)[0], o["type"]) == (call, kind) for text in o["labels"]]
        assert any(fnmatch(text, label) for text in labels), (call, label, labels)


@pytest.mark.parametrize("way", ["close", "close_range", "closefrom", "syscall"])
def test_closing_is_seen_without_a_scan(work, way):
    done = work.record(work.compile("handles/descriptors.c"), way, "then killed", status=137)
    assert done.stdout.endswith("\n0\n") and not [o for o in work.report()["objects"] if o["class"] == "fd"]


def test_a_descriptor_closed_where_no_wrapper_sees_it_is_no_leak(work):
    done = work.record(work.compile("handles/descriptors.c"), "unseen")
    assert done.stdout.endswith("\n0\n") and not leaked(work.report())


@pytest.mark.parametrize("flags", [[], ["-D_FILE_OFFSET_BITS=64", "-D_FORTIFY_SOURCE=2"]], ids=["plain", "fortified"])
def test_a_stream_is_one_leak_that_holds_its_memory(work, flags):
    report = run(work, "streams", *flags)
    files = ["fopen", "popen", "tmpfile", "fdopen", "freopen", "with_own_buffer"]
    assert leakers(report) == {**{(f"leak_{name}", "FILE"): 1 for name in files},
                               ("leak_opendir", "DIR"): 1, ("leak_fdopendir", "DIR"): 1}
    unread, read = (total(made_in(report, name))[1] for name in ("leak_tmpfile", "leak_fopen"))
    assert unread > 200 and read == unread + os.stat("/dev/zero").st_blksize
    assert total(made_in(report, "leak_opendir")) > (1, 32000) and not faults(report)
    assert total(made_in(report, "own_buffer", "reachable")) == (1, 777)


def test_standard_and_inherited_descriptors_are_no_leak(work):
    program = work.compile("handles/posix.c")
    work.run("sh", "-c", f"exec {LEAKTRAIL} record -o run.trail {program} standard_and_inherited 7</dev/null 8<&7")
    assert not leaked(work.report())


@pytest.mark.parametrize("scenario", ["children", "cancellation_and_signals", "freed_ids"])
def test_only_the_one_leak_is_found(work, scenario):
    assert leakers(run(work, scenario)) == {("leak_open", "file descriptor"): 1}


def test_threads_that_are_neither_joined_nor_detached(work):
    report = run(work, "threads")
    assert leakers(report) == {("leak_finished", "pthread_t"): 1, ("leak_running", "pthread_t"): 1}
    assert made_in(report, "leak_running", "leaked")[0]["labels"] == ["sleeper"]
    assert total(made_in(report, "makes_result", "reachable")) == (1, 333) and not faults(report)


def test_a_name_set_after_the_first_allocation_reaches_the_trace(work):
    run(work, "names")
    content = second_reader.Trace((work.path / "run.trail").read_bytes())
    texts = [None, *bytes(byte for byte, in content.rows["text"]).decode().split("\0")]
    names = {row[1]: texts[row[3]] for row in content.rows["threads"]}
    assert list(names.values()) == ["posix", "by-setname", "by-prctl"]


def test_mappings_follow_partial_unmaps_and_mremap(work):
    report = run(work, "mappings")
    found = {leaker(o): (o["count"], o["bytes"], o["labels"]) for o in leaked(report)}
    assert found == {"leak_both_ends": (2, 8 * PAGESIZE, ["anonymous"]), "leak_shrunk": (1, 10, ["anonymous"]),
                     "leak_failed_remap": (1, 3 * PAGESIZE, ["anonymous"]),
                     "leak_grown_file": (1, 50 * PAGESIZE, ["/dev/zero"])}


def test_what_raw_system_calls_open_and_unmap(work):
    report = run(work, "raw_calls")
    assert leakers(report) == {("leak_raw_socket", "file descriptor"): 1, ("leak_raw_copy", "file descriptor"): 1,
                               ("leak_raw_rest", "mapping"): 1}
    assert total(made_in(report, "leak_raw_rest")) == (1, PAGESIZE)


def test_handles_are_judged_where_the_heap_cannot_be_read(work):
    sandbox, program = work.compile("lifetimes.c"), work.compile("handles/posix.c")
    done = work.run(sandbox, "sandbox", LEAKTRAIL, "record", "-o", "run.trail", program, "unreadable",
                    env=WITHOUT_PTRACE)
    report = work.report()
    assert "refused" in done.stderr and not report["processes"][0]["scanned"]
    assert leakers(report) == {("leak_opendir", "DIR"): 1} and total(made_in(report, "unreadable", "live")) == (1, 55)


@pytest.mark.parametrize("interpreter, script", [
    ("dash", "x=$(ls / | wc -l); while read -r line; do :; done </etc/passwd; (echo $x | cat >/dev/null)"),
    ("bash", "x=$(ls / | wc -l); while read -r line; do :; done </etc/passwd; cat <<<$x >/dev/null"),
    (sys.executable, "import os, threading\nx = [str(i) for i in range(200000)]\n"
                     "t = threading.Thread(target=os.getpid)\nt.start()\nt.join()\nopen('/etc/passwd').close()"),
], ids=["dash", "bash", "python"])
def test_a_correct_script_leaves_no_handle(work, interpreter, script):
    (work.path / "script").write_text(script + "\n")
    work.record(interpreter, "script")
    assert not leaked(work.report())


def test_the_threads_of_openmp_are_no_leak(work):
    (work.path / "team.c").write_text('int main(void) {\n#pragma omp parallel num_threads(3)\n__asm__ volatile(""); }')
    work.record(work.compile(work.path / "team.c", "-fopenmp"))
    assert not leaked(work.report()) and total(leaked(work.report("--no-default-suppressions")))[0] == 2
