"""What `report` makes of a trace: its text, its JSON and the gate."""
import os
import pty
import re
import subprocess

import pytest

from harness import LEAKTRAIL, functions, made_in, total
from scripted import Call, Trace, write


def text(work, *arguments, trace="run.trail"):
    return work.leaktrail("report", *arguments, trace).stdout


def gate(work, *arguments, trace="run.trail"):
    return work.leaktrail("report", "--error-exitcode", "9", *arguments, trace, status=None)


def every_kind():
    trace = Trace()
    trace.make(200, "keep", state="reachable", via="g_cache")
    trace.make(50, "interior", state="possible", via="g_cursor")
    trace.make(100, "small")
    head = trace.make(24, "make_head", type="struct list")
    for _ in range(3):
        trace.make(1000, "make_tail", state="indirect", holder=head, via=".next")
    trace.handle("MPI_Comm", "MPI_Comm_dup", "split")
    trace.handle("file", "open", "read_config", kind="fd", label="/etc/app.conf")
    trace.check("double-free", "free", "close_twice", related=[("freed at", ("free", "close_once"))])
    trace.check("request-freed-active", "MPI_Request_free", "forget", warning=True, count=4)
    return trace


def test_text_lists_the_worst_first_and_ends_with_totals(work):
    write(work, every_kind())
    report = text(work)
    headlines = [block.splitlines()[0] for block in report.split("\n\n")]
    assert headlines == ["./app: exit 0 after 1.00 s", "error: double-free in free",
                         "24 bytes in 1 block definitely lost: struct list", "100 bytes in 1 block definitely lost",
                         "Leaked handles", "1 handle leaked: MPI_Comm", "3,000 bytes in 3 blocks indirectly lost",
                         "50 bytes in 1 block possibly lost", "1 descriptor left open: file",
                         "warning: request-freed-active in MPI_Request_free, 4 times", "Totals"]
    assert "drags along 3,000 bytes in 3 blocks: 3,024 bytes in all\n    malloc\n    make_head app.c:10\n" in report
    assert "  freed at\n    free\n    close_once app.c:10\n    main app.c:10\n\n" in report
    assert "/etc/app.conf" in report and "_start" not in report and "\033" not in report
    assert "allocated: 3,374 bytes in 7 allocations" in report
    assert "largest allocation: 1,000 bytes in make_tail app.c:10" in report


def test_json_has_the_documented_shape(work):
    write(work, every_kind())
    report = work.report()
    assert (report["schema"], report["complete"], report["suppressed"]) == (1, True, [])
    [process] = report["processes"]
    assert process.items() >= dict(pid=101, rank=None, command=["./app"], end="exit", scanned=True).items()
    assert report["totals"] == dict(allocations=7, frees=0, allocated_bytes=3374, peak_bytes=3374)
    [kept] = made_in(report, "keep")
    assert kept.items() >= {"class": "heap", "type": None, "state": "reachable", "count": 1, "bytes": 200, "ranks": [],
                            "retained_by": ["g_cache"]}.items()
    assert kept["stack"][1] == dict(function="keep", file="/src/app/app.c", line=10, module="app", inlined=False)
    assert [(c["check"], c["severity"], c["count"], c["call"]) for c in report["checks"]] == [
        ("double-free", "error", 1, "free"), ("request-freed-active", "warning", 4, "MPI_Request_free")]


@pytest.mark.parametrize("word, function", [
    ("reachable", "keep"), ("possible", "interior"), ("indirect", "make_tail"), ("handles", "split"),
    ("fd", "read_config"), ("errors", "close_twice"), ("warnings", "forget")])
def test_show_selects_by_word(work, word, function):
    write(work, every_kind())
    report = work.report("--show", word)
    assert [functions(entry)[1] for entry in report["objects"] + report["checks"]] == [function]


def test_top_says_what_it_hid_and_keeps_the_count_per_kind(work):
    write(work, every_kind())
    report = text(work, "--top", "2")
    assert "6 more records (3,150 bytes) hidden by --top 2" in report and "1 MPI_Comm" in report
    assert "small" not in report


