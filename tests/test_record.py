"""`record` leaves the command alone, and never lets a failure of its own look like a clean result."""
import contextlib
import os
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from harness import BUILD, LEAKTRAIL, WITHOUT_PTRACE, functions, made_in, total

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change user")


@pytest.fixture
def program(work):
    return work.compile("lifetimes.c")


@contextlib.contextmanager
def recording(work, *command):
    """Yields the running `record`, and the pids of the command and of the collector."""
    with subprocess.Popen([LEAKTRAIL, "record", "-o", "run.trail", "--", *command], cwd=work.path, env=work.env,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True) as record:
        try:
            yield record, *map(int, record.stdout.readline().split())
        finally:
            (work.path / "go").touch()


def lost(report, function):
    return total(made_in(report, function, "definite"))


def whole_report(work):
    deadline = time.monotonic() + 60
    while not (report := work.report())["complete"]:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return report


def one_line(done):
    assert done.stdout == "" and done.stderr.count("\n") == 1, done.stderr
    return done.stderr


def test_input_output_and_status_pass_through(work):
    done = work.record("sh", "-c", "cat; echo trouble >&2; exit 7", input="text", status=7)
    assert done.stdout == "text"
    assert done.stderr.startswith("trouble\n")


def test_the_command_inherits_the_same_descriptors_signals_and_limits(work):
    def prepare():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 300))
        os.close(0)
    for command in (["ls", "/proc/self/fd"], ["grep", "-hE", "SigBlk|SigIgn|open files", "/proc/self/status",
                                              "/proc/self/limits"]):
        assert work.record(*command, preexec_fn=prepare).stdout == work.run(*command, preexec_fn=prepare).stdout


