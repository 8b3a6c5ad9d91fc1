"""The verdict and the exit status of `record`, on real programs."""
import shlex

import pytest

from harness import LEAKTRAIL


@pytest.mark.parametrize("flags, status", [
    ([], 0), (["--error-exitcode", "7"], 7), (["--error-exitcode", "7", "--fail-on", "fd,errors"], 0),
    (["--error-exitcode", "7", "--suppressions", "known.supp"], 0)])
def test_record_fails_on_leaks_only_when_asked(work, flags, status):
    (work.path / "known.supp").write_text("leak:edited.c\n")
    verdict = work.record(work.compile("edited.c"), flags=flags, status=status).stderr
    assert ("no leaks found (39 suppressed)" if "known.supp" in flags else "9 blocks definitely lost") in verdict


@pytest.mark.parametrize("flags, status", [([], 0), (["--no-default-suppressions"], 7)])
def test_a_gate_on_reachable_blocks_spares_the_buffer_of_stdout(work, flags, status):
    (work.path / "hello.c").write_text('#include <stdio.h>\nint main(void) { puts("hello"); }\n')
    work.record(work.compile(work.path / "hello.c"), status=status,
                flags=["--error-exitcode", "7", "--fail-on", "reachable", *flags])


def test_a_passed_gate_leaves_the_commands_status_and_output_alone(work):
    done = work.record("sh", "-c", "echo out; exit 3", flags=["--error-exitcode", "7"], status=3)
    assert done.stdout == "out\n" and "no leaks found" in done.stderr


def test_a_killed_program_fails_the_gate_with_the_reason(work):
    done = work.record("sh", "-c", "kill -9 $$", flags=["--error-exitcode", "7"], status=7)
    assert "no verdict" in done.stderr and "no leaks" not in done.stderr


def test_the_printed_command_names_the_trace_for_a_shell(work):
    name = "-it's $here.trail"
    command = work.record("true", trace=name).stderr.splitlines()[-1].split("run: ")[1]
    assert shlex.split(command) == [str(LEAKTRAIL), "view", f"./{name}"]


def test_what_the_runtimes_keep_does_not_fail_the_strictest_gate(work):
    (work.path / "hello.cpp").write_text("#include <iostream>\n#include <thread>\n"
                                         'int main() { std::thread([] { std::cout << "hi\\n"; }).join(); }\n')
    work.record(work.compile(work.path / "hello.cpp"), flags=["--error-exitcode", "7", "--fail-on", "all"])
    work.leaktrail("report", "--error-exitcode", "7", "--fail-on", "all", "--no-default-suppressions", "run.trail",
                   status=7)
