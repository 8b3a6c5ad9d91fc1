"""Suppression files in both syntaxes, applied to scripted traces. test_valgrind_agreement.py has the real oracle."""
import pytest

from harness import functions
from scripted import LIBC, Call, Trace, write


def entry(*frames, kind="Memcheck:Leak", name="known"):
    return "\n".join(("{", name, kind, *frames, "}\n"))


def apply(work, suppressions, *arguments):
    (work.path / "s.supp").write_bytes(suppressions.encode())
    return work.report("--suppressions", "s.supp", *arguments)


def visible(report):
    return sorted(functions(found)[1] for found in report["objects"] + report["checks"])


STACK = (Call("strdup", 42, "./string/strdup.c", LIBC, "__strdup", "strdup@@GLIBC_2.2.5"),
         Call("geo::build(int) [clone .isra.0]", 20, "/src/app/geo.cpp", linkage="_ZN3geo5buildEi.isra.0",
              inlined=(Call("geo::Shape<int>::name(char const*) const", 7, "/src/app/shape.h",
                            linkage="_ZNK3geo5ShapeIiE4nameEPKc"),)),
         Call("", module="/usr/lib/libplugin.so.2"))
MATCHING = [
    "fun:malloc", "fun:m?ll*", "obj:*/vgpreload_memcheck-*.so", "obj:/opt/vg/vgpreload_memcheck-arm64-linux.so",
    "src:vg_replace_malloc.c:309", "fun:malloc fun:strdup", "fun:malloc fun:__strdup", "fun:* fun:strdup@GLIBC_2.17",
    "fun:malloc obj:/usr/lib/libc.so.6", "fun:malloc src:strdup.c", "fun:malloc src:str*.c:42", "... fun:malloc",
    "fun:malloc ... ... fun:strdup ...", "fun:malloc fun:strdup fun:name fun:_ZN3geo5buildEi.isra.0 fun:??? fun:main",
    "... fun:_ZNK3geo5ShapeIiE4nameEPKc src:geo.cpp:20 obj:*libplugin*", "... fun:main fun:(below_main)",
    "match-leak-kinds:possible,definite fun:malloc", "match-leak-kinds:_all fun:malloc",
    "leak:strdup", "leak:geo::build", "leak:^geo::Shape*name", "leak:shape.h$", "leak:libplugin", "leak:/src/app/"]
NOT_MATCHING = [
    "fun:strdup", "fun:mallo", "fun:calloc", "obj:*libc*", "fun:malloc fun:name", "fun:malloc src:strdup.c:43",
    "fun:malloc obj:libc.so.6", "... fun:_ZN3geo5buildEi", "... fun:geo::build*", "... fun:main fun:strdup",
    "fun:malloc fun:strdup fun:_ZN3geo5buildEi.isra.0", "match-leak-kinds:_none fun:malloc", "... fun:*@@OTHER",
    "match-leak-kinds:_indirect,reachable fun:malloc", "leak:^build", "leak:shape$", "leak:_ZN3geo", "leak:st?dup",
    "leak:__libc_start_main"]


def test_patterns_match_as_their_tools_have_it(work):
    trace = Trace()
    trace.make(8, *STACK)
    write(work, trace)

    def hides(pattern):
        frames = [word.replace(":_all", ": all").replace(":_none", ": none").replace(":_ind", ": ind")
                  .replace("below_", "below ") for word in pattern.split()]
        return not apply(work, pattern if pattern.startswith("leak:") else entry(*frames))["objects"]
    assert [pattern for pattern in MATCHING + NOT_MATCHING if hides(pattern)] == MATCHING


def test_libc_as_a_pattern_does_not_match_through_the_startup_code(work):
    trace = Trace()
    trace.make(8, "own")
    trace.make(8, STACK[0])
    write(work, trace)
    assert visible(apply(work, "leak:libc.so")) == ["own"]


@pytest.mark.parametrize("call, spellings", [
    ("realloc", ["realloc", "malloc", "malloc realloc"]), ("aligned_alloc", ["aligned_alloc", "memalign"]),
    ("posix_memalign", ["posix_memalign", "memalign posix_memalign"]), ("_Znwm", ["_Znwm"])])
def test_each_valgrind_versions_top_frame_is_accepted(work, call, spellings):
    trace = Trace()
    trace.make(8, "make", entry=call)
    write(work, trace)
    for spelling in *spellings, "calloc":
        report = apply(work, entry(*(f"fun:{name}" for name in spelling.split()), "fun:make"))
        assert bool(report["objects"]) == (spelling == "calloc")


def test_what_a_suppressed_block_reaches_is_hidden_and_counted_with_it(work):
    trace = Trace()
    head, other = trace.make(1, "known_head"), trace.make(2, "other_head")
    child = trace.make(4, "child", state="indirect", holder=head)
    trace.make(8, "grandchild", state="indirect", holder=child)
    head.points_at = [trace.make(16, "shared", state="indirect", holder=other)]
    trace.make(32, "others_child", state="indirect", holder=other)
    write(work, trace)
    for text, name in (entry("match-leak-kinds: definite", "...", "fun:known_head"), "known"), ("leak:known_",) * 2:
        report = apply(work, text)
        assert visible(report) == ["other_head", "others_child"]
        assert report["suppressed"] == [dict(name=name, count=4, bytes=29)]
        assert report["objects"][0]["drags_along"] == dict(count=1, bytes=32)


def test_a_ring_is_hidden_by_any_member_for_the_sanitizer_and_by_its_head_for_valgrind(work):
    trace = Trace()
    head = trace.make(1, "head")
    trace.make(2, "member", state="indirect", holder=head, points_at=[head])
    write(work, trace)
    assert visible(apply(work, "leak:member")) == []
    assert visible(apply(work, entry("...", "fun:member"))) == ["head"]


