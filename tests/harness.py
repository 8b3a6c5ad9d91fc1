"""What every test needs: compile a program, record it, read the report."""
import json
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("LEAKTRAIL_BUILD", "build")
LEAKTRAIL = BUILD / "leaktrail"
SANITIZED = LEAKTRAIL.exists() and b"__asan_init" in LEAKTRAIL.read_bytes()
WITHOUT_PTRACE = {"LSAN_OPTIONS": "detect_leaks=0"}  # which a sanitized build needs to check itself for leaks
PROGRAMS = ROOT / "tests" / "programs"


def functions(entry):
    """The function names of an object's or check's stack, without arguments or clone suffixes."""
    return [re.split(r"[( .]", frame["function"] or "?")[0] for frame in entry["stack"]]


def made_in(report, function, state=None):
    return [o for o in report["objects"] if function in functions(o) and state in (None, o["state"])]


def leaked(report):
    return [o for o in report["objects"] if o["state"] == "leaked"]


def total(objects):
    return sum(o["count"] for o in objects), sum(o["bytes"] for o in objects)


class Workspace:
    """A scratch folder in which commands run."""

    def __init__(self, path):
        self.path = path
        self.env = dict(os.environ, DEBUGINFOD_URLS="", XDG_CACHE_HOME=str(path.parent / "cache"))
        # A sanitizer's own status, 1, would look like a failed gate.
        self.env.update({name: f"exitcode=99:{os.environ.get(name, '')}"
                         for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS") if SANITIZED})

    def run(self, *command, status=0, env=None, timeout=120, **options):
        """Runs a command and requires its exit status, unless `status` is None."""
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run([str(word) for word in command], cwd=self.path, env={**self.env, **(env or {})},
                              capture_output=True, text=True, errors="replace", timeout=timeout, **options)
        assert status in (None, done.returncode), f"{command} gave {done.returncode}:\n{done.stderr[-3000:]}"
        return done

    def compile(self, source, *flags, compiler=None, output=None):
        """Compiles a file of tests/programs, or one given by absolute path, and returns the program's path."""
        source = PROGRAMS / source
        program = self.path / (output or source.stem)
        self.run(compiler or ("g++" if source.suffix == ".cpp" else "gcc"), "-O2", "-g", "-D_GNU_SOURCE", "-pthread",
                 f"-I{ROOT}", f"-I{ROOT}/recorder/include", "-o", program, source, *flags)
        return program

    def leaktrail(self, *arguments, **options):
        return self.run(LEAKTRAIL, *arguments, **options)

    def record(self, *command, trace="run.trail", flags=(), **options):
        return self.leaktrail("record", "-o", trace, *flags, "--", *command, **options)

    def report(self, *arguments, trace="run.trail"):
        """The JSON report, of everything unless the arguments say otherwise."""
        shown = () if "--show" in arguments else ("--show", "all")
        return json.loads(self.leaktrail("report", "--format", "json", *shown, *arguments, trace).stdout)