def test_return_addresses_that_print_the_same_are_one_record(work):
    trace = Trace()
    for column in (3, 30):
        trace.make(8, Call("unrolled", column=column))
    trace.make(8, Call("unrolled", line=11))
    write(work, trace)
    assert [o["count"] for o in work.report()["objects"]] == [2, 1]


def test_missing_lines_are_explained_once_and_recursion_is_folded(work):
    trace = Trace()
    trace.make(8, Call("", 7, module="/lib/libz.so.1"), Call("inflate", 0, "", "/lib/libz.so.1"), *["descend"] * 300)
    trace.make(8, Call("deflate", 0, "", "/lib/libz.so.1"), Call("outer", inlined=(Call("inner", 3),)))
    write(work, trace)
    report = text(work)
    assert report.count("build with -g") == 1
    assert "    libz.so.1+0x1007\n    inflate (libz.so.1)\n    descend app.c:10 (300 times)\n    main" in report
    assert "    inner app.c:3 (inlined)\n    outer app.c:10\n" in report


def test_by_type_merges_stacks_and_tells_nameless_blocks_apart_by_size_and_maker(work):
    trace = Trace()
    for size, function in (16, "first"), (48, "second"):
        trace.make(size, function, type="struct session")
    for size, *calls in (4096, "inflateInit", "a"), (4096, "inflateInit", "b"), (512, "inflateInit", "a"):
        trace.make(size, *calls)
    write(work, trace)
    found = [(o["type"] or o["title"], o["count"], functions(o)[1]) for o in work.report("--by", "type")["objects"]]
    assert found == [("4096 B from inflateInit", 2, "inflateInit"), ("512 B from inflateInit", 1, "inflateInit"),
                     ("struct session", 2, "second")]


def test_retention_path_names_each_step_and_stays_short(work):
    trace = Trace()
    node = trace.make(64, "table", state="reachable", type="struct cache", via="g_cache")
    for depth in range(5000):
        node = trace.make(16, "insert", state="reachable", type="struct entry", holder=node,
                          via=".next" if depth else ".buckets[]")
        if depth in (0, 3, 4999):
            trace.make(9, f"value{depth}", state="reachable", holder=node, via=".value")
    write(work, trace)
    report = work.report()
    path = {functions(o)[1]: o["retained_by"] for o in report["objects"]}
    assert path["insert"] == ["g_cache", "struct cache", ".buckets[]"]
    assert path["value0"] == [*path["insert"], "struct entry", ".value"]
    assert path["value3"] == [*path["insert"], "struct entry", ".next (3 times)", "struct entry", ".value"]
    assert path["value4999"][:3] == ["g_cache", "struct cache", "..."] and len(path["value4999"]) < 10


def phases():
    trace = Trace()
    trace.make(10, "early")
    trace.at(0.2)
    big = trace.make(5000, "big", state="reachable")
    trace.at(0.3)
    trace.free(big)
    trace.say("mark", "loaded")
    trace.make(20, "after_mark")
    trace.scan()
    trace.at(0.6)
    trace.make(30, "late")
    trace.check("double-free", "free", "late")
    trace.scan()
    return trace


@pytest.mark.parametrize("moment, expected, checks", [
    ("100ms", {"early": "live"}, 0), ("0.25", {"early": "live", "big": "live"}, 0),
    ("peak", {"early": "live", "big": "live"}, 0), ("loaded", {"early": "live"}, 0),
    ("scan:1", {"early": "definite", "after_mark": "definite"}, 0),
    ("end", {"early": "definite", "after_mark": "definite", "late": "definite"}, 1),
    ("1h", {"early": "definite", "after_mark": "definite", "late": "definite"}, 1)])
def test_at_shows_what_was_there_then(work, moment, expected, checks):
    write(work, phases())
    report = work.report("--at", moment)
    assert {functions(o)[1]: o["state"] for o in report["objects"]} == expected
    assert len(report["checks"]) == checks


def test_a_scan_says_what_was_lost_since_the_one_before(work):
    write(work, phases())
    assert "lost since scan 1: 30 bytes in 1 block" in text(work, "--at", "scan:2")
    assert "moments for --at: loaded, scan:1 to scan:2" in text(work)


