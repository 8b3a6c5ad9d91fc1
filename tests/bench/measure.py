"""What the benchmarks share: building workloads, timing commands in interleaved rounds, and judging targets."""
import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORKLOADS = HERE / "workloads"
ENV = dict(os.environ, PYTHONMALLOC="malloc", DEBUGINFOD_URLS="", UCX_TLS="self,sm")
Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float  # of every process, the collector included
    output: str
    ended: float  # by the monotonic clock


class Bench:
    def __init__(self, tool: Path, folder: Path, rounds: int) -> None:
        self.tool, self.folder, self.rounds = tool, folder, rounds
        self.misses = 0

    def build(self, source: str, *flags: str) -> Path:
        path = WORKLOADS / source
        program = self.folder / "".join([path.stem, *flags])
        compiler = {".c": ["gcc", "-O2", "-pthread"], ".cpp": ["g++", "-O2"], ".rs": ["rustc", "-O"]}[path.suffix]
        if not program.exists():
            subprocess.run([*compiler, "-g", *flags, "-o", program, path], check=True)
        return program

    def record(self, command: Command, *flags: str, trace: str = "run.trail") -> Command:
        return [self.tool, "record", "-o", trace, *flags, "--", *command]

    def heaptrack(self, command: Command) -> Command:
        return ["heaptrack", "-o", "peer", *command]

    def peer_trace(self) -> Path:
        return next(self.folder.glob("peer.*"))

    def run(self, command: Command) -> Cost:
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
        done = subprocess.run(command, env=ENV, cwd=self.folder, check=True, text=True, errors="replace",
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        end, after = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return Cost(end - start, cpu, done.stdout, end)

    def fastest(self, *commands: Command, rounds: int = 0) -> list[Cost]:
        """The least wall and CPU time of each command, since noise only adds time."""
        runs = [[self.run(command) for command in commands] for _ in range(rounds or self.rounds)]
        return [Cost(min(c.wall for c in costs), min(c.cpu for c in costs), costs[-1].output, costs[-1].ended)
                for costs in zip(*runs)]

    def judge(self, what: str, value: float, least: float = float("-inf"), most: float = float("inf")) -> None:
        met = least <= value <= most
        self.misses += not met
        target = f"at least {least:g}" if least > float("-inf") else f"at most {most:g}"
        print(f"{'ok  ' if met else 'MISS'} {what}: {value:.2f} ({target})", flush=True)


def main(description: str | None, *parts: Callable[[Bench], None]) -> None:
    names = [part.__name__ for part in parts]
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(names)} (default: all)")
    parser.add_argument("--leaktrail", type=Path, default=HERE.parent.parent / "build/leaktrail")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.leaktrail.resolve(), Path(folder), options.rounds)
        for name in options.parts or names:
            print(f"\n== {name}", flush=True)
            parts[names.index(name)](bench)
    sys.exit(bench.misses > 0)
