"""Every view and key of the viewer, in a real terminal. The figures follow from shop_trace."""
import json
import re
import subprocess

from harness import LEAKTRAIL, ROOT
from scripted import Trace, write
from shop import shop_trace

pytest_plugins = ["viewer_fixtures"]


def order(*texts):
    """A pattern for texts on successive lines."""
    return r".*\n.*".join(texts)


def test_the_first_screen_gives_the_verdict_and_begins_with_what_is_lost(terminal, shop):
    terminal.leaktrail("view", shop)
    terminal.expect(r"run\.trail +\./shop +exit 0 +10\.0 s .* 269 events",
                    r"lost 10\.0 KiB +indirect 640 B +possible 0 B +reachable 48\.3 KiB +handles 2 +check errors 1",
                    r"\[1 Types\].*show: live +at: end", r"0 ─+◆warm─+S─+P─+!─+S─+▲ 10\.0 s",
                    order("▼LOST", r"10\.0 KiB +10 +10\.0 KiB .*struct session", r"656 B +11 +640 B .*2 stacks",
                          r"40\.0 KiB +80 +- +4\.0 KiB/s +▁.*▇ +struct entry",
                          r"8\.0 KiB +1 +- +- +▇+ +struct table +held by g_cache", r"300 B +1 .*300 B from compress"),
                    r"\* session_new +shop\.c:20", "definitely lost; drags along 640 B in 10 blocks")
    terminal.press("j j").expect(r"\* cache_put +shop\.c:12", r">12 +statement_12\(\);", r"growing 4\.0 KiB/s",
                                 r"held by g_cache > struct table > \.buckets\[\]")


def test_without_a_lost_block_it_opens_on_what_else_is_wrong(terminal, work):
    handles, checks = Trace("handles.trail"), Trace("checks.trail")
    for trace in (handles, checks):
        trace.handle("MPI_Comm", "MPI_Comm_dup", "join")
    checks.check("double-free", "free", "twice")
    write(work, handles, checks)
    assert "[4 Handles]" in terminal.leaktrail("view", "handles.trail")
    assert "[5 Checks]" in terminal.leaktrail("view", "checks.trail")


def test_keys_move_the_selection(viewer):
    for keys, row in [("j", 2), ("Down", 3), ("k", 2), ("Up", 1), ("G", 5), ("g", 1), ("End", 5), ("Home", 1)]:
        viewer.press(keys).expect(rf"row {row}/5")
    viewer.press("Enter Enter").expect(r"row 1/80")
    rows = int(re.search(r"row (\d+)/", viewer.press("NPage").expect(r"row \d+/80", without="row 1/"))[1]) - 1
    assert rows > 5
    for keys, row in [("NPage", 1 + 2 * rows), ("PPage", 1 + rows), ("PPage", 1)]:
        viewer.press(keys).expect(rf"row {row}/80")


def test_enter_drills_down_to_one_object_and_escape_comes_back(viewer):
    viewer.press("j j j Enter").expect(r"Types > char\[\] ",
                                       order(r"> +640 B +10 .*session_new shop\.c:21 ← login", r"16 B +1 .*read_req"))
    viewer.press("Enter").expect(r"char\[\] > session_new", r"> +64 B +- +9\.94 s +indirectly lost +#7 +via \.user",
                                 r"row 1/10")
    viewer.press("Enter").expect(r"Object +char\[\] #7, 64 bytes", r"State +indirectly lost", r"its life \*━+>",
                                 r"Born +at 62\.5 ms in shop \(pid 101\), thread 1 main",
                                 r"Path +struct session > \.user", r"Held by +struct session #6, 1\.0 KiB")
    viewer.press("G").expect(r"struct session #6 was made at", r">20 +statement_20")
    viewer.press("Enter").expect(r"#7 > #6", r"State +definitely lost", r"Holds +64 B in 1 block",
                                 r"\.user > char\[\] #7")
    viewer.press("Escape BSpace Escape").expect(r"Types > char\[\] +\d")
    viewer.press("Escape").expect(r"All > Types +\d.*row 4/5")