@pytest.mark.parametrize("moment, cause", [("scan:9", "scan:1 to scan:3"), ("lodaed", "such as loaded")])
def test_an_unknown_moment_is_refused_with_what_exists(work, moment, cause):
    write(work, phases())
    assert cause in work.leaktrail("report", "--at", moment, "run.trail", status=2).stderr


def test_a_handle_counts_what_it_holds_and_handles_keep_their_order(work):
    trace = Trace()
    trace.handle("MPI_Group", "MPI_Comm_group", "first")
    address = trace.handle("ucp_address_t", "ucp_worker_query", "second", kind="ucx")
    outer = trace.make(600, "pack", state="held", holder=address)
    trace.make(40, "pack_more", state="held", holder=outer)
    for name in "row", "column":
        trace.handle("MPI_Group", "MPI_Comm_group", "third", label=name)
    write(work, trace)
    found = [(functions(o)[1], o["count"], o["bytes"], o.get("labels")) for o in work.report()["objects"]]
    assert found == [("first", 1, 0, None), ("second", 1, 640, None), ("third", 2, 0, ["row", "column"])]
    assert "Leaked handles\n  3 MPI_Group\n  1 ucp_address_t\n" in text(work)


@pytest.mark.parametrize("in_parent, in_children, expected", [
    ("definite", ["definite", "definite"], "definite"), ("reachable", ["reachable"], "reachable"),
    ("reachable", ["possible", "definite", "indirect"], "definite"), ("definite", ["possible"], "definite"),
    (None, ["definite", "definite"], "definite"), (None, ["reachable"], None)])
def test_an_inherited_block_counts_once_in_its_worst_state(work, in_parent, in_children, expected):
    trace = Trace()
    block = trace.make(64, "shared", state=in_parent)
    if not in_parent:
        trace.free(block)
    for state in in_children:
        trace.process(parent=1, origin="fork")
        trace.inherit(block, state)
    write(work, trace)
    assert [(o["state"], o["count"]) for o in work.report()["objects"]] == ([(expected, 1)] if expected else [])


def test_a_script_of_many_clean_processes_has_a_short_report(work):
    trace = Trace()
    trace.process("/bin/sh", "build.sh")
    for i in range(300):
        fork = trace.process("/bin/sh", parent=1, origin="fork", end="exec", began=i * 1000, ended=i * 1000 + 100)
        trace.make(32, "before_exec")
        trace.process("/bin/true", parent=fork, origin="exec", began=i * 1000 + 100, ended=i * 1000 + 900)
        trace.make(100, "locale", state="reachable")
    write(work, trace)
    report = gate(work)
    assert report.returncode == 0 and "No leaks found" in report.stdout and len(report.stdout.splitlines()) < 15
    assert total(made_in(work.report(), "before_exec", "live")) == (300, 9600)
    assert work.report()["totals"]["peak_bytes"] == 100


@pytest.mark.parametrize("kind, state, word", [
    ("heap", "possible", "possible"), ("heap", "reachable", "reachable"), ("fd", "leaked", "fd"),
    ("mmap", "leaked", "mmap"), ("thread", "leaked", "thread")])
def test_gate_fails_on_milder_findings_only_on_request(work, kind, state, word):
    trace = Trace()
    trace.make(8, "make", kind=kind, state=state)
    write(work, trace)
    assert gate(work).returncode == 0
    assert gate(work, "--fail-on", f"definite,{word}").returncode == 9


def test_gate_is_not_swayed_by_what_is_shown(work):
    write(work, every_kind())
    assert work.leaktrail("report", "--fail-on", "definite", "run.trail").returncode == 0
    for arguments in ["--show", "mmap"], ["--at", "peak"], ["--filter", "nothing"], ["--format", "folded"]:
        failed = gate(work, *arguments)
        assert failed.returncode == 9 and "124 bytes in 2 blocks definitely lost" in failed.stderr


def test_a_process_without_a_scan_is_never_called_clean(work):
    trace = Trace()
    trace.process(end="signal", no_verdict="killed by SIGKILL")
    trace.make(8, "work")
    write(work, trace, Trace("empty.trail"))
    for name, reason in ("run.trail", "killed by SIGKILL"), ("empty.trail", "holds no process"):
        failed = gate(work, trace=name)
        assert failed.returncode == 9 and reason in failed.stdout and reason in failed.stderr
        assert "No leaks" not in failed.stdout and reason in work.report(trace=name)["doubts"][0]


