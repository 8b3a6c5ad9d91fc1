"""The command line: help, usage errors, and output files."""
import pytest

from harness import LEAKTRAIL
from scripted import Trace, write


@pytest.mark.parametrize("command", ["record", "view", "report", "diff", "snapshot"])
def test_each_command_has_help_with_examples_that_fits_a_terminal(work, command):
    assert f"  {command} " in work.leaktrail("--help").stdout
    lines = work.leaktrail(command, "--help").stdout.splitlines()
    assert any(line.startswith(f"  leaktrail {command} ") for line in lines)
    assert max(map(len, lines)) <= 80


def test_version(work):
    assert work.leaktrail("--version").stdout.startswith("leaktrail 1.")


@pytest.mark.parametrize("line, cause", [
    ("", "no command"), ("recrod", "'recrod'"), ("report", "TRACE"), ("record", "COMMAND"), ("diff a", "OLD NEW"),
    ("report --bogus a", "'--bogus'"), ("report -x a", "'-x'"), ("report a --top", "needs a value"),
    ("report --top 0 a", "--top"), ("report --top 3x a", "'3x'"), ("report --format xml a", "'xml'"),
    ("report --show definite,lost a", "'lost'"), ("report --fail-on live a", "'live'"),
    ("report --by size a", "'size'"),
    ("report --error-exitcode 256 a", "'256'"), ("view --follow=1 a", "takes no value"), ("snapshot me", "'me'"),
    ("diff --format sarif a b", "'sarif'"), ("report missing.trail", "missing.trail"), ("report .", "no *.trail"),
    ("report /etc/passwd", "/etc/passwd"), ("report \033[2J", "\\x1b[2J")])
def test_a_mistake_gets_one_line_and_status_2(work, line, cause):
    done = work.leaktrail(*line.split(), status=2)
    assert done.stdout == "" and len(done.stderr.splitlines()) == 1 and cause in done.stderr


@pytest.mark.parametrize("options", ["--buffers=maybe", "--snapshot-every soon", "--snapshot-every 0",
                                     "--fail-on leaks", "--suppressions missing.supp", "--suppressions /etc/passwd"])
def test_record_checks_its_options_before_it_runs_anything(work, options):
    work.leaktrail("record", *options.split(), "touch", "ran", status=2)
    assert list(work.path.iterdir()) == []


def test_output_file_is_written_but_never_over_a_trace(work):
    trace = Trace()
    trace.make(8, "leak")
    write(work, trace)
    before = (work.path / "run.trail").read_bytes()
    assert work.leaktrail("report", "-o", "out.txt", "run.trail").stdout == ""
    assert "8 bytes in 1 block definitely lost" in (work.path / "out.txt").read_text()
    assert "overwrite" in work.leaktrail("report", "-o", "./run.trail", ".", status=2).stderr
    assert "No space left" in work.leaktrail("report", "-o", "/dev/full", "run.trail", status=2).stderr
    assert (work.path / "run.trail").read_bytes() == before


def test_output_spares_other_traces_and_the_suppressions_in_use(work):
    traces = Trace(), Trace("other.trail")
    for trace in traces:
        trace.make(8, "leak")
    write(work, *traces)
    (work.path / "known.supp").write_text("leak:leak\n")
    before = {path: path.read_bytes() for path in work.path.iterdir()}
    for line in ("report -o other.trail run.trail", "diff -o other.trail run.trail run.trail",
                 "report --suppressions known.supp --gen-suppressions -o ./known.supp run.trail",
                 "record --suppressions known.supp -o known.supp true"):
        assert "overwrite" in work.leaktrail(*line.split(), status=2).stderr
    assert {path: path.read_bytes() for path in work.path.iterdir()} == before


def test_closed_and_full_streams(work):
    trace = Trace()
    trace.process(no_verdict="killed by SIGKILL")
    trace.make(8, "leak")
    write(work, trace)
    work.run("sh", "-c", '"$0" report --format folded -o out.txt run.trail 2>&-', LEAKTRAIL)
    assert (work.path / "out.txt").read_text() == "main;leak;malloc 8\n"
    for line in "--help >/dev/full", "report run.trail >&-":
        assert "standard output" in work.run("sh", "-c", f'"$0" {line}', LEAKTRAIL, status=2).stderr
