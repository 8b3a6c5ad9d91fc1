"""The viewer on all kinds of terminals, with all kinds of names and source files, and on every way out."""
import os
import pty
import random
import re
import shlex
import signal
import subprocess
import time
import unicodedata

import pytest

from harness import LEAKTRAIL, SANITIZED
from scripted import Trace, write
from terminal import PATIENCE
from shop import calls

pytest_plugins = ["viewer_fixtures"]

VIEW = f"{shlex.quote(str(LEAKTRAIL))} view run.trail"
EVERY_PAGE = [("1", "Types"), ("Enter", "session"), ("Enter", "session_new"), ("Enter", "#6"), ("2", "Stacks"),
              ("F", "Stacks"), ("F 3", "Time"), ("4", "Handles"), ("5", "Checks"), ("Enter", "modified"),
              ("r", "Processes"), ("i", "run"), ("?", "Help")]


def write_one(work, name="struct thing", stack="make:5 < serve:9", source="shop.c"):
    """A trace in which everything that has a name has this one."""
    trace = Trace()
    trace.process(name)
    trace.make(64, *calls(stack, source), type=name, state="reachable", via=name)
    trace.handle(name, "open", "make", kind="fd", label=name)
    trace.say("mark", name)
    write(work, trace)


def visit_every_page(terminal, *options):
    for keys, title in EVERY_PAGE:
        terminal.press(keys).expect(rf"> [^>]*{title}(  .*)?\n.*q quit")
        yield terminal.screen(*options)


def test_the_c_locale_gets_only_ascii(terminal, shop):
    terminal.leaktrail("view", shop, size=(80, 24), env={"LC_ALL": "C"})
    terminal.expect(r"0 -+M.*S-+P-+!-+S-+\^ 10\.0 s", r"_.*=# +struct entry", "vLOST")
    assert all(screen.isascii() for screen in visit_every_page(terminal))


@pytest.mark.parametrize("env, coloured", [({}, True), ({"TERM": "screen"}, True), ({"NO_COLOR": "1"}, False),
                                           ({"TERM": "vt100"}, False)])
def test_colour_is_used_only_where_wanted_and_the_background_stays_the_users(terminal, shop, env, coloured):
    terminal.leaktrail("view", shop, size=(200, 60), env=env)
    terminal.expect(r"^> 10\.0 KiB", "held by g_cache")
    screen = terminal.screen("-e")
    assert bool(re.search(r"\x1b\[([0-9;]*;)?[34][0-8][;m]", screen)) == coloured
    row = next(line for line in screen.splitlines() if "held by g_cache" in line)
    assert not re.search(r"\x1b\[4[0-8]", row)


def test_resizing_keeps_the_selection_down_to_nothing_and_back(viewer):
    viewer.press("Enter Enter G").expect("row 80/80")
    for size, expected in [((200, 60), r"^> +512 B .*#\d+.*\n(.*\n){15,}.*row 80/80"), ((40, 12), r"^> +512 B"),
                           ((20, 5), r"\A.*\n.*\n.*\n> +512 B"), ((10, 3), "Too small"), ((1, 1), r"\A.?$"),
                           ((80, 24), r"^> +512 B(.*\n)*.*row 80/80")]:
        viewer.resize(*size)
        viewer.expect(expected)


@pytest.mark.parametrize("seed, size", enumerate([(80, 24), (200, 60), (45, 11), (20, 5)]))
def test_no_run_of_keys_ends_the_viewer(terminal, shop, seed, size):
    keys = ("Up Down Left Right NPage PPage g G Enter Enter Enter BSpace Tab 1 2 3 4 5 6 a b r n N v s + - t F L "
            ", . < > { } 0 p $ Space [ ] z Z i ? C-l").split()
    dice = random.Random(seed)
    terminal.leaktrail("view", shop, size=size)
    terminal.press("/").type("e")
    for _ in range(40):
        terminal.press(" ".join(dice.choices(keys, k=8)))
    terminal.press("q").expect("status 0")


@pytest.mark.skipif(SANITIZED, reason="a sanitized viewer checks itself")
def test_the_viewer_does_not_leak(terminal, shop, work):
    terminal.leaktrail("record", "-o", "viewer.trail", LEAKTRAIL, "view", shop)
    list(visit_every_page(terminal))
    terminal.press("1 v v p 2 v 3 j j Enter Enter q").expect("status 0")
    ours = [entry for entry in work.report(trace="viewer.trail")["objects"]
            if not any(re.match("lib(tinfo|ncurses)", frame["module"] or "") for frame in entry["stack"])]
    assert {entry["state"] for entry in ours} <= {"reachable"}


def test_names_from_a_trace_stay_text(terminal, work):
    evil = "a\x1b]2;pwned\x07\x1b[2J\udcff\x9b\u202e%s%n"
    write_one(work, evil, f"{evil}:5")
    shown = re.escape(r"a\x1b]2;pwned\x07\x1b[2J\xff")
    terminal.leaktrail("view", "run.trail", size=(200, 40))
    for keys, page in [("1", "Types"), ("Enter Enter Enter", "#1"), ("2", "Stacks"), ("F", "FLAME"), ("3", "MOMENT"),
                       ("4", "KIND")]:
        assert "\u202e" not in terminal.press(keys).expect(page, shown, r"%s%n")
    assert terminal.ask("pane_title") != "pwned"