def test_python_still_gets_its_keyboard_interrupt(work):
    script = "import os, time\ntry: os.kill(os.getpid(), 2); time.sleep(5)\nexcept KeyboardInterrupt: print('caught')"
    done = work.record("/usr/bin/python3", "-c", script,
                       preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    assert done.stdout == "caught\n"


def test_a_users_own_preload_is_kept(work, program):
    (work.path / "greet.c").write_text('#include <stdio.h>\n__attribute__((constructor)) void f(void) { puts("hi"); }')
    library = work.compile(work.path / "greet.c", "-shared", "-fPIC", output="greet.so")
    assert work.record("env", f"LD_PRELOAD={library}", program).stdout == "hi\n"
    assert lost(work.report(), "leak_last") == (1, 200)


def test_a_missing_command_leaves_an_old_trace_alone(work):
    (work.path / "run.trail").write_text("precious")
    assert "no-such-command: command not found" in one_line(work.record("no-such-command", status=127))
    (work.path / "script").write_text("#!/no/such/shell\n")
    assert "Permission denied" in one_line(work.record("./script", status=126))
    (work.path / "script").chmod(0o755)
    assert "interpreter" in one_line(work.record("./script", status=127))
    assert (work.path / "run.trail").read_text() == "precious"


def test_an_unwritable_output_stops_the_command_from_running(work, program):
    assert "missing/run.trail" in one_line(work.record("touch", "ran", trace="missing/run.trail", status=2))
    assert "No such file" in one_line(work.record("touch", "ran", trace="missing/", status=2))
    assert not (work.path / "ran").exists()
    assert "cannot write" in one_line(work.record(program, trace=program, status=2))


def test_a_static_program_is_refused_and_a_static_child_is_named(work):
    static = work.compile("lifetimes.c", "-static")
    assert "statically linked" in one_line(work.record(static, status=2))
    assert not (work.path / "run.trail").exists()
    for script in (f"exec {static}", f"{static}; true", f"({static}); true"):
        done = work.record("sh", "-c", script, flags=["--error-exitcode", "9", "--fail-on", "errors"], status=9)
        assert "statically linked" in done.stderr and "no leaks" not in done.stderr.lower()


@needs_root
def test_a_setuid_program_is_refused(work, program):
    os.chown(program, 65534, 65534)
    program.chmod(0o4755)
    if os.statvfs(program).f_flag & os.ST_NOSUID:
        pytest.skip("the file system ignores setuid")
    assert "setuid" in one_line(work.record(program, status=2))


def test_an_allocator_in_the_executable_is_named(work):
    done = work.record(work.compile("own_allocator.c"), flags=["--error-exitcode", "9"], status=9)
    assert "allocator is linked into the executable" in done.stderr


def test_output_names_expand_and_ranks_never_share_one(work):
    work.record("true", trace="a-%r-%h.trail", env={"PMI_RANK": "3"})
    work.record("true", trace="b.trail", env={"OMPI_COMM_WORLD_RANK": "5"})
    work.leaktrail("record", "true")
    work.leaktrail("record", "true")
    names = sorted(path.name for path in work.path.glob("*.trail"))
    assert names[:2] == [f"a-3-{os.uname().nodename}.trail", "b.5.trail"]
    assert len(names) == 4 and all(name.startswith("true.") for name in names[2:])


def test_a_trace_being_written_is_not_overwritten(work, program):
    with recording(work, program, "waits"):
        assert "another recording" in one_line(work.record("true", status=2))
    assert lost(work.report(), "leak_last") == (1, 200)


def test_it_works_from_a_path_with_a_space_and_a_colon(work, program):
    folder = work.path / "my tools:1"
    folder.mkdir()
    for name in ("leaktrail", "libleaktrail.so"):
        shutil.copy(BUILD / name, folder)
    work.run(folder / "leaktrail", "record", "-o", "run.trail", "sh", "-c", f"{program}; true")
    assert lost(work.report(), "leak_last") == (1, 200)


@pytest.mark.parametrize("number, to_group", [(signal.SIGINT, True), (signal.SIGTERM, False), (signal.SIGTERM, True)])
def test_a_signal_ends_the_command_and_gives_a_whole_trace(work, program, number, to_group):
    with recording(work, "env", "--default-signal", program, "waits") as (record, _, _):
        (os.killpg if to_group else os.kill)(record.pid, number)
        assert record.wait(60) == 128 + number
    report = work.report()
    assert report["complete"] and report["processes"][-1]["end"] == "signal"
    assert lost(report, "leak_first") == (1, 100)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_the_command_gets_a_signal_once(work, program, send):
    with recording(work, program, "counts-signals") as (record, _, _):
        send(record.pid, signal.SIGUSR1)
        assert record.stdout.readline() == "1\n"


def test_the_trace_is_whole_when_a_launcher_kills_the_process_group(work, program):
    with recording(work, program, "waits") as (record, _, _):
        os.killpg(record.pid, signal.SIGKILL)
    assert total(made_in(whole_report(work), "leak_first", "live")) == (1, 100)


def test_a_crash_keeps_its_core_dump(work, program):
    script = f"import os; pid = os.spawnl(os.P_NOWAIT, '{program}', 'p', 'crashes'); print(os.waitpid(pid, 0)[1])"
    command = ["sh", "-c", f'ulimit -c $(ulimit -Hc); /usr/bin/python3 -c "{script}"']
    assert work.record(*command).stdout == work.run(*command).stdout
    assert lost(work.report(), "leak_first") == (1, 100)


def test_record_returns_with_its_command_and_a_daemon_stays_recorded(work, program):
    done = work.record(program, "daemon")
    (work.path / "go").touch()
    assert "still" in done.stderr and "no leaks" not in done.stderr.lower()
    report = whole_report(work)
    assert (lost(report, "leak_first"), lost(report, "leak_last")) == ((1, 100), (1, 200))


@needs_root
def test_a_daemon_that_changes_user_stays_recorded(work, program):
    with tempfile.TemporaryDirectory(dir="/tmp") as public:
        os.chmod(public, 0o755)
        for file in (BUILD / "leaktrail", BUILD / "libleaktrail.so", program):
            shutil.copy(file, public)
        work.run(Path(public, "leaktrail"), "record", "-o", "run.trail", Path(public, program.name), "changes-user")
    assert total(made_in(work.report(), "leak_last")) == (2, 400)


def test_a_child_of_a_raw_fork_gets_no_verdict(work, program):
    done = work.record(program, "raw-fork")
    assert "raw system call" in done.stderr
    assert sorted(entry["state"] for entry in made_in(work.report(), "leak_last")) == ["definite", "live"]


def test_a_heap_that_the_probe_cannot_see_is_named_and_the_rest_is_judged(work, program):
    assert "recorded only in part" in work.record(program, "new-namespace").stderr
    assert lost(work.report(), "leak_last") == (1, 200)
    work.leaktrail("report", "--error-exitcode", "9", "--fail-on", "errors", "run.trail", status=9)


def test_hundreds_of_short_processes_under_make(work, program):
    (work.path / "Makefile").write_text(f"all: $(shell seq -f t%g 300)\nt%:\n\t@{program} && true\n")
    work.record("make", "-j8", env={"MAKEFLAGS": ""})
    report = work.report()
    assert lost(report, "leak_last") == (300, 60000)
    assert all(process["scanned"] or process["end"] == "exec" for process in report["processes"])


def test_a_shell_scripts_report_is_short(work):
    work.record("bash", "-c", "for i in $(seq 100); do x=$(echo $i | cat); (true); done")
    assert len(work.report()["processes"]) > 400
    assert len(work.leaktrail("report", "run.trail").stdout.splitlines()) < 60


def test_a_killed_collector_leaves_the_program_running(work, program):
    with recording(work, program, "waits") as (record, _, collector):
        while not made_in(work.report(), "leak_first"):
            time.sleep(0.05)
        os.kill(collector, signal.SIGKILL)
        (work.path / "go").touch()
        assert record.wait(60) == 2
        assert "collector was killed" in record.stderr.read()
    report = work.report()
    assert not report["complete"] and total(made_in(report, "leak_first", "live")) == (1, 100)


def test_a_full_disk_leaves_the_program_running(work, program):
    done = work.record("sh", "-c", f"{program} churns && echo finished", status=2,
                       preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)))
    assert done.stdout == "finished\n" and "cannot write the trace" in done.stderr
    report = work.report()
    assert not report["complete"] and report["totals"]["allocations"] > 1000
    assert "No space left" in work.record(program, trace="/dev/full", status=2).stderr


