"""MPI handles, on the real libraries."""
import re
import shutil
from pathlib import Path

import pytest

from harness import LEAKTRAIL, ROOT
from mpi_jobs import LAUNCHERS, SOURCES, both_libraries, build, expected, found, has_watchpoints, record_job, shown

KINDS = {"Comm": "comm", "Group": "group", "Datatype": "type", "Request": "request", "Op": "op", "Info": "info",
         "Win": "win", "File": "file", "Errhandler": "errhandler", "Message": "message", "Session": "session"}


def table_rows():
    rows = {}
    for line in (ROOT / "recorder/handles/mpi/calls.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            name, _, *words = line.split()
            rows[name.rstrip("*")] = words
            if name.endswith("*"):
                rows["I" + name[:-1].lower()] = words + ["+request"]
                rows[name[:-1] + "_init"] = words + ["info", "+persistent"]
    return rows


def declared_calls(work, library):
    """Each call of the installed headers, with the types and names of its parameters."""
    (work.path / "header.c").write_text("#include <mpi.h>\n#ifdef OPEN_MPI\n#include <mpi-ext.h>\n#endif\n")
    header = work.run(f"mpicc.{library}", "-E", "-P", "header.c").stdout
    for name, parameters in re.findall(r"\bint\s+(MPIX?_(?!T_)\w+)\s*\(([^()]*)\)", header):
        yield name, [" ".join(parameter.split()) for parameter in parameters.split(",") if parameter != "void"]


def words_for(parameter):
    """The words that may describe a parameter which yields or takes a handle by address; None for any other."""
    kind = re.fullmatch(r"MPI_(\w+) ?\* ?\w*", parameter)
    if re.fullmatch(r"int \*\w*keyval", parameter):
        return {"+keyval", "-keyval"}
    if not kind or kind[1] not in KINDS:
        return None
    extra = {"+persistent", "requests"} if kind[1] == "Request" else set()
    return {flow + KINDS[kind[1]] for flow in "+-="} | extra


@both_libraries
def test_the_table_agrees_with_the_installed_header(work, library):
    rows, checked = table_rows(), 0
    for name, parameters in declared_calls(work, library):
        row = rows.get("@" + name, rows.get(re.sub(r"^MPIX?_|_c$", "", name)))
        if name == "MPI_Type_commit" or (row is None and not any(map(words_for, parameters))):
            continue
        assert row is not None, f"{name} makes or frees a handle and has no row"
        assert len(row) >= len(parameters), name
        for word, parameter in zip(row, parameters):
            assert word in (words_for(parameter) or {word}), (name, parameter)
            kind = {"stype": "type", "rtype": "type", "target": "type"}.get(word, word)
            if kind in KINDS.values():
                assert KINDS.get(re.fullmatch(r"(?:const )?MPI_(\w+) \w+", parameter)[1]) == kind, (name, parameter)
            if word in ("sbuf", "rbuf", "buf", "cbuf"):
                assert "void" in parameter and (word != "rbuf" or "const" not in parameter), (name, parameter)
        checked += 1
    assert checked > 300


@pytest.mark.parametrize("library, name", [("mpich", "MPICH"), ("openmpi", "Open MPI")])
def test_the_constants_agree_with_the_installed_header(work, library, name):
    work.run(build(work, library, "abi.c"), name)


@both_libraries
def test_a_correct_program_reports_nothing_and_each_leak_is_found(work, library):
    program = build(work, library, "handles.c")
    record_job(work, library, 2, program, flags=["--error-exitcode", "9", "--fail-on",
                                                 "definite,indirect,possible,handles,fd,mmap,thread,errors,warnings"])
    assert not found(shown(work), "handles.c")

    # MPICH's launcher takes a leaked session for a crash, and would kill the slower rank.
    spare = ["-disable-auto-cleanup"] if library == "mpich" else []
    record_job(work, library, 2, program, "leak", launcher_flags=spare, status=None)
    report = shown(work)
    tags = ["expect", "expect4"] if library == "mpich" else ["expect"]
    assert found(report, "handles.c") == expected("handles.c", 2, *tags)
    assert all(entry["ranks"] == [0, 1] for entry in report["objects"] if entry["type"] != "MPI_Request")
    memory, = (entry for entry in report["objects"] if entry["type"] == "MPI_Alloc_mem memory")
    assert 2 * 5000 <= memory["bytes"] < 2 * 6000
    text = work.leaktrail("report", "--top", "100", "job").stdout
    assert re.search(r"solver, with an attribute of keyval \w+", text) and "scratch.dat" in text
    assert len(re.findall("an attribute of keyval", text)) == 2


@both_libraries
def test_recording_the_launcher_blames_only_the_ranks(work, library):
    program = build(work, library, "one_leak.c")
    work.record(*LAUNCHERS[library], 2, program, flags=["--error-exitcode", "9"], status=9)
    assert found(shown(work, "run.trail"), "one_leak.c") == expected("one_leak.c", 2, "expect")


def test_a_leaked_handle_fails_the_job_and_the_library_gives_the_rank(work):
    program = build(work, "mpich", "one_leak.c", "-no-pie")
    record_job(work, "mpich", 2, program, flags=["--error-exitcode", "9", "--fail-on", "handles"], status=9)
    work.record(program, env={"UCX_TLS": "self,sm"})
    assert [process["rank"] for process in work.report()["processes"]] == [0]


@both_libraries
def test_another_profiling_tool_still_sees_every_call(work, library):
    tool = build(work, library, "tool.c", "-shared", "-fPIC")
    done = record_job(work, library, 2, build(work, library, "one_leak.c", "-Wl,--no-as-needed", tool))
    assert done.stdout.count("tool saw 2") == 2
    assert found(shown(work), "one_leak.c") == expected("one_leak.c", 2, "expect")
    assert "does not know" not in done.stderr and "stand-in" not in done.stderr


@both_libraries
@pytest.mark.parametrize("binding", [77, 90, 2008])
def test_each_fortran_binding(work, library, binding):
    program = build(work, library, "bindings.F90", "-O0", f"-DBINDING={binding}", "-fallow-argument-mismatch",
                    "-ffree-line-length-none")
    record_job(work, library, 2, program, flags=["--buffers=strict"])
    tags = ["expect", "watched"] if has_watchpoints(work) else ["expect"]
    assert found(shown(work), "bindings.F90") == expected("bindings.F90", 2, *tags)
    assert "with an attribute of keyval" in work.leaktrail("report", "job").stdout


@both_libraries
def test_an_exception_from_an_error_handler(work, library):
    record_job(work, library, 2, build(work, library, "exceptions.cpp"))
    report = shown(work)
    seen = found(report, "exceptions.cpp")
    del seen["leak_keyval", "definite"]  # Open MPI's C++ bindings keep the keyval's callbacks in a block
    assert seen == expected("exceptions.cpp", 2, "expect")
    assert {c["severity"] for c in report["checks"] if c["check"] == "mpi-call-failed"} == {"warning"}


@both_libraries
@pytest.mark.parametrize("way, check, mentions", [
    ("abort", "mpi-abort", ["code 3", "MPI_Comm was made at", "MPI_Comm_dup"]),
    ("fail", "mpi-call-failed", ["nvalid rank", "MPI_Comm was made at", "MPI_Datatype was made at", "make_handles"]),
    ("twice", "handle-double-free", ["first freed at", "free_first", "make_handles"]),
])
def test_a_call_that_ends_the_job_shows_its_handles(work, library, way, check, mentions):
    record_job(work, library, 1, build(work, library, "endings.c"), way, status=None)
    assert ("end", check) in found(shown(work), "endings.c")
    assert {c["severity"] for c in shown(work)["checks"]} == {"error"}
    text = work.leaktrail("report", "--show", "errors", "job").stdout
    assert all(mention in text for mention in mentions), text


def test_a_session_and_its_requests_outlive_mpi_finalize(work):
    record_job(work, "mpich", 2, build(work, "mpich", "session.c"), flags=["--buffers=strict"])
    assert found(shown(work), "session.c") == expected("session.c", 2, "expect")


def test_mpi4py(work):
    done = record_job(work, "openmpi", 2, "/usr/bin/python3", SOURCES / "script.py", flags=["--buffers=strict"])
    assert done.stdout.count("True") == 2
    report = shown(work)
    assert not report["checks"]
    leaks = [(o["type"], o["count"], o["stack"][0]["function"]) for o in report["objects"] if o["class"] != "heap"]
    assert leaks == [("MPI_Comm", 2, "MPI_Comm_split")]


@pytest.mark.parametrize("mode", ["on", "strict"])
def test_hpcc_passes_its_own_checks_without_a_false_error(work, mode):
    example = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text()
    settings = re.sub(r"(?m)^\d+( +Ps)", r"1\1", re.sub(r"(?m)^\d+( +Ns)", r"200\1", example))
    (work.path / "hpccinf.txt").write_text(settings)
    record_job(work, "openmpi", 2, shutil.which("hpcc"), flags=[f"--buffers={mode}"])
    assert "Success=1" in (work.path / "hpccoutf.txt").read_text()
    assert not [check for check in shown(work)["checks"] if check["severity"] == "error"]


@pytest.mark.parametrize("privatization", ["dlopen", "mmap"])
def test_simgrid(work, privatization):
    program = work.compile(SOURCES / "one_leak.c", compiler="smpicc")
    (work.path / "platform.xml").write_text(
        '<?xml version="1.0"?><!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">'
        '<platform version="4.1"><cluster id="c" prefix="n" suffix="" '
        'radical="0-3" speed="1Gf" bw="1GBps" lat="1us"/></platform>')
    work.run("smpirun", "-wrapper", f"{LEAKTRAIL} record -o run.trail --", "-np", 4, "-platform", "platform.xml",
             f"--cfg=smpi/privatization:{privatization}", program)
    report = shown(work, "run.trail")
    handles = {"objects": [o for o in report["objects"] if o["class"] == "mpi"], "checks": report["checks"]}
    assert found(handles, "one_leak.c") == {("leak", "MPI_Comm"): 4}


@pytest.mark.parametrize("flags, note", [([], "serial stand-in"), (["-DPROFILED"], "does not know")])
def test_another_library_gets_heap_recording_and_a_note(work, flags, note):
    library = work.compile(SOURCES / "stub.c", "-shared", "-fPIC", *flags, output="libother.so")
    done = work.record(work.compile(SOURCES / "stub.c", "-DCALLER", library))
    assert re.search(f"libother.so .*{note}", " ".join(done.stderr.split()))
    assert [(o["state"], o["bytes"]) for o in shown(work, "run.trail")["objects"]] == [("definite", 48)]


def test_a_statically_linked_mpi_gets_a_note(work):
    library = work.compile(SOURCES / "stub.c", "-c", "-DPROFILED", output="library.o")
    done = work.record(work.compile(SOURCES / "stub.c", "-DCALLER", library), trace="%r.trail", env={"PMI_RANK": "0"})
    assert "linked statically" in done.stderr