def test_a_cut_trace_is_never_called_clean(work):
    trace = Trace()
    trace.make(8, "work", state="reachable")
    write(work, trace)
    whole = (work.path / "run.trail").read_bytes()
    for length in range(0, len(whole), 23):
        (work.path / "cut.trail").write_bytes(whole[:length])
        failed = gate(work, trace="cut.trail")
        assert failed.returncode in (2, 9) and "No leaks" not in failed.stdout


def test_text_from_a_trace_stays_text_in_every_format(work):
    evil = "a\033[2J\n\udcff\u009b\u202e\"\\;é"
    trace = Trace()
    trace.process(evil, evil)
    trace.make(8, Call(evil, file=evil, module=evil), type=evil, state="possible", via=evil)
    trace.handle(evil, evil, evil, label=evil)
    trace.check("double-free", evil, evil, message=evil, related=[(evil, (evil,))])
    trace.say("note", evil)
    write(work, trace)
    for arguments in (*(["--format", f] for f in "text json folded massif sarif".split()), ["--gen-suppressions"]):
        output = subprocess.check_output([LEAKTRAIL, "report", *arguments, "run.trail"], cwd=work.path).decode()
        assert not re.search("[\033\u009b\u202e]", output) and "é" in output
    assert work.report()["objects"][0]["type"] == "a\033[2J\n\\xff\\xc2\\x9b\\xe2\\x80\\xae\"\\;é"


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_colour_on_a_terminal(work, env, coloured):
    write(work, every_kind())
    master, terminal = pty.openpty()
    subprocess.run([LEAKTRAIL, "report", "--top", "1", "run.trail"], cwd=work.path, stdout=terminal, check=True,
                   env={"TERM": "xterm", **env})
    assert (b"\033[" in os.read(master, 4096)) == coloured
    os.close(master)
    os.close(terminal)


def test_what_a_library_keeps_is_not_summed_with_the_heap(work):
    trace = Trace()
    trace.make(200, "keep", state="reachable")
    trace.make(4096, "MPI_Init", state="reachable", kind="mmap", type="mapping", entry="mmap")
    trace.make(8192, "load", state="leaked", kind="mmap", type="mapping", entry="mmap")
    trace.handle("file descriptor", "open", "read_config", kind="fd")
    write(work, trace)
    assert text(work, "--show", "mmap,fd").count("\n8,192 bytes in 1 mapping never unmapped\n") == 1
    assert "\n1 descriptor left open\n" in text(work) and "MPI_Init" not in text(work)
    report = text(work, "--show", "reachable")
    assert "still reachable: 200 bytes in 1 block\n" in report
    assert "\n4,096 bytes in 1 object kept by libraries: mapping\n" in report


def test_text_shortens_the_standard_librarys_names_and_not_the_users(work):
    item = "shop::Item, std::allocator<shop::Item> "
    inner = f"std::vector<{item}>::_M_realloc_insert<int&>(int&)"
    own = f"fill(std::vector<{item}>&, unsigned long, bool)"
    trace = Trace()
    trace.make(8, Call(inner, file="/usr/include/c++/12/bits/vector.tcc"), own)
    write(work, trace)
    short = "vector<shop::Item, allocator<...> >::_M_realloc_insert<int&>(...)"
    assert f"    {short} vector.tcc:10\n    {own} " in text(work)
    assert work.report()["objects"][0]["stack"][1]["function"] == inner
    assert "largest allocation: 8 bytes in fill(" in text(work)
    assert "   definite in fill\n" in text(work, "--gen-suppressions")


def test_an_absurdly_deep_stack_loses_its_outer_calls(work):
    trace = Trace()
    trace.make(8, "leak", *["walk"] * 40000)
    write(work, trace)
    stack = work.report()["objects"][0]["stack"]
    assert stack[1]["function"] == "leak" and stack[-1]["cut"] and len(stack) <= 16384