def test_a_sandbox_without_ptrace_gives_live_objects_and_the_reason(work, program):
    done = work.run(program, "sandbox", LEAKTRAIL, "record", "-o", "run.trail", "--error-exitcode", "9", program,
                    status=9, env=WITHOUT_PTRACE)
    assert "refused" in done.stderr and "no leaks" not in done.stderr.lower()
    report = work.report()
    assert not report["processes"][0]["scanned"] and total(made_in(report, "leak_last", "live")) == (1, 200)


def test_under_strace_one_thread_is_scanned_and_several_are_explained(work, program):
    strace = ["strace", "-f", "-o", "/dev/null", LEAKTRAIL, "record", "-o", "run.trail", program]
    work.run(*strace, env=WITHOUT_PTRACE)
    assert lost(work.report(), "leak_last") == (1, 200)
    assert "tracer" in work.run(*strace, "threaded", env=WITHOUT_PTRACE).stderr
    assert total(made_in(work.report(), "leak_last", "live")) == (1, 200)


def test_the_collector_survives_a_program_that_scribbles_on_its_ring(work):
    scribbler = work.compile("scribbler.c")
    for seed in range(20):
        work.record(scribbler, seed)
        assert work.report()["complete"]


def test_a_deleted_program_keeps_its_names(work, program):
    work.record("sh", "-c", f"{program}; rm {program}")
    frame = made_in(work.report(), "leak_last")[0]["stack"][1]
    assert frame["function"] == "leak_last" and frame["file"].endswith("lifetimes.c")


def test_the_real_leak_in_ucx_info_is_found(work):
    work.record("ucx_info", "-u", "t", "-e", env={"UCX_TLS": "self,sm"})
    leaks = [entry for entry in work.report()["objects"] if entry["state"] in ("definite", "leaked")]
    assert ["ucp_worker_query" in functions(entry) for entry in leaks] == [True]
