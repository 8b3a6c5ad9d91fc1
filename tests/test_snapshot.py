"""A running process is scanned without noticing it, and without false leaks."""
import os
import shlex
import signal
import subprocess
import time
from pathlib import Path

from harness import LEAKTRAIL, made_in, total


def start(work, *command, flags=(), **options):
    return subprocess.Popen([LEAKTRAIL, "record", "-o", "run.trail", *flags, "--", *command], cwd=work.path,
                            env=work.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, **options)


def lost_at(work, scan):
    return work.report("--at", f"scan:{scan}", "--show", "definite,indirect")


def test_each_snapshot_shows_what_was_lost_by_then(work):
    with start(work, work.compile("patient.c"), stdin=subprocess.PIPE) as record:
        pid = int(record.stdout.readline())
        for scan in range(1, 11):
            record.stdin.write("x")
            record.stdin.flush()
            record.stdout.readline()
            assert f"scan:{scan}" in work.leaktrail("snapshot", pid).stdout
            report = lost_at(work, scan)
            assert total(report["objects"]) == total(made_in(report, "leak_on_request")) == (scan, 70 * scan)
    assert record.returncode == 0


def test_the_suggested_command_gives_the_same_verdict(work):
    (work.path / "known leaks").write_text("leak:leak_on_request\n")
    with start(work, work.compile("patient.c"), stdin=subprocess.PIPE) as record:
        pid = int(record.stdout.readline())
        record.stdin.write("x")
        record.stdin.flush()
        record.stdout.readline()
        verdict = work.leaktrail("snapshot", "--suppressions", "known leaks", "--no-default-suppressions", pid).stdout
        report = work.run(*shlex.split(verdict.split("run: ")[1])).stdout
    assert "no leaks found (1 suppressed)" in verdict and "No leaks found (1 suppressed)" in report
    assert "standard stream" not in report


def test_frequent_snapshots_neither_fail_a_call_nor_put_off_its_timeout(work):
    work.record(work.compile("patient.c"), flags=["--snapshot-every", "20ms"])
    scans = 0
    while work.leaktrail("report", "--at", f"scan:{scans + 1}", "run.trail", status=None).returncode == 0:
        scans += 1
        assert lost_at(work, scans)["objects"] == []
    assert scans >= 3


def test_redis_serves_every_request_across_ten_snapshots(work):
    client = ["-s", "redis.sock"]
    with start(work, "redis-server", "--port", "0", "--unixsocket", "redis.sock", "--save", "", "--loglevel", "warning",
               "--pidfile", "redis.pid") as record:
        try:
            while work.run("redis-cli", *client, "ping", status=None).stdout != "PONG\n":
                assert record.poll() is None
                time.sleep(0.02)
            with subprocess.Popen(["redis-benchmark", *client, "-q", "-n", "100000", "-r", "20000", "lpush", "list",
                                   "__rand_int__"], cwd=work.path, stdout=subprocess.DEVNULL) as load:
                for _ in range(10):
                    work.leaktrail("snapshot", (work.path / "redis.pid").read_text().strip())
            assert load.returncode == 0
            assert work.run("redis-cli", *client, "llen", "list").stdout == "100000\n"
        finally:
            work.run("redis-cli", *client, "shutdown", status=None)
    assert record.returncode == 0
    assert [lost_at(work, scan)["objects"] for scan in range(1, 11)] == [[]] * 10


def test_a_process_that_is_not_recorded_gets_one_line(work):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        assert "was not started by leaktrail record" in work.leaktrail("snapshot", other.pid, status=2).stderr
    assert "No such process" in work.leaktrail("snapshot", other.pid, status=2).stderr


def test_a_signal_during_a_scan_still_interrupts_the_call(work):
    def wait_for_state(letter):
        while Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != letter:
            assert record.poll() is None

    with start(work, work.compile("interrupted.c"), flags=["--snapshot-every", "20ms"]) as record:
        for number in [signal.SIGUSR1] * 5 + [signal.SIGTERM]:
            pid = int(record.stdout.readline())
            wait_for_state("S")
            wait_for_state("t")
            os.kill(pid, number)
    assert record.returncode == 0
