"""Tab completes in real shells, with every option that --help lists."""
import re
import shutil

import pytest

from harness import BUILD, ROOT
from terminal import Terminal

SHELLS = {
    "bash": ("bash --noprofile --rcfile .start",
             f". /usr/share/bash-completion/bash_completion; . '{ROOT}/viewer/cli/complete.bash'; HISTFILE="),
    "zsh": ("zsh -d", "fpath=($PWD/.functions $fpath); autoload compinit; compinit -uD; bindkey -e"),
}

# What is typed, with | for Tab, and what the line becomes.
LINES = [
    ("reco|", "record"),
    ("help sn|", "help snapshot"),
    ("report --gen|", "report --gen-suppressions"),
    ("report --format sa|", "report --format sarif"),
    ("report --format=ma|", "report --format=massif"),
    ("diff --format sa|", "diff --format sa"),
    ("record --buffers st|", "record --buffers strict"),
    ("report --show=definite,ind|", "report --show=definite,indirect"),
    ("report --fail-on li|", "report --fail-on li"),
    ("report --at p|", "report --at peak"),
    ("report --at scan:|", "report --at scan:1"),
    ("report --suppressions=kn|", "report --suppressions=known.supp"),
    ("report --top 3 -o kn|", "report --top 3 -o known.supp"),
    ("view my|", r"view my\ run.trail"),
    ("record --buffers=on -o x.trail leaktra|", "record --buffers=on -o x.trail leaktrail"),
    ("record --buffers=on -- leaktrail vie|", "record --buffers=on -- leaktrail view"),
]


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(work, shell):
    command, start = SHELLS[shell]
    for name in (".start", ".zshrc"):
        (work.path / name).write_text(f"{start}; PS1='ready> '\n")
    for name in ("known.supp", "my run.trail", "my notes.txt"):
        (work.path / name).touch()
    for name in (".functions", ".bin"):
        (work.path / name).mkdir()
    shutil.copy(ROOT / "viewer/cli/complete.zsh", work.path / ".functions/_leaktrail")
    (work.path / ".bin/leaktrail").symlink_to(BUILD / "leaktrail")
    terminal = Terminal(work)
    try:
        path = f"{work.path}/.bin:/usr/bin:/bin"
        terminal.start(command, env={"HOME": work.path, "ZDOTDIR": work.path, "PATH": path})
        terminal.expect("^ready>")
        for typed, completed in LINES:
            terminal.pane("send-keys", "-l", "leaktrail " + typed.replace("|", "\t#"))
            terminal.expect(rf"^ready> leaktrail {re.escape(completed)}[ ,]?#$")
            terminal.press("C-u").expect("^ready>$")
    finally:
        terminal.close()


def test_completion_offers_what_help_lists(work):
    def offered(*words):
        return {line.split("\t")[0] for line in work.leaktrail("--complete", *words).stdout.splitlines()[1:]}

    commands = set(re.findall(r"^  (\w+)  ", work.leaktrail("--help").stdout, re.M))
    assert offered("") == commands > {"record"}
    for command in commands:
        options = re.findall(r"^  (?:-., )?(--[\w-]+)", work.leaktrail(command, "--help").stdout, re.M)
        assert offered(command, "-") == {"--help", *options}