def mixed():
    trace = Trace()
    trace.make(8, "block")
    trace.make(8, "kept", state="reachable", entry="realloc")
    trace.make(8, *STACK)
    trace.handle("MPI_Comm", "MPI_Comm_dup", "comm")
    trace.handle("FILE", "fopen", "stream", kind="fd")
    trace.check("mismatched-free", "free", "mismatch")
    trace.check("send-buffer-modified", "MPI_Isend", "race", count=3)
    return trace


@pytest.mark.parametrize("kind, frames, hidden", [
    ("Memcheck:Leak", "fun:*", "block kept strdup"), ("Helgrind,Memcheck:Leak", "... fun:block", "block"),
    ("Leaktrail:heap", "... fun:block", "block"), ("Leaktrail:mpi", "fun:*", "comm"), ("Memcheck:Cond", "fun:*", ""),
    ("drd:Leak", "fun:*", ""), ("Memcheck:Param", "write(buf) fun:*", ""), ("Memcheck:Free", "fun:free", "mismatch"),
    ("Leaktrail:send-buffer-modified", "fun:MPI_Isend fun:race", "race"), ("Leaktrail:fd", "fun:fopen", "stream"),
    ("CoreError:FdNotClosed", "fun:open fun:_IO_file_open fun:__fopen_internal fun:stream fun:main", "stream"),
    ("CoreError:FdNotClosed", "fun:open fun:_IO_file_open fun:__fopen_internal fun:other", ""),
    ("CoreError:FdNotClosed", "fun:socket fun:stream", "")])
def test_an_entry_hides_only_its_own_kind(work, kind, frames, hidden):
    write(work, mixed())
    left = visible(apply(work, entry(*frames.split(), kind=kind)))
    assert sorted(left + hidden.split()) == visible(work.report())


def test_generated_entries_hide_everything_and_pass_the_gate(work):
    write(work, mixed())
    generated = work.leaktrail("report", "--gen-suppressions", "--show", "all", "run.trail").stdout
    report = apply(work, generated, "--unused-suppressions")
    assert visible(report) == report["unused_suppressions"] == []
    assert sorted(entry["count"] for entry in report["suppressed"]) == [1] * 6 + [3]
    work.leaktrail("report", "--suppressions", "s.supp", "--error-exitcode", "1", "--fail-on", "all", "run.trail")


def test_unused_entries_are_listed_on_request(work):
    write(work, mixed())
    report = apply(work, "leak:block\n\nleak:stale\n" + entry("fun:x", kind="Memcheck:Cond"), "--unused-suppressions")
    assert report["unused_suppressions"] == [dict(name="leak:stale", file="s.supp", line=3)]
    text = work.leaktrail("report", "--suppressions", "s.supp", "--unused-suppressions", "run.trail").stdout
    assert "8 bytes in 1 object: leak:block (s.supp:1)" in text and "leak:stale (s.supp:3)" in text


def test_built_in_entries_are_counted_and_can_be_turned_off(work):
    trace = Trace()
    table = trace.make(272, Call("allocate_dtv", module="/lib/ld-linux.so.2"), entry="calloc", state="possible")
    trace.make(1, "users", state="possible", holder=table)
    trace.make(5, "on_purpose", state="ignored")
    write(work, trace)
    assert [hidden["bytes"] for hidden in work.report()["suppressed"]] == [272, 5]
    assert visible(work.report("--no-default-suppressions")) == ["allocate_dtv", "users"]


@pytest.mark.parametrize("clean", [entry("match-leak-kinds: definite", "fun:malloc", "fun:block"), "leak:block\n"])
def test_a_file_reads_the_same_however_it_was_saved(work, clean):
    write(work, mixed())
    expected = apply(work, clean)
    assert "block" not in visible(expected)
    for saved in (clean.replace("\n", "\r\n"), clean.replace("\n", "\r"), "\ufeff" + clean, clean.rstrip(),
                  clean.replace("\n", " \t\n\n  # note\n\t"), "# nothing\n\ufeff" + clean, "our.supp\n\n" + clean):
        assert apply(work, saved) == expected
    warnings = work.leaktrail("report", "--suppressions", "s.supp", "run.trail").stderr.splitlines()
    assert len(warnings) == 1 and "s.supp:1: ignoring the title line" in warnings[0]


@pytest.mark.parametrize("text, line", [
    ("{\nname\nMemcheck:Leak\nfun:malloc\n", 1), (entry("fun:a")[:-2] + entry("fun:b"), 1), (entry("malloc"), 4),
    (entry("match-leak-kinds: lost", "fun:a"), 4), (entry(), 1), (entry("..."), 1), (entry("src:a.c:x"), 4),
    ("{\nMemcheck:Leak\nfun:malloc\n}\n", 3), (entry("fun:a", kind="Leaktrail:comm"), 3), ("leak:a\nstray\n", 2),
    ("leek:a\nleak:b\n", 1), ("leak:\n", 1), ("just some prose\n", 1), ("\r\n\r\n}\r\n", 3)])
def test_a_malformed_entry_is_an_error_with_file_and_line(work, text, line):
    (work.path / "s.supp").write_bytes(text.encode())
    [message] = work.leaktrail("report", "--suppressions", "s.supp", "run.trail", status=2).stderr.splitlines()
    assert f"s.supp:{line}: " in message


def test_an_endless_file_is_refused(work):
    assert "at most 16 MiB" in work.leaktrail("report", "--suppressions", "/dev/zero", "run.trail", status=2).stderr
