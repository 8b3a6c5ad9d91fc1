"""Reports over the traces of a whole MPI job."""
import shutil

from harness import ROOT, made_in
from scripted import Trace, write


def write_job(work, ranks, size):
    (work.path / "job").mkdir()
    traces = [Trace(f"job/rank{rank}.trail", began=10 ** 15 + rank) for rank in ranks]
    for rank, trace in zip(ranks, traces):
        trace.process(rank=rank, ranks=size)
        # Each rank numbers its stacks differently.
        for _ in range(rank % 3):
            trace.free(trace.make(1, f"detour{rank}"))
        trace.make(9000 if rank == 5 else 100 + rank, "halo")
        if rank in (0, 1, 2, 3, 7):
            trace.handle("MPI_Comm", "MPI_Comm_dup", "split")
            trace.check("send-buffer-modified", "MPI_Isend", "exchange", count=2)
    write(work, *traces)


def test_equal_findings_merge_with_their_ranks_spread_and_outliers(work):
    write_job(work, range(12), 12)
    report = work.report(trace="job")
    [halo], [comm], [check] = made_in(report, "halo"), made_in(report, "split"), report["checks"]
    assert [p["rank"] for p in report["processes"]] == halo["ranks"] == list(range(12))
    assert halo["per_rank"] == dict(min=dict(count=1, bytes=100), max=dict(count=1, bytes=9000), outliers=[5])
    assert (comm["count"], check["count"], check["ranks"], report["doubts"]) == (5, 10, [0, 1, 2, 3, 7], [])
    text = work.leaktrail("report", "job", "job/rank3.trail").stdout
    assert "ranks 0-11: 100 to 9,000 bytes per rank; outlier rank 5" in text and "ranks 0-3,7: 1 each" in text
    assert [o["bytes"] for o in work.report("--rank", "5", trace="job")["objects"]] == [9000]


def test_missing_cut_and_empty_ranks_are_named_and_fail_the_gate(work):
    write_job(work, [0, 1, 2, 4], 7)
    cut = work.path / "job/rank2.trail"
    cut.write_bytes(cut.read_bytes()[:-3])
    (work.path / "job/rank3.trail").touch()
    failed = work.leaktrail("report", "--error-exitcode", "4", "--fail-on", "mmap", "job", status=4)
    for named in "no trace of ranks 3,5-6", "job/rank2.trail (rank 2): the trace is incomplete", "job/rank3.trail":
        assert named in failed.stdout and named in failed.stderr
    report = work.report(trace="job")
    assert (report["complete"], report["missing_ranks"]) == (False, [3, 5, 6])
    assert work.report(trace="job/rank1.trail")["doubts"] == []


def test_the_launcher_stays_out_of_the_verdict_and_other_programs_do_not(work):
    trace = Trace()
    make = trace.process("/usr/bin/make")
    launcher = trace.process("/usr/bin/mpiexec.hydra", parent=make)
    trace.make(1, "in_launcher")
    helper = trace.process("/usr/bin/ssh", parent=launcher, no_verdict="killed by SIGKILL")
    trace.process(parent=helper, rank=0, ranks=1)
    trace.make(2, "in_rank", state="possible")
    trace.process("./serial_test", parent=make)
    trace.make(3, "in_serial_test", state="possible")
    write(work, trace)
    assert [o["bytes"] for o in work.report()["objects"]] == [3, 2]
    work.leaktrail("report", "--error-exitcode", "4", "run.trail")
    assert made_in(work.report("--launcher"), "in_launcher")


def test_a_program_named_like_a_launchers_daemon_is_judged(work):
    trace = Trace()
    trace.process("./hydra_test", parent=trace.process("/usr/bin/make"))
    trace.make(3, "in_test")
    write(work, trace)
    work.leaktrail("report", "--error-exitcode", "4", "run.trail", status=4)


def test_peak_is_of_the_ranks_together_and_a_mark_is_each_ranks_own(work):
    traces = [Trace(f"{rank}.trail") for rank in range(2)]
    for rank, trace in enumerate(traces):
        trace.process(rank=rank, ranks=2)
        trace.at(0.1 + 0.1 * rank)
        alone = trace.make(1500, "alone")
        trace.say("mark", "setup")
        trace.at(0.15 + 0.1 * rank)
        trace.free(alone)
        trace.at(0.5)
        together = trace.make(1000, "together")
        trace.at(0.7)
        trace.free(together)
    write(work, *traces)
    peak = work.report("--at", "peak", trace=".")
    assert peak["totals"]["peak_bytes"] == made_in(peak, "together")[0]["bytes"] == 2000
    assert [o["bytes"] for o in work.report("--at", "setup", trace=".")["objects"]] == [3000]


def test_traces_beyond_what_stays_in_memory_give_the_same_answers(work):
    (work.path / "job").mkdir()
    (work.path / "known.supp").write_text("leak:go_\nleak:grow\n")
    work.record(work.compile(ROOT / "tests/bench/many_stacks.c"), "17", "1", trace="wide.trail")
    work.record(work.compile("edited.c"), trace="job/last.trail")
    for copy in range(10):
        shutil.copy(work.path / "wide.trail", work.path / f"job/{copy}.trail")
    arguments = "--show", "definite", "--suppressions", "known.supp"
    job, alone = work.report(*arguments, trace="job"), work.report(*arguments, trace="job/last.trail")
    assert job["objects"] == alone["objects"] != []
    assert job["suppressed"][0] == dict(name="leak:go_", count=10 << 17, bytes=320 << 17)


def test_a_scan_that_a_rank_lacks_or_that_is_the_launchers_is_no_verdict(work):
    traces = [Trace("0.trail"), Trace("1.trail"), Trace("whole")]
    traces[0].process(rank=0, ranks=2)
    traces[1].process(rank=1, ranks=2, no_verdict="killed by SIGKILL")
    traces[2].process(parent=traces[2].process("/usr/bin/mpirun"), rank=0, ranks=1)
    write(work, *traces)
    gate = "report", "--error-exitcode", "4", "--at"
    for trace, reason in (".", "(rank 1): no verdict: scan 1 is missing"), ("whole", "a process that is left out"):
        report = work.leaktrail(*gate, "scan:1", trace, status=4).stdout
        assert reason in report and "No leaks" not in report
    work.leaktrail(*gate, "scan:1", "--rank", "0", ".")
    work.leaktrail(*gate, "scan:2", "whole")
