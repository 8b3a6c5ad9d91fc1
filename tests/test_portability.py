"""The probe works however a distribution builds it, and the code stays fit for aarch64 and for glibc 2.28."""
import platform
import re
import shutil

import pytest

import test_known_answers as known
from harness import BUILD, LEAKTRAIL, PROGRAMS, ROOT, Workspace

HARDENED = ("-O2 -g -flto=auto -ffat-lto-objects -fexceptions -fstack-protector-strong -fstack-clash-protection "
            "-fno-omit-frame-pointer -Wformat -Werror=format-security -Wp,-D_FORTIFY_SOURCE=3")
BRANCH_PROTECTION = {"x86_64": "-fcf-protection", "aarch64": "-mbranch-protection=standard"}
BUILDS = {
    "clang": ["CC=clang", "CFLAGS=-O2"],
    "unoptimised": ["CFLAGS=-O0"],
    "hardened": [f"CFLAGS={HARDENED} {BRANCH_PROTECTION[platform.machine()]}", "CPPFLAGS=-D_FILE_OFFSET_BITS=64",
                 "LDFLAGS=-flto=auto -Wl,-z,relro,-z,now,-Bsymbolic-functions,--as-needed"],
}
# These depend most on the shape of the probe's own frames.
SENSITIVE = ["plain_main.c", "operators.cpp", "realloc_edges.c", "signal_handlers.c", "tiny_thread_stack.c",
             "dlclose_same_address.c", "exit_from_function.c", "underscore_exit.c", "vfork_spawn_system.c"]

# In glibc 2.28 under an older version, in another of its libraries, or as a macro.
RENEWED = re.compile(r"__libc_start_main|__isoc23_\w+|[fl]?stat(at)?(64)?|(exp|log|pow|fmod|hypot)2?f?|"
                     r"dl(open|close|v?sym|error|addr1?|info)|sem_(init|post|wait|timedwait|destroy)|"
                     r"pthread_(?!\w*(clock(wait|lock|join)|sigmask_np))\w+")


def make(work, *arguments):
    work.run("make", "-s", "-C", ROOT, f"BUILD={work.path}", "WERROR=-Werror", *arguments, env={"MAKEFLAGS": ""},
             timeout=600)


class OtherProbe(Workspace):
    def leaktrail(self, *arguments, **options):
        return self.run(self.path / "leaktrail", *arguments, **options)


@pytest.mark.parametrize("build", BUILDS)
def test_the_probe_gives_the_known_answers(tmp_path, build):
    work = OtherProbe(tmp_path)
    make(work, *BUILDS[build], tmp_path / "libleaktrail.so")
    shutil.copy(LEAKTRAIL, tmp_path)
    for name in SENSITIVE:
        source = PROGRAMS / "known" / name
        known.test_report_matches_the_header(work, source, (known.header(source, "flags") or [[]])[0])


def test_the_code_for_aarch64_compiles(work):
    make(work, "CC=aarch64-linux-gnu-gcc", "CFLAGS=-O1 -mbranch-protection=standard", "SANITIZE=",
         work.path / "libleaktrail.so", *(work.path / f"tool/recorder/scan/{name}.o" for name in ("stop", "waits")))
    assert "AArch64" in work.run("readelf", "-h", "libleaktrail.so").stdout


@pytest.mark.parametrize("file", ["leaktrail", "libleaktrail.so"])
def test_nothing_newer_than_glibc_2_28_is_required(work, file):
    needed = re.findall(r" U (\w+)@+GLIBC_2\.(\d+)", work.run("nm", "-D", BUILD / file).stdout)
    assert len(needed) > 10
    # libgcc is linked in, and uses _dl_find_object only if it was itself built for a glibc that has it.
    assert {name for name, minor in needed if int(minor) > 28 and not RENEWED.fullmatch(name)} <= {"_dl_find_object"}