@pytest.mark.parametrize("columns", [79, 80])
def test_wide_characters_keep_the_columns_straight(terminal, work, columns):
    write_one(work, "struct " + "会话" * 40, f"{'创建' * 40}:5 < e\u0301te\u0301:7")
    terminal.leaktrail("view", "run.trail", size=(columns, 24))
    screen = terminal.expect("▇ +struct (会话)+会?…", "e\u0301te\u0301", r"q quit\n\Z")

    def width(text):
        return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) == "W") for c in text)
    assert len({width(line[:line.index("│")]) for line in screen.splitlines() if "│" in line}) == 1
    terminal.press("/").type("创建").press("2 n").expect(r"^>.*创建")


def test_long_cpp_names_lose_their_arguments_before_their_name(terminal, work):
    string = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
    function = f"shop::Index<{string}, std::vector<{string} > >::operator<<({string} const&)"
    write_one(work, f"std::_Rb_tree_node<std::pair<{string} const, int> >", f"{function}:5")
    terminal.leaktrail("view", "run.trail", size=(120, 30))
    terminal.expect(re.escape(" _Rb_tree_node<pair<basic_string<…> const, int> >"),
                    re.escape("* shop::Index<…>::operator<<(…)"))


@pytest.mark.parametrize("function, shown", [
    ("company::product::storage::Compactor::merge_sorted_levels(int, char const*) const", "merge_sorted_levels"),
    ("company::product::storage::Compactor::operator()(int) const", "operator()"),
    ("(anonymous namespace)::Reader::read_one_block_of_the_index_file(long)", "read_one_block_"),
])
def test_a_name_loses_its_scopes_before_its_own_beginning(terminal, work, function, shown):
    write_one(work, stack=f"{function}:5")
    terminal.leaktrail("view", "run.trail", size=(80, 24))
    terminal.expect(rf"^\* (\w+::)*{re.escape(shown)}\S* +shop\.c:5 ")


def test_a_line_number_is_never_cut_short(terminal, work):
    write_one(work, stack="a_function_with_a_fairly_long_name:12345")
    terminal.leaktrail("view", "run.trail")
    terminal.press("Enter")
    for columns in range(60, 84, 2):
        terminal.resize(columns, 24)
        assert not re.search(r"shop\.c:\d*…", terminal.expect("STACK", f"^─.{{{columns - 2}}}─$"))


@pytest.mark.parametrize("prepare, expected", [
    (lambda path: None, "odd.c is missing"),
    (os.mkfifo, "odd.c is not a regular file"),
    (os.mkdir, "odd.c is not a regular file"),
    (lambda path: path.touch() or os.truncate(path, 1 << 36), "odd.c is larger than 16 MiB"),
    (lambda path: path.write_bytes(b"\xef\xbb\xbffirst\r\n\r\n\r\n\r\n\tfifth\x1b[2J\r\n"),
     r" 1 first$(.*\n)*.*>5     fifth\\x1b\[2J$"),
    (lambda path: path.write_bytes(b"x" * (8 << 20)), " 1 xxxx+…"),
])
def test_a_source_path_may_name_anything(terminal, work, prepare, expected):
    prepare(work.path / "odd.c")
    write_one(work, source="odd.c")
    terminal.leaktrail("view", "run.trail")
    terminal.expect(expected)


def test_the_editor_gets_the_path_as_one_harmless_argument(terminal, work):
    name = "-x $(touch pwned) `touch pwned`;'\x1b.c"
    (work.path / name).write_text("line\n" * 10)
    (work.path / "edit").write_text('printf "%s\\n" "$@" >arguments; echo editing; read answer')
    write_one(work, source=name)
    terminal.leaktrail("view", "run.trail", env={"EDITOR": "sh edit --wait"})
    terminal.press("Tab j e").expect("editing")
    terminal.press("Enter").expect("q quit", r"\* serve")
    assert (work.path / "arguments").read_text() == f"--wait\n+9\n./{name}\n"
    assert not (work.path / "pwned").exists()
    terminal.leaktrail("view", "run.trail", env={"VISUAL": "no-such-editor"})
    terminal.press("e").expect("Cannot run the editor 'no-such-editor'")


@pytest.fixture
def slow_viewer(terminal, shop, work):
    """To it, all work is long work. What it draws after its first screen goes to the file `output` too."""
    clock = work.compile("viewer_slow_clock.c", "-shared", "-fPIC")
    terminal.start(f"LD_PRELOAD={clock} {VIEW} 2>errors")
    terminal.expect("q quit")
    terminal.pane("pipe-pane", "-O", f"cat >{work.path}/output")
    return terminal