def test_an_object_shows_its_death_and_leads_to_its_birth(viewer):
    viewer.press("p Enter Enter Enter").expect(r"struct upload #\d+, 1,048,576 bytes", r"State +freed later",
                                               r"Born +at 4\.44 s", r"Freed +at 5\.56 s .* aged 1\.12 s",
                                               r"its life +\*━+x")
    viewer.press("G").expect(r"freed at", r"\* upload_end +shop\.c:36", r">36 +statement_36")
    viewer.press("Enter").expect(r"State +gone at this moment", r"at: event \d+ \(5\.56 s\)")
    viewer.press("k Enter").expect(r"State +freed later", r"at: event \d+ \(4\.44 s\)")
    viewer.press("{").expect(r"State +not yet born")


def test_objects_sort_by_size_holdings_and_age(terminal, work):
    trace = Trace()
    for size in (10, 30, 20):
        node = trace.make(size, "grow", type="struct node", state="reachable")
        trace.at(size / 100)
    trace.make(5, "name", state="reachable", holder=node)
    write(work, trace)
    terminal.leaktrail("view", "run.trail")
    terminal.press("Enter Enter").expect("▼AGE", order("#1", "#2", "#3"))
    terminal.press("s").expect("▼SIZE", order("#2", "#3", "#1"))
    terminal.press("s").expect("▼HOLDS", order("5 B .*#3", "#1", "#2"))
    terminal.press("/").type("#2").expect(r"^> +30 B")


def test_show_cycles_through_lost_structures_and_all_allocations(viewer):
    head, held = r"10\.0 KiB +10 .*struct session +drags along 640 B", r"640 B +10 .*char\[\] +from shop\.c:21"
    viewer.press("v").expect(r"show: lost", order(head, held), r"10\.6 KiB of 58\.9 KiB shown", without="struct entry")
    viewer.press("-").expect(r"▸ struct session", without=held)
    viewer.press("+").expect(r"▾ struct session", held)
    viewer.press("v").expect(r"show: all", r"1\.0 MiB +1 .*struct upload", r"8\.5 KiB +91 .*char\[\]")
    viewer.press("/").type("char").press("Enter Enter").expect(r"100 B .* freed +#5", r"row 1/81")
    viewer.press("G").expect(r"^> +16 B .* live ")
    viewer.press("v 1").expect(r"show: live", "struct entry", without="struct upload")


def test_sorting_by_growth_puts_the_reachable_leak_before_larger_steady_blocks(terminal, shop):
    terminal.leaktrail("view", shop)
    terminal.press("p").expect("▼BYTES", r"> +1\.0 MiB .*struct upload")
    for column, rows in [("GROWTH", ["entry", "session", "char", "- .*upload"]), ("BYTES", ["upload", "entry"]),
                         ("LOST", ["session", "char"]), ("BLOCKS", [" 45 .*entry"]),
                         ("TYPE", ["300 B from", "char", "entry", "session", "table"])]:
        terminal.press("s").expect(order(f"▼{column}", *rows))


def test_only_growth_that_goes_on_is_steady(terminal, work):
    """The program works for 12 s and then idles for as long."""
    trace, waves = Trace(), []
    trace.process(ended=24 * 10 ** 6)
    for tick in range(120):
        trace.at(tick / 10 + 0.05)
        for name, size in [("leak", 10), ("warm", 1000 * (tick < 50)), ("step", 100000 * (tick == 90))]:
            trace.make(size, name, type=name, state="reachable")
        if tick % 40 < 22:
            waves.append(trace.make(5000, "wave", type="wave", state="reachable"))
        else:
            trace.free(waves.pop())
    write(work, trace)
    terminal.leaktrail("view", "run.trail")
    others = [rf"- +- +\S+ +{name}" for name in ("step", "wave", "warm")]
    terminal.press("s").expect(order(r"^> .* 100 B/s .* leak", *others))


def test_the_tree_folds_turns_and_opens(viewer):
    viewer.press("2").expect(r"\[2 Stacks\]", "CALLEES",
                             order(r"58\.9 KiB +103 .*▾ main", r"50\.6 KiB +101 .*▾ serve",
                                   r"40\.0 KiB +80 .* cache_put", r"10\.6 KiB +20 +10\.6 KiB .*▾ login",
                                   "session_new", "read_request", "cache_create"))
    viewer.press("j h").expect(order("▸ serve", "cache_create"))
    viewer.press("Left").expect(r"^>.*main")
    viewer.press("Right l").expect(order("^>.*▾ serve", "cache_put"))
    viewer.press("j j Enter").expect(r"Stacks > login .*row 1/2", order(r"shop\.c:20", r"shop\.c:21"))
    viewer.press("t t Enter").expect(r"login > session_new .*row 1/2")
    viewer.press("Escape Escape t").expect("CALLERS", order("▸ cache_put", "20 .*▸ session_new", "▸ cache_create"))
    viewer.press("j =").expect(order("▾ session_new", "▸ login"))
    viewer.press("/").type("worker").expect(r"▾ compress.*\n>.* worker")
    viewer.press("L").expect("STACK", r"row 1/6", r"40\.0 KiB +80 .*cache_put shop\.c:12  struct entry ← ser")
    viewer.press("L").expect("CALLERS")


