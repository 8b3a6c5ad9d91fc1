"""Unusual ways for a process to end, and unusual company, still give the true verdict or the true reason for none."""
import os
import signal
import subprocess
import time

import pytest

from harness import LEAKTRAIL, made_in, total


@pytest.fixture
def program(work):
    return work.compile("endings.c")


def whole_report(work):
    deadline = time.monotonic() + 60
    while not (report := work.report())["complete"]:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return report


def assert_scanned_and_lost(report, blocks=1):
    assert all(process["scanned"] or process["end"] == "exec" for process in report["processes"]), report["processes"]
    assert total(made_in(report, "leak_first", "definite")) == (blocks, blocks * 100)


def test_both_sides_of_daemon_are_scanned(work, program):
    work.record(program, "daemon")
    report = whole_report(work)
    assert_scanned_and_lost(report)
    assert total(made_in(report, "become_daemon", "definite")) == (1, 200)


def test_a_second_exit_waits_for_the_scan(work, program):
    work.record(program, "twice")
    assert_scanned_and_lost(work.report())


def test_dead_frames_just_below_a_crash_hide_no_leak(work, program):
    work.record(program, "crashes", "at once", status=139)
    assert_scanned_and_lost(work.report())


@pytest.mark.parametrize("sanitizer", ["address", "leak"])
def test_a_sanitized_program_runs_as_it_would_and_is_named(work, sanitizer):
    program = work.compile("endings.c", f"-fsanitize={sanitizer}")
    alone = work.run(program, status=None)
    recorded = work.record(program, status=alone.returncode)
    assert [line for line in alone.stderr.splitlines() if line.startswith("SUMMARY")] == \
        [line for line in recorded.stderr.splitlines() if line.startswith("SUMMARY")]
    assert "built with a sanitizer" in recorded.stderr and "no leaks" not in recorded.stderr


def test_an_allocator_in_the_executable_is_named_though_a_rare_call_gets_past_it(work):
    done = work.record(work.compile("own_allocator.c", "-DRARE_CALL"))
    assert "allocator is linked into the executable" in done.stderr


def test_exit_in_a_vfork_child_leaves_the_parent_its_scan(work, program):
    work.record(program, "vfork")
    assert_scanned_and_lost(work.report())


def test_recording_ends_only_at_a_sandbox_that_would_kill_for_it(work, program):
    work.record(program, "mild-sandbox")
    assert_scanned_and_lost(work.report())
    assert "seccomp" in work.record(program, "harsh-sandbox").stderr
    assert total(made_in(work.report(), "leak_first", "live")) == (1, 100)


def unshare(work, *flags):
    command = ["unshare", "--map-root-user", *flags]
    if work.run(*command, "true", status=None).returncode:
        pytest.skip("namespaces are not allowed here")
    return command


def test_processes_in_a_pid_namespace_are_scanned(work, program):
    work.record(*unshare(work, "--pid", "--fork"), "sh", "-c",
                f"kill $$; ({program} twice; true); ({program}); {program}; true")
    report = work.report()
    assert_scanned_and_lost(report, blocks=3)
    assert all(process["end"] != "signal" for process in report["processes"])


def test_a_child_forked_into_an_ipc_namespace_is_named(work, program):
    done = work.record(*unshare(work, "--ipc", "--fork"), program)
    assert "not recorded" in done.stderr and "no leaks" not in done.stderr


def become_job():
    os.setpgid(0, 0)
    signal.signal(signal.SIGTSTP, signal.SIG_DFL)


@pytest.mark.parametrize("resumed", ["job", "command"])
def test_record_stops_and_goes_on_with_a_command_that_stops_itself(work, resumed):
    with subprocess.Popen([LEAKTRAIL, "record", "-o", "run.trail", "sh", "-c", "echo $$; kill -TSTP $$; exit 5"],
                          cwd=work.path, env=work.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                          preexec_fn=become_job) as record:
        try:
            command = int(record.stdout.readline())
            deadline = time.monotonic() + 60
            while not (stop := os.waitid(os.P_PID, record.pid, os.WSTOPPED | os.WNOHANG)):
                assert time.monotonic() < deadline
                time.sleep(0.01)
            assert stop.si_status == signal.SIGTSTP
            os.kill(-record.pid if resumed == "job" else command, signal.SIGCONT)
            assert record.wait(60) == 5
        finally:
            if record.returncode is None:
                os.killpg(record.pid, signal.SIGKILL)
