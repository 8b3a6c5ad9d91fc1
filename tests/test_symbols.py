"""Functions, inlined calls and lines, from debug information in each of its forms."""
import random
import re
import shutil

import pytest
from xxhash import xxh3_64_intdigest

import second_reader
from harness import LEAKTRAIL, PROGRAMS
from named import site_through, sites

SOURCE = PROGRAMS / "inlined_calls.c"
MARKED = [(mark[1], str(SOURCE), number) for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
          if (mark := re.search(r"/\* in (\w+) \*/", line))]


def leak_of(work, program):
    work.record(program)
    leak, = work.report("--show", "definite")["objects"]
    return leak


def assert_fully_named(leak):
    frames = leak["stack"][1:5]
    assert [(frame["function"], frame["file"], frame["line"]) for frame in frames] == MARKED
    assert [frame["inlined"] for frame in frames] == [True, True, False, False]
    assert leak["type"] == "struct record"


def split_off_debug_file(work, program):
    work.run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, f"{program}.debug")
    work.run("objcopy", "--strip-all", f"--add-gnu-debuglink={program}.debug", program)


@pytest.mark.parametrize("build", [
    "gcc -O0", "gcc -gdwarf-4", "gcc -gdwarf-5 -gz", "gcc -flto", "gcc -gsplit-dwarf", "gcc -gsplit-dwarf -gdwarf-4",
    "gcc -fno-pie -no-pie", "clang -O0", "clang -gdwarf-4", "clang -gdwarf-5", "clang -gsplit-dwarf"])
def test_each_call_has_its_function_and_line(work, build):
    compiler, *flags = build.split()
    assert_fully_named(leak_of(work, work.compile(SOURCE, *flags, compiler=compiler)))


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_linked_debug_file_is_used_only_if_it_is_of_this_build(work, build_id):
    program = work.compile(SOURCE, f"-Wl,--build-id={build_id}")
    split_off_debug_file(work, program)
    assert_fully_named(leak_of(work, program))

    other = work.compile(SOURCE, "-O0", f"-Wl,--build-id={build_id}", output="other")
    work.run("objcopy", "--only-keep-debug", other, f"{program}.debug")
    assert leak_of(work, program)["stack"][1]["function"] is None


def test_debug_information_shared_by_dwz_is_followed(work):
    program = work.compile(SOURCE)
    shutil.copy(program, work.path / "twin")
    work.run("dwz", "-m", "common.debug", program.name, "twin")
    assert ".gnu_debugaltlink" in work.run("readelf", "-SW", program).stdout
    assert_fully_named(leak_of(work, program))


def test_mini_debug_info_names_functions(work):
    program = work.compile(SOURCE)
    work.run("objcopy", "--only-keep-debug", program, "mini")
    work.run("strip", "--strip-debug", "mini")
    work.run("xz", "mini")
    work.run("objcopy", "--strip-all", "--add-section", ".gnu_debugdata=mini.xz", program)
    assert [(frame["function"], frame["line"]) for frame in leak_of(work, program)["stack"][1:3]] == [
        ("outer", None), ("main", None)]


def test_a_stripped_function_is_not_named_after_its_exported_neighbour(work):
    plugin = work.compile("plugin_leak.c", "-shared", "-fPIC", "-fno-toplevel-reorder", "-s", output="plugin.so")
    work.record(work.compile("plugin_host.c", "-ldl"), plugin)
    leak, = (entry for entry in work.report()["objects"] if entry["bytes"] == 77)
    assert [frame["function"] for frame in leak["stack"][:3]] == ["malloc", None, "exported"]


def test_a_function_goes_by_its_public_name_and_keeps_the_others(work):
    (work.path / "aliased.c").write_text("""
        #include <stdlib.h>
        void *volatile sink;
        __attribute__((noipa)) void __internal(void) { sink = malloc(1); }
        void public_name(void) __attribute__((weak, alias("__internal")));
        static void local(void) __attribute__((used, alias("__internal")));
        int main(void) { __internal(); return 0; }""")
    work.record(work.compile(work.path / "aliased.c"))
    call = site_through(work, "public_name").calls[1]
    assert (call.linkage, set(call.aliases.split())) == ("public_name", {"__internal", "local"})


def test_linkage_names_are_demangled(work):
    names = {"f": "f",
             "worker.constprop.0": "worker",
             "_ZN3geo6Circle4growEd.cold": "geo::Circle::grow(double)",
             "_ZN5tokio7runtime5spawn17h0123456789abcdefE": "tokio::runtime::spawn",
             "_RNvNtCs1234_7mycrate3foo3bar": "mycrate::foo::bar",
             "__solver_MOD_step": "solver::step"}
    definitions = "".join(f'void f{i}(void) __asm__("{name}"); __attribute__((noipa)) void f{i}(void) '
                          f"{{ sink = malloc({i + 1}); }}\n" for i, name in enumerate(names))
    calls = "".join(f"f{i}();" for i in range(len(names)))
    source = f"#include <stdlib.h>\nvoid *volatile sink;\n{definitions}int main() {{{calls}}}"
    (work.path / "names.c").write_text(source)
    work.record(work.compile(work.path / "names.c", "-g0"))
    assert names.items() <= {(call.linkage, call.function) for site in sites(work) for call in site.calls}