def test_the_flame_graph_is_to_scale_and_can_be_walked_and_zoomed(viewer):
    screen = viewer.press("F").expect(r"^>all +58\.9 KiB", r"^▏cache_put +40\.0 KiB +▏login")
    line = next(line for line in screen.splitlines() if line.startswith("▏cache_put"))
    assert line.index("▏login") == round(100 * 40960 / 60348)
    viewer.press("Down Down Down Right").expect(r">login", r"10\.6 KiB in 20 blocks, 18\.0% of all shown")
    viewer.press("z").expect("zoomed", r"^>login", r"^▏session_new", without="cache_put")
    viewer.press("Z Left").expect(r"^>cache_put", without="zoomed")
    viewer.press("Up +").expect(r"^>serve", "zoomed")
    viewer.press("Escape /").type("read_req").expect(r"^>read_request +16 B")
    viewer.press("Enter").expect(r"Stacks > read_request .*row 1/1")
    viewer.press("Escape t").expect("FLAME GRAPH of callers", order("^>all", r"▏cache_put +40\.0 KiB", "▏serve"))
    viewer.press("F").expect("CALLERS")


def test_time_keys_show_exactly_what_is_live(viewer):
    viewer.press("0").expect(r"at: start", "No heap blocks are live at this moment")
    viewer.press("}").expect(r"at: event 1 ", r"8\.0 KiB +1 .*struct table", r"row 1/1")
    viewer.press("} } } }").expect(r"at: event 5 ", r"100 B +1 .*char\[\]")
    viewer.press("{").expect(r"at: event 4 ", r"512 B +1 .*struct entry", without=r"char\[\]")
    viewer.press("0 . .").expect(r"at: 250\.0 ms", r"1\.0 KiB +2 .*struct entry")  # the chart has 80 columns
    viewer.press(",").expect(r"at: 125\.0 ms", r"512 B +1 .*struct entry")
    viewer.press(">").expect(r"at: 1\.12 s", r"4\.5 KiB +9 .*struct entry", r"later: lost 2\.0 KiB")
    viewer.press(">").expect(r"at: warm \(2\.06 s\)")
    viewer.press(">").expect(r"at: scan 1 \(2\.94 s\)", r"^ lost 3\.0 KiB")
    viewer.press("<").expect(r"at: warm")
    viewer.press("p").expect(r"at: peak \(5\.56 s\)", "struct upload")
    viewer.press("@").type("soon").expect("no moment 'soon'")
    viewer.type("7s").expect(r"at: 7\.00 s", r"28\.0 KiB +56 .*struct entry")
    viewer.press("$").expect(r"at: end", r"40\.0 KiB +80 ")


def test_between_scans_objects_have_the_verdict_and_the_path_of_the_end(viewer):
    viewer.press("@").type("4s").expect(r"later: lost 4\.0 KiB", r"held by g_cache > struct table > \.buckets\[\]")
    viewer.press("Enter Enter Enter").expect("State +reachable by the end", r"Path +g_cache > struct table")
    viewer.press("0").expect("State +not yet born")


def test_a_block_that_a_handle_will_hold_is_not_called_freed(terminal, work):
    trace = Trace()
    trace.make(64, "inside", state="held", holder=trace.handle("MPI_Comm", "MPI_Comm_dup", "join"))
    write(work, trace)
    terminal.leaktrail("view", "run.trail")
    terminal.press("1 ,").expect("no verdict 64 B", "64 B from inside", without="freed")


def test_the_selection_stays_with_its_row_as_time_moves(viewer):
    viewer.press("j j").expect(r"^>.*struct table", "row 3/")
    viewer.press("@").type("1s").expect(r"^>.*struct table", "row 1/")


