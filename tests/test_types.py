"""The types of blocks and the names along retention paths, against what the programs' sources say."""
import re

import pytest

import scripted
from harness import PROGRAMS, functions
from named import sites

MARK = re.compile(r"(type|guess): (.*?)(?:; wrappers: (\d))?(?: \*/)?$")
BUILDS = ["-O0", "-O2", "-Os -fPIC -fno-plt"]


def marks(source):
    """By line: the type, whether it is a guess, and the number of wrappers if the mark gives one."""
    return {number: (None if mark[2] == "none" else mark[2], mark[1] == "guess", mark[3] and int(mark[3]))
            for number, line in enumerate((PROGRAMS / source).read_text().splitlines(), 1)
            if (mark := MARK.search(line))}


def findings(work, source):
    wanted, found = marks(source), {}
    for site in sites(work):
        lines = (call.line for call in site.calls if call.file == str(PROGRAMS / source))
        if line := next((line for line in lines if line in wanted), None):
            found[line] = site.type, site.guessed, None if wanted[line][2] is None else site.wrappers
    return found


@pytest.mark.parametrize("flags", BUILDS)
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_c_blocks_have_the_types_of_the_source(work, compiler, flags):
    work.record(work.compile("types_c.c", *flags.split(), compiler=compiler))
    assert findings(work, "types_c.c") == marks("types_c.c")


@pytest.mark.parametrize("build", ["gcc -O0 -gdwarf-2", "gcc -O0 -fno-asynchronous-unwind-tables",
                                   "gcc -O0 -fuse-ld=gold", "gcc -gsplit-dwarf", "gcc -O0 -flto"])
def test_other_forms_of_debug_information_give_the_same_types(work, build):
    compiler, *flags = build.split()
    work.record(work.compile("types_c.c", *flags, compiler=compiler))
    assert findings(work, "types_c.c") == marks("types_c.c")


def test_types_that_dwz_moved_keep_their_sizes(work):
    program = work.compile("types_c.c")
    work.run("cp", program, "twin")
    work.run("dwz", "-m", "common.debug", program.name, "twin")
    work.record(program)
    assert findings(work, "types_c.c") == marks("types_c.c")


def test_arrays_are_told_in_the_smallest_code(work):
    """It loads a constant by pushing and popping it."""
    work.record(work.compile("types_c.c", "-Oz", compiler="clang"))
    wanted = marks("types_c.c")
    assert {line: found for line, found in findings(work, "types_c.c").items() if found[0]}.items() <= wanted.items()


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_fortran_blocks_have_the_types_of_the_source(work, level):
    work.record(work.compile("types_fortran.f90", level, "-fno-inline", "-nocpp", compiler="gfortran"))
    assert findings(work, "types_fortran.f90") == marks("types_fortran.f90")


@pytest.mark.parametrize("build", ["g++ -O0", "g++ -O2", "g++ -gdwarf-4 -fdebug-types-section", "clang++ -O2"])
def test_cpp_blocks_have_the_types_of_the_source(work, build):
    compiler, *flags = build.split()
    work.record(work.compile("types_cpp.cpp", *flags, compiler=compiler))
    assert findings(work, "types_cpp.cpp") == marks("types_cpp.cpp")


def test_wrappers_are_found_without_debug_information(work):
    work.record(work.compile("types_c.c", "-g0"))
    first_callers = {site.calls[1 + site.wrappers].function for site in sites(work)
                     if {"xmalloc", "counted_alloc", "old_alloc"} & {call.function for call in site.calls}}
    assert first_callers == {"wrapped"}
    no_wrappers = "object_alloc", "scalars", "places"
    assert {site.wrappers for site in sites(work) if site.calls[1].function in no_wrappers} == {0}


class ForeignTrace(scripted.Trace):
    """Its frames are return addresses in a program that cannot run here."""

    def __init__(self, program, build_id):
        super().__init__()
        self.module = self.row("module", str(program), build_id)

    def frame(self, call):
        return self.row("frame", self.module, 0, call) if isinstance(call, int) else super().frame(call)


@pytest.mark.parametrize("flags", ["-O0", "-O2 -mbranch-protection=standard"])
def test_aarch64_code_gives_the_same_types(work, flags):
    """The stacks and sizes of a native run are moved to the same calls in the cross-compiled program."""
    work.record(work.compile("types_c.c", *flags.split()[:1]))
    program = work.compile("types_c.c", *flags.split(), compiler="aarch64-linux-gnu-gcc", output="foreign")
    returns, line = {}, 0
    for text in work.run("aarch64-linux-gnu-objdump", "-dl", program).stdout.splitlines():
        if place := re.search(r"types_c\.c:(\d+)", text):
            line = int(place[1])
        elif call := re.match(r" *(\w+):.*\tbl\t\w+ <(\w+)", text):
            returns[line, call[2]] = int(call[1], 16) + 4
    trace = ForeignTrace(program, re.search(r"Build ID: (\w+)", work.run("readelf", "-n", program).stdout)[1])
    for entry in work.report()["objects"]:
        names = functions(entry)
        calls = [(frame["line"], callee) for frame, callee in zip(entry["stack"][1:], names[:names.index("main") - 1])]
        if all(call in returns for call in calls):
            trace.make(entry["bytes"] // entry["count"], *(returns[call] for call in calls), entry=names[0])
    scripted.write(work, trace)
    work.leaktrail("symbolize", "run.trail")
    wanted = {line: mark[:2] for line, mark in marks("types_c.c").items() if mark[0] != "char[]"}
    assert {line: found[:2] for line, found in findings(work, "types_c.c").items()} == wanted


def retained(work, program):
    work.record(program)
    return {(functions(entry)[1], entry["type"]): entry for entry in work.report()["objects"]}


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_paths_name_variables_and_members(work, compiler):
    found = retained(work, work.compile("retained.c", compiler=compiler))
    paths = {function: " > ".join(entry["retained_by"]) for (function, _), entry in found.items()}
    assert paths["in_bucket"] == "g_cache.buckets[]"
    assert paths["in_flexible_member"] == "g_cache.overflow > struct table > .slots[]"
    assert re.fullmatch(r"g_cache\.sorted.*\[\]\.next", paths["in_array"])
    assert paths["in_thread_local"] == "t_state.scratch"
    assert paths["in_function_static"].endswith("last")
    assert paths["untyped"] == "g_cache.buckets[] > struct entry > .value"
    assert found["untyped", "struct payload"]["type_guessed"]


def test_paths_leave_out_the_insides_of_containers(work):
    found = retained(work, work.compile("retained_objects.cpp"))
    path = found["add_by_id", "geo::Square"]["retained_by"]
    assert path[:3] + path[4:] == ["geo::scene", "geo::Scene", ".by_id", ".second"]
    text, = (entry for entry in found.values() if "add_caption" in functions(entry))
    assert (text["type"], text["retained_by"][-2:]) == ("char[]", ["geo::Square", ".caption"])


@pytest.mark.parametrize("flag", ["-g0", "-s"])
def test_vtables_name_classes_without_debug_information(work, flag):
    work.record(work.compile("retained_objects.cpp", flag))
    assert sum(entry["count"] for entry in work.report()["objects"] if entry["type"] == "geo::Square") == 2
