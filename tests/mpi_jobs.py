"""Builds and runs the programs of tests/programs/mpi, and reads what they say must be found in them."""
import fcntl
import json
import os
import platform
import re
import shutil
from collections import Counter

import pytest

from harness import LEAKTRAIL, PROGRAMS

SOURCES = PROGRAMS / "mpi"
LAUNCHERS = {
    "mpich": "env UCX_TLS=self,sm mpirun.mpich -launcher fork -hosts localhost -n".split(),
    "openmpi": ["mpirun.openmpi", *(["--allow-run-as-root"] if os.geteuid() == 0 else []),
                *"--oversubscribe --bind-to none --mca mpi_yield_when_idle 1 --mca pml ob1 --mca btl self,vader"
                 " --mca osc sm,pt2pt --mca oob_tcp_if_include lo -n".split()],
}
both_libraries = pytest.mark.parametrize("library", LAUNCHERS)


def build(work, library, source, *flags):
    driver = {"c": "mpicc", "cpp": "mpicxx", "F90": "mpif90"}[source.split(".")[1]]
    return work.compile(SOURCES / source, *flags, compiler=f"{driver}.{library}")


def record_job(work, library, ranks, *command, flags=(), launcher_flags=(), **options):
    """Records each rank into a new folder `job`."""
    folder = work.path / "job"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    done = work.run(*LAUNCHERS[library], ranks, *launcher_flags, LEAKTRAIL, "record", "-o", "job/run.trail", *flags,
                    "--", *command, **options)
    for trace in folder.iterdir():
        with trace.open() as file:
            fcntl.lockf(file, fcntl.LOCK_SH)  # the launcher does not wait for the collector of a rank that it killed
    return done


def shown(work, trace="job"):
    """The report as a user gets it."""
    return json.loads(work.leaktrail("report", "--format", "json", trace).stdout)


def has_watchpoints(work):
    probe = work.compile(SOURCES / "no_watchpoints.c")
    return platform.machine() == "x86_64" and work.run(probe, status=None).returncode == 0


def cases(source):
    """The functions of a program that stand for a case each, with the comment above them."""
    pattern = r"((?:^ *[/*!].*\n)*) *(?:CASE|subroutine) (\w+)\("
    return {name: comment for comment, name in re.findall(pattern, (SOURCES / source).read_text(), re.M)}


def expected(source, ranks, *tags):
    wanted = Counter()
    for name, comment in cases(source).items():
        for line in re.findall(rf"\b(?:{'|'.join(tags)}): (.*?)(?: \*/)?$", comment, re.M):
            for word in line.split():
                what, _, count = word.partition("*")
                wanted[name, what] += ranks * int(count or 1)
    return wanted


def case_of(entry, names):
    functions = [re.split(r"[( .]", (frame["function"] or "?").split("::")[-1].split("_MOD_")[-1])[0]
                 for frame in entry["stack"]]
    return next((function for function in functions if function in names), " < ".join(functions))


def found(report, source):
    """Counts checks by name, handles by the first word of their type and heap blocks by state, for each case."""
    seen, names = Counter(), cases(source)
    for entry in report["objects"] + report["checks"]:
        what = entry.get("check") or (entry["type"].split()[0] if entry["class"] == "mpi" else entry["state"])
        seen[case_of(entry, names), what] += entry["count"]
    return seen