def test_playing_runs_to_the_end_and_can_be_paused(viewer):
    viewer.press("Space").expect(r"playing: \d")
    viewer.press("Space").expect(r"at: \d")
    viewer.press("@").type("9.7s").press("Space").expect(r"at: end")


def test_a_range_selects_births_and_zoom_follows_it(viewer):
    viewer.press("@").type("2s").press("[ @").type("5s").press("]").expect(r"born: 2\.00 s to 5\.00 s", "struct upload")
    viewer.press("$").expect(r"12\.0 KiB +24 .*struct entry", r"3\.0 KiB +3 .*struct session", r"─\[.*━\]─",
                             without="struct upload|struct table +held")
    viewer.press("z").expect(r"^ +2\.00 s \[.* 5\.00 s$")
    viewer.press("Z Z").expect(r"^ +0 ─.* 10\.0 s$")
    viewer.press("\\").expect(r"40\.0 KiB +80", without="born:")
    viewer.press("@").type("9s").press("[ $").expect(r"born: 9\.00 s to end", r"4\.0 KiB +8 .*struct entry")
    viewer.press("Escape").expect(r"40\.0 KiB +80", without="born:")


def test_the_time_view_lists_moments_and_what_became_lost_between_scans(viewer):
    viewer.press("3").expect(r"^ +heap .* 58\.9 KiB$", r"^ +handles .* 2$", r"^ +resident .* 10\.0 MiB$",
                             order("start", r"2\.06 s .*mark warm", r"3\.2 KiB +3\.2 KiB +scan 1", r"1\.0 MiB +peak",
                                   r"8\.5 KiB +5\.3 KiB +scan 2", r"10\.6 KiB +2\.1 KiB +scan 3, at exit", "end"))
    viewer.press("j Enter").expect(r"at: warm")
    viewer.press("Right").expect(r"at: 2\.19 s")
    viewer.press("Left +").expect(r"at: 2\.06 s", r" 5\.00 s$")
    viewer.press("- j j j Enter").expect(r"Time > lost since scan 1",
                                         r"grew +\+5\.0 KiB +3\.0 KiB +8\.0 KiB +definite +session_new")
    viewer.press("Enter").expect(r"new: struct session .*row 1/8")
    viewer.press("Escape Escape").expect(r"All > Time +row 5/7", r"at: scan 2")


def test_search_and_filter(viewer):
    viewer.press("/ s t r u c t Space t").expect(r"Search: struct t", r"^>.*struct table")
    viewer.press("x").expect("no match")
    viewer.press("Escape").expect("row 1/5", without="Search:")
    viewer.press("/").type("STRUCT").press("n").expect("row 2/5")
    viewer.press("n n").expect("row 1/5")
    viewer.press("N").expect("row 3/5")
    for text, rows in [("login", ["10.0 KiB", "640 B"]), ("size > 1K", ["8.0 KiB"]), ("size>=1K size<2K", ["10.0 KiB"]),
                       ("age<1s struct e", ["4.0 KiB"]), ("age>9.95s", ["8.0 KiB"]), ("state:indirect", ["640 B"])]:
        viewer.press("f").type(text).expect(f"filter: {text}", rf"row \d/{len(rows)}", order("TYPE", *rows))
    viewer.press("f").type("size>lots").expect("cannot read 'size>lots'")
    viewer.type("nothing_like_it").expect("No heap blocks pass the filter")
    viewer.press("Escape Escape").expect(r"row \d/5", "show: live", without="filter:")


def test_a_prompt_can_be_edited(viewer):
    viewer.press("f a b Space c d C-w BSpace Left x Home DC é C-e y C-a Right z End").expect(r"Filter: ézxby$")


def test_tab_walks_the_stack_and_the_source(viewer):
    viewer.press("Tab j").expect(r"\* serve +shop\.c:40", r">40 +statement_40")
    viewer.press("Tab G").expect(r" 99 +statement_99")
    viewer.press("Tab j").expect("row 2/5", r"\* session_new")
    viewer.press("Tab g").expect(r"\* malloc", "No source lines")
    viewer.press("Escape j").expect("row 3/5")