def output_of(slow_viewer):
    slow_viewer.press("q").expect("status 0")
    path, deadline = slow_viewer.work.path / "output", time.monotonic() + PATIENCE
    while not (path.exists() and b"status 0" in path.read_bytes()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return path.read_bytes()


def test_long_work_can_be_cancelled_with_the_keys_that_wait_for_it(slow_viewer):
    slow_viewer.press("p j Escape").expect("Cancelled", "at: end", "row 1/5")
    assert b"Esc cancels" in output_of(slow_viewer)


def test_cancelling_a_tab_returns_to_the_one_before(slow_viewer):
    slow_viewer.press("2 p").expect(r"\[2 Stacks\].*at: peak", "q quit")
    slow_viewer.press("1 j Escape").expect("Cancelled", r"\[2 Stacks\].*at: peak")


def test_text_typed_ahead_for_a_prompt_does_not_quit(slow_viewer):
    slow_viewer.press("2 / q BSpace r e a d _ r e q").expect("Search: read_req", "^>.*read_request")


def test_a_page_that_takes_long_is_announced_at_once(slow_viewer):
    slow_viewer.press("Enter").expect("Types > struct session", "q quit")
    output = output_of(slow_viewer)
    assert output.index(b"> struct session") < output.index(b"Esc cancels") < output.index(b"STACK")


def test_a_page_is_not_loaded_for_keys_that_leave_it(slow_viewer):
    slow_viewer.press("2 4 Enter BSpace 3").expect(r"\[3 Time\]", "q quit")
    assert b"Stacks]" not in output_of(slow_viewer)


@pytest.mark.parametrize("way, status", [("q", 0), ("C-c", 130), (signal.SIGTERM, 143), (signal.SIGHUP, 129),
                                         (signal.SIGABRT, 134)])
def test_the_terminal_is_restored_on_every_exit(terminal, shop, work, way, status):
    terminal.start(f"trap : INT; ulimit -c 0; stty -g >before; sh -c 'echo $$ >pid; exec \"$@\"' sh {VIEW}; "
                   "code=$?; stty -g >after; (exit $code)")
    terminal.expect("q quit")
    assert terminal.ask("alternate_on") == "1"
    if isinstance(way, str):
        terminal.press(way)
    else:
        os.kill(int((work.path / "pid").read_text()), way)
    terminal.expect(f"status {status}$", without="Types")
    assert [terminal.ask(name) for name in ("alternate_on", "cursor_flag", "keypad_cursor_flag")] == ["0", "1", "0"]
    assert (work.path / "after").read_text() == (work.path / "before").read_text()


def test_ctrl_z_gives_the_terminal_back_and_fg_takes_it_again(terminal, shop):
    terminal.start("PS1=ready: HISTFILE= bash --norc -i")
    terminal.expect("ready:")
    terminal.type(VIEW).expect("q quit")
    terminal.press("j").expect("row 2/5")
    terminal.press("C-z").expect("Stopped", without="Types")
    assert [terminal.ask("alternate_on"), terminal.ask("cursor_flag")] == ["0", "1"]
    terminal.type("fg").expect("row 2/5")
    terminal.press("Down").expect("row 3/5")
    terminal.press("C-z").expect("Stopped", without="Types")
    terminal.type("p=$(jobs -p); kill %1; while kill -0 $p 2>&-; do sleep 0.05; done; echo gone$?").expect("gone0")


def test_keys_that_the_terminal_spells_its_own_way_do_no_harm(viewer):
    viewer.pane("send-keys", "-l", "\x1b[F")
    viewer.expect("row 5/5")
    viewer.pane("send-keys", "-l", "\x1b[1;5Ak")
    viewer.expect(r"\[1 Types\]", "row 4/5", without="born:")
    viewer.pane("send-keys", "-l", "\x1b[A\x1bOA")
    viewer.expect("row 2/5", without="born:")


def test_ctrl_l_repairs_the_screen(viewer):
    with open(viewer.ask("pane_tty"), "w") as tty:
        tty.write("\x1b[2Jnoise")
    viewer.expect("noise", without="Types")
    viewer.press("C-l").expect("struct entry", without="noise")


@pytest.mark.parametrize("keys", [b"", b"/"])
def test_the_viewer_ends_when_its_terminal_hangs_up_without_a_signal(work, shop, keys):
    ours, theirs = pty.openpty()
    child = subprocess.Popen([LEAKTRAIL, "view", shop], cwd=work.path, stdin=theirs, stdout=theirs,
                             env={**work.env, "TERM": "xterm"}, start_new_session=True)
    os.close(theirs)
    try:
        output = b""
        while b"quit" not in output:
            output += os.read(ours, 65536)
        os.write(ours, keys)
        while keys and b"Search" not in output:
            output += os.read(ours, 65536)
        os.close(ours)
        assert child.wait(60) == 0
    finally:
        child.kill()


def test_without_a_usable_terminal_it_points_to_report(terminal, work, shop):
    done = work.leaktrail("view", shop, status=2)
    assert "leaktrail report" in done.stderr and done.stderr.count("\n") == 1 and not done.stdout
    for name in ("dumb", "no-such-terminal"):
        terminal.start(VIEW, env={"TERM": name}, size=(160, 10))
        terminal.expect(f"terminal of type '{name}'.*leaktrail report", "status 2")