def test_fortran_has_the_names_and_types_of_its_source(work):
    work.record(work.compile("module_procedure.f90", "-O0", "-nocpp", compiler="gfortran"))
    made = {entry["type"]: entry for entry in work.report()["objects"]
            if entry["stack"][1]["function"] == "grid::setup"}
    assert {name: entry["retained_by"] for name, entry in made.items()} == {
        "real(kind=8)[]": ["grid::field"], "grid::cell": ["grid::head"],
        "integer(kind=4)[]": ["grid::head", "grid::cell", ".ids"]}
    assert [frame["function"] for frame in made["grid::cell"]["stack"][2:4]] == ["prepare", "demo"]


@pytest.mark.parametrize("linkage", ["grid_mp_setup_", "_QMgridPsetup"])
def test_other_fortran_compilers_procedures_have_the_names_of_the_source(work, linkage):
    program = work.compile("module_procedure.f90", "-O0", "-nocpp", compiler="gfortran")
    work.run("objcopy", f"--redefine-sym=__grid_MOD_setup={linkage}", program)
    work.record(program)
    assert (linkage, "grid::setup") in {(call.linkage, call.function) for site in sites(work) for call in site.calls}


def test_sources_are_hashed(work):
    work.record(work.compile(SOURCE))
    hashes = [digest for _, digest in second_reader.Trace((work.path / "run.trail").read_bytes()).rows["sources"]]
    assert xxh3_64_intdigest(SOURCE.read_bytes()) in hashes


@pytest.mark.parametrize("size, names", [(1, {"hidden"}), (8 << 20, {"hidden", None})])
def test_a_plugin_that_is_overwritten_in_place_harms_nothing(work, size, names):
    plugin = work.compile("plugin_leak.c", "-shared", "-fPIC", f"-DBALLAST={size}", output="plugin.so")
    work.record(work.compile("plugin_host.c", "-ldl"), "-overwrite", plugin)
    report = work.report()
    leak, = (entry for entry in report["objects"] if entry["bytes"] == 77)
    assert report["complete"] and leak["stack"][1]["function"] in names


def test_more_modules_than_descriptors_are_all_named(work):
    plugin = work.compile("plugin_leak.c", "-shared", "-fPIC", output="plugin.so")
    copies = [shutil.copy(plugin, work.path / f"plugin{i}.so") for i in range(200)]
    work.run("prlimit", "--nofile=64", LEAKTRAIL, "record", "-o", "run.trail", work.compile("plugin_host.c", "-ldl"),
             *copies)
    assert sum(site.calls[1].function == "hidden" for site in sites(work)) == 200


def test_damaged_debug_information_does_not_cost_the_trace(work):
    program = work.compile("types_c.c")
    sections = re.findall(r"\.(?:debug_\w+|symtab) +\w+ +\w+ (\w+) (\w+)", work.run("readelf", "-SW", program).stdout)
    original, dice = program.read_bytes(), random.Random(1)
    work.record(program)
    allocations = work.report()["totals"]["allocations"]
    for _ in range(20):
        damaged = bytearray(original)
        for offset, size in dice.choices(sections, k=8):
            damaged[int(offset, 16) + dice.randrange(int(size, 16))] = dice.randrange(256)
        program.write_bytes(damaged)
        work.record(program)
        report = work.report()
        assert report["complete"] and report["totals"]["allocations"] == allocations


def test_code_that_the_linker_discarded_lends_no_lines(work):
    """Its lines stay in the table from address 0 on, where they cover the code that was kept."""
    statements = "".join(f"sink = (void *){i}L;\n" for i in range(2000))
    (work.path / "padded.c").write_text(f'#include "{SOURCE}"\nvoid unused(void) {{\n{statements}}}\n')
    assert_fully_named(leak_of(work, work.compile(work.path / "padded.c", "-ffunction-sections", "-Wl,--gc-sections")))


def test_an_inlined_lambda_is_called_one(work):
    (work.path / "lambda.cpp").write_text("int *volatile kept;\nint main() { [] { kept = new int; }(); }")
    work.record(work.compile(work.path / "lambda.cpp"))
    block, = (o for o in work.report()["objects"] if o["bytes"] == 4)
    assert [frame["function"] for frame in block["stack"][1:3]] == ["{lambda}::operator()", "main"]