def test_handles_are_listed_by_kind(viewer):
    viewer.press("4").expect(r"\[4 Handles\]", order(r"1 +1 .*▾ file", r"leaked +fd 3 /var/log/shop\.log"),
                             order(r"▾ MPI_Comm", r"leaked +join shop\.c:6"), "2 handles")
    viewer.press("/").type("shop.log").press("Enter").expect(r"file #2: fd 3 /var/log/shop\.log", r"State +leaked")
    viewer.press("Escape h h").expect("▸ file", without="shop.log")


def test_checks_show_their_stacks_and_what_was_in_flight(viewer):
    screen = viewer.press("5").expect(r"1 +error +send-buffer-modified +publish shop\.c:37", r"MPI_Isend shop\.c:37 +━",
                                      "bytes 0 to 7 of the buffer changed")
    lane = next(line for line in screen.splitlines() if "━" in line)
    assert (lane.index("━") - 30, lane.rindex("━") - 30) == (int(61 * 0.60625), int(61 * 0.70625))
    viewer.press("Enter").expect(r"called at +publish", r"completed at +drain +shop\.c:38", r"object +struct table #1")
    viewer.press("G k").expect(r"MPI_Wait", r">38 +statement_38")
    viewer.press("j Enter").expect(r"Object +struct table #1", r"Check +send-buffer-modified", r"Holds +40\.0 KiB")
    viewer.press("5 @").type("6.5s").expect(r"8\.0 KiB +in flight +send buffer +to rank 1", "━┿━",
                                            without="error +send")
    viewer.press("Enter").expect(r"Born +at 6\.06 s", r"Released +at 7\.06 s")
    viewer.press("5 0").expect("No check has found anything up to this moment")


def test_the_picker_narrows_to_a_thread(viewer):
    viewer.press("r").expect(order("> .*All", r"exit 0 .*pid 101 +\./shop", "thread 1 main", "thread 2 zipper"))
    viewer.press("G Enter").expect(r"thread 2 zipper > Types .*row 1/1", "300 B from compress")
    viewer.press("r").expect(r"^>.*zipper")
    viewer.press("g Enter").expect(r"All > Types .*/5")


def test_ranks_are_summed_and_can_be_picked(terminal, work):
    (work.path / "job").mkdir()
    for rank in range(3):
        trace = Trace(f"job/run.{rank}.trail")
        trace.process(rank=rank, ranks=4)
        trace.make(1024 * (rank + 1), "halo", type="double[]")
        write(work, trace)
    terminal.leaktrail("view", "job")
    terminal.expect("3 traces", r"6\.0 KiB +3 .*double\[\]", "ranks 0-2", r"^ ! .*rank 3")
    terminal.press("r").expect(order(r"6\.0 KiB .*All", r"^ +1\.0 KiB .*rank 0", r"^ +2\.0 KiB .*rank 1"))
    terminal.press("/").type("rank 1").press("Enter").expect(r"rank 1 > Types", r"^ lost 2\.0 KiB", r"2\.0 KiB +1 ")


def test_a_run_without_a_scan_is_never_shown_as_clean(terminal, work):
    trace = Trace()
    trace.process(end="signal", no_verdict="killed by SIGKILL")
    trace.make(4, "count")
    trace.make(4096, "map", kind="mmap")
    write(work, trace)
    terminal.leaktrail("view", "run.trail")
    terminal.expect("no verdict 4 B +open handles 1", r"^ ! .*killed by SIGKILL", without="lost 0")
    terminal.press("v").expect("Cannot tell whether heap blocks are lost")
    terminal.press("i").expect("The verdict is incomplete", r"allocations +1, of 4 B")


def test_written_reports_equal_the_command_and_overwrite_nothing(viewer, work):
    (work.path / "leaktrail-report.txt").write_text("mine")
    viewer.press("w").expect(r"Write this view to: leaktrail-report-2\.txt")
    viewer.type("leaktrail-report.txt").expect("exists already")
    viewer.type("missing/a.txt").expect("No such file")
    viewer.type("types.json").expect(r"Wrote types\.json")
    assert (work.path / "leaktrail-report.txt").read_text() == "mine"
    heap = [entry for entry in work.report("--by", "type")["objects"] if entry["class"] == "heap"]
    assert json.loads((work.path / "types.json").read_text())["objects"] == heap
    viewer.press("j Enter w Enter").expect(r"Wrote leaktrail-report-2\.txt")
    text = (work.path / "leaktrail-report-2.txt").read_text()
    assert "10,240 bytes in 10 blocks" in text and "shop.c:20" in text and "cache_put" not in text
    viewer.press("1 v v w").type("all.txt").expect("only as .folded")
    viewer.type("all.folded").expect("Wrote all")
    assert re.search(r"upload_begin.* 1048576$", (work.path / "all.folded").read_text(), re.MULTILINE)
    assert not (work.path / "all.txt").exists()


