"""The commands in the manual run, and the tutorial's print what it says."""
import re
import shutil

import pytest

from harness import BUILD, ROOT

TUTORIAL = ROOT / "man/leaktrail-tutorial.7"

# Gives the viewer a terminal, and tells it to quit.
WRAPPER = r"""#!/bin/bash
if [[ ! -t 0 && " $* " =~ \ (view|--tui)\  ]]; then
    printf q | TERM=xterm SHELL=$BASH script -qec "leaktrail ${*@Q}" /dev/null >/dev/null
else
    exec -a leaktrail "$0.real" "$@"
fi
"""

# pidof must find only the test's own server.
PRELUDE = r"""
pidof() { timeout 60 sh -c 'until [ -s server.pid ]; do sleep 0.02; done'; cat server.pid; }
flamegraph.pl() { perl /usr/share/perl5/Devel/NYTProf/flamegraph.pl "$@"; }
trap 'rm -f server.pid; wait' EXIT
set -o pipefail
exec 2>&1
"""


def displays(text):
    """The one-line and literal displays of some mdoc, as a reader sees them."""
    found = re.findall(r"^\.Dl (.*\n)|^\.Bd -literal.*\n((?:.*\n)*?)\.Ed", text, re.M)
    return [(line or block).replace(r"\&", "").replace(r"\-", "-").replace(r"\e", "\\") for line, block in found]


def examples(page):
    section = re.search(r"^\.Sh EXAMPLES\n(.*?)(?=^\.Sh |\Z)", page.read_text(), re.M | re.S)
    shown = displays(section.group(1)) if section else []
    return "".join(re.sub(r"(?m)^\w*\$ ", "", text) for text in shown if re.search(r"\bleaktrail ", text))


@pytest.fixture
def shell(work):
    """Runs a script with an installed copy on the path, and gives all that it printed."""
    prefix = work.path / "prefix"
    work.run("make", "-C", ROOT, "--assume-old=all", "install", f"BUILD={BUILD}", f"prefix={prefix}",
             env={"MAKEFLAGS": ""})
    program = prefix / "bin/leaktrail"
    shutil.copy(program, f"{program}.real")
    program.write_text(WRAPPER)
    env = {"PATH": f"{program.parent}:{work.env['PATH']}", "MAKEFLAGS": ""}

    def run(script):
        done = work.run("bash", "-c", PRELUDE + script, env=env, status=None)
        assert done.returncode == 0, done.stdout[-3000:]
        return done.stdout
    return run


def test_the_tutorial_prints_what_it_shows(shell):
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(displays(TUTORIAL.read_text())), re.M)
    script = "".join(f"{command}\nstatus=$?; echo \"@@ $status\"; (exit $status)\n" for command, _ in steps)
    results = re.findall(r"(.*?)@@ (\d+)\n", shell(script), re.S)
    assert len(results) == len(steps) > 20
    for (command, shown), (printed, status), (following, _) in zip(steps, results, steps[1:] + [("", "")]):
        assert status == "0" or following == "echo $?", f"{command}\n{printed}"
        assert re.fullmatch(".*".join(map(re.escape, re.split(r"^\.{3}\n|\.{3}", shown, flags=re.M))), printed, re.S), \
            f"{command}\n{printed}"


@pytest.mark.parametrize("page", [page for page in sorted((ROOT / "man").iterdir()) if examples(page)],
                         ids=lambda page: page.name)
def test_the_examples_run(work, shell, page):
    (work.path / "build").mkdir()
    shutil.copy(work.compile(ROOT / "samples/confload.c", output="app"), work.path / "build")
    work.compile("idle_server.c", output="server")
    (work.path / "Makefile").write_text("all test:\n")
    shell("""set -e
          leaktrail record -o run.trail ./app
          cp run.trail main.trail; cp run.trail branch.trail
          leaktrail record -o server.trail ./server &
          leaktrail snapshot "$(pidof server)"; leaktrail snapshot "$(pidof server)"
          """)
    shell(f"set -ex\n{examples(page)}")