def test_suppressions_are_appended_and_applied(viewer, work):
    (work.path / "leaktrail.supp").write_text("leak:something_else")
    source = (work.path / "shop.c").read_text()
    viewer.press("j S").expect(r"Add 1 suppression to: leaktrail\.supp")
    viewer.type("shop.c").expect(r"^ shop\.c:")
    viewer.type("leaktrail.supp").expect("Added 1 suppression", r"^ lost 0 B +indirect 0 B", without="struct session")
    viewer.press("5 S Enter").expect("check errors 0")
    viewer.press("i").expect("Suppressed", r"10\.6 KiB +20 objects")
    assert (work.path / "shop.c").read_text() == source
    assert (work.path / "leaktrail.supp").read_text().startswith("leak:something_else\n{")
    report = work.report("--suppressions", "leaktrail.supp")
    assert not report["checks"] and {entry["state"] for entry in report["objects"]} == {"reachable", "leaked"}


def test_help_and_manual_name_every_key(terminal, shop):
    terminal.leaktrail("view", shop, size=(100, 100))
    terminal.press("~").expect("That key does nothing")
    screen = terminal.press("?").expect("All > Types > Help", "Timeline")
    keys = {key for line in screen[screen.index("\n Move"):screen.index("\n Words")].splitlines()
            if line.startswith("  ") for key in line[:19].split()}
    manual = (ROOT / "man" / "leaktrail-view.1").read_text().replace("\\&", "").replace("\\e", "\\")
    documented = {word for line in manual.splitlines() if line.startswith(".It Ic") for word in line.split()}
    assert len(keys) > 60 and keys - documented == set()
    terminal.press("F1").expect(r"All > Types +\d")
    terminal.press("q").expect("status 0")


def test_following_shows_a_running_program(terminal, work):
    command = [LEAKTRAIL, "record", "-o", "run.trail", work.compile("viewer_followed.c")]
    with subprocess.Popen(command, cwd=work.path, env=work.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          bufsize=0) as recording:
        def lose(count):
            recording.stdin.write(b"." * count)
            return [int(recording.stdout.readline()) for _ in range(count)][0]
        work.leaktrail("snapshot", lose(1))
        terminal.leaktrail("view", "--follow", "run.trail")
        terminal.expect("running", r"following: \d", r"1\.0 KiB +1 .*struct job", "no verdict")
        work.leaktrail("snapshot", lose(3))
        terminal.expect(r"4\.0 KiB +4 .*struct job")
        terminal.press("3").expect(r"3\.0 KiB +3\.0 KiB +scan 2", " now$")
        terminal.press("1 @").type("scan:2").expect("at: scan 2", r"^ lost 3\.0 KiB")
        lose(2)
    terminal.expect("exit 0", "at: scan 2", r"4\.0 KiB +4 .*struct job")
    terminal.press("$").expect("at: end", r"6\.0 KiB +6 .*struct job")


def test_a_diff_shows_both_timelines_and_opens_either_side(terminal, shop, work):
    write(work, shop_trace("new.trail", lost_per_second=3))
    terminal.leaktrail("diff", "--tui", shop, "new.trail")
    terminal.expect(r"\[6 Changes\]", r"^  old +0 ─", r"^ \[new\] +0 ─", r"^ lost 30\.0 KiB",
                    order(r"grew +\+20\.0 KiB +10\.0 KiB +30\.0 KiB +definite +session_new", r"grew +\+1\.2 KiB"))
    terminal.press("Enter").expect(r"new: struct session .*row 1/30")
    terminal.press("Escape a Enter").expect(r"old: struct session .*row 1/10", r"^ old: run\.trail")
    terminal.press("1").expect(r"^ old: run\.trail", r"10\.0 KiB +10 .*struct session")
    terminal.press("b").expect(r"^ new: new\.trail", r"30\.0 KiB +30 .*struct session")
    terminal.press("6 t").expect("TYPE", r"definite +struct session")
    terminal.press("t w").type("changes.json").expect("Wrote")
    expected = work.leaktrail("diff", "--format", "json", shop, "new.trail").stdout
    assert json.loads((work.path / "changes.json").read_text()) == json.loads(expected)
    terminal.press("f").type("char").expect(r"row 1/1", r"grew +\+1\.2 KiB")


def test_the_demo_shows_its_four_faults(terminal, work):
    work.record(work.compile(ROOT / "samples" / "webd.c"))
    report = work.report("--by", "type")
    counts = {entry["type"]: entry["count"] for entry in report["objects"]}
    terminal.leaktrail("view", "run.trail", size=(120, 30))
    terminal.expect(rf"^> .* {counts['struct session']:,} .*struct session +drags along", r"\* session_new",
                    r">\d+ +struct session \*session = xmalloc")
    terminal.press("s /").type("struct page")
    terminal.expect(rf"^> .* {counts['struct page']:,} +- .*/s .*struct page", r"held by g_cache > .*\.page$")
    terminal.press("4").expect(r"leaked +/dev/urandom +rotate_key", "4 handles")
    terminal.press("5").expect(r"1 +error +handle-double-free +timer_cancel")
    terminal.press("1 p").expect("struct chunk")


def test_a_changed_source_is_flagged_unless_an_unchanged_copy_is_at_hand(terminal, work):
    text = (ROOT / "samples" / "confload.c").read_text()
    source = work.path / "old" / "confload.c"
    source.parent.mkdir()
    source.write_text(text)
    work.record(work.compile(source))
    source.write_text("\n" + text)
    terminal.leaktrail("view", "run.trail")
    terminal.press("v").expect(r"confload\.c has changed since the run")
    (work.path / "confload.c").write_text(text)
    terminal.leaktrail("view", "run.trail")
    terminal.press("v").expect(r">\d+ .* = strdup\(", without="has changed")


def test_a_diff_shows_the_filter_that_it_was_opened_with(terminal, shop, work):
    write(work, shop_trace("new.trail", lost_per_second=3))
    terminal.leaktrail("diff", "--tui", "--filter", "char", shop, "new.trail")
    terminal.expect("filter: char", "row 1/1")
    terminal.press("Escape").expect("row 1/2", without="filter:")


def test_a_filter_changes_what_is_shown_only_if_it_names_states(viewer):
    viewer.press("v f").type("statement").expect("filter: statement", "show: lost")
    viewer.press("Escape").expect("show: lost", without="filter:")


def test_an_exec_is_no_further_process(terminal, work):
    trace = Trace()
    trace.process("./app", parent=trace.process("sh", end="exec"), origin="exec")
    trace.make(8, "leak")
    write(work, trace)
    assert "processes" not in terminal.leaktrail("view", "run.trail")
    terminal.expect(r"run\.trail +\./app +exit 0")


def test_faults_are_the_last_totals_to_leave_a_narrow_screen(terminal, shop):
    terminal.leaktrail("view", shop, size=(64, 24))
    terminal.expect(r"^ lost 10\.0 KiB +indirect 640 B +handles 2 +check errors 1$")


def test_a_long_list_sorts_by_every_bit_of_its_sizes(terminal, work):
    sizes = [(number * 0x9e3779b97f4a7c15 % 2 ** 64) >> (20 + number % 40) for number in range(1, 301)] + [7, 7]
    trace = Trace()
    for size in sizes:
        trace.make(size, "grow", type="struct node")
    write(work, trace)
    terminal.leaktrail("view", "run.trail", size=(100, 800))
    numbers = sorted(range(1, len(sizes) + 1), key=lambda number: -sizes[number - 1])
    terminal.press("Enter Enter s").expect(order("▼SIZE", *(rf"#{number}\b" for number in numbers)))


def test_blocks_without_a_type_go_by_their_maker_under_a_lost_head(terminal, work):
    trace = Trace()
    trace.make(9, "copy_name", state="indirect", holder=trace.make(64, "new_user", type="struct user"))
    write(work, trace)
    terminal.leaktrail("view", "run.trail")
    terminal.press("v").expect(order("struct user", r"9 B .*blocks from copy_name"))


def test_a_search_of_the_help_marks_its_line(viewer):
    viewer.press("? /").type("redraw").expect(r"^> Ctrl-L")
