#!/usr/bin/env python3
"""Time the commands that read traces: each beside a plain `report` of the same input, and whole jobs by their size.

Figures are CPU time, the least of several rounds. The exit status is 1 if a target is missed.
"""
import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
FORMATS = ("json", "folded", "massif", "sarif")
MOST_RATIO = 3  # to a plain report
MOST_JOB_GROWTH = 1.5  # of the time per trace, from the smallest job to the largest
MOST_JOB_BYTES = 1 << 30
PYTHON_WORK = "import ast, inspect, json, typing; kept = [ast.parse(inspect.getsource(typing)) for _ in range(20)]"


class Bench:
    def __init__(self, tool: Path, folder: Path, rounds: int) -> None:
        self.tool, self.folder, self.rounds = tool, folder, rounds

    def record(self, name: str, *command: str | Path, **env: str) -> Path:
        trace = self.folder / name
        subprocess.run([self.tool, "record", "-o", trace, "--", *command], env={**os.environ, **env}, check=True,
                       stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        return trace

    def cost(self, *arguments: str | Path) -> tuple[float, int]:
        """CPU seconds and peak bytes."""
        costs = []
        for _ in range(self.rounds):
            child = subprocess.Popen([self.tool, *arguments], stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            if status:
                sys.exit(f"{arguments} failed")
            costs.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024))
        return min(costs)

    def write_suppressions(self, trace: Path) -> Path:
        """1,000 entries of both syntaxes, from the trace's own function names. One in fifty is left able to match."""
        report = json.loads(subprocess.check_output([self.tool, "report", "--format", "json", "--show", "all",
                                                     "--top", "2000", trace]))
        names = sorted({frame["function"].split("(")[0].split()[-1] for found in report["objects"]
                        for frame in found["stack"][2:-4] if frame["function"] and frame["function"][0] != "("})
        pick = random.Random(1)
        entries = []
        for number in range(1000):
            one, other = pick.choices(names or ["main"], k=2)
            last = other if number % 50 == 0 else f"{other}_{number}"
            frames = pick.choice([f"fun:malloc\n...\nfun:{last}", f"...\nfun:*{one}*\n...\nfun:{last}*",
                                  f"fun:*alloc\nobj:*\n...\nfun:{one}\nobj:*/lib{last}.so*", ""])
            entries.append(f"{{\n{number}\nMemcheck:Leak\n{frames}\n}}\n" if frames else f"leak:{last}\n")
        path = self.folder / "thousand.supp"
        path.write_text("".join(entries))
        return path

    def compare_readers(self, trace: Path) -> bool:
        twin = self.folder / "twin.trail"
        twin.write_bytes(trace.read_bytes())
        plain, memory = self.cost("report", trace)
        ratios = [self.cost("diff", trace, twin)[0] / (2 * plain),
                  *(self.cost("report", "--format", name, trace)[0] / plain for name in FORMATS),
                  self.cost("report", "--suppressions", self.write_suppressions(trace), trace)[0] / plain]
        print(f"{trace.stem:12}{plain * 1000:10.1f}{memory >> 20:6}" + "".join(f"{ratio:8.2f}" for ratio in ratios),
              flush=True)
        return max(ratios) <= MOST_RATIO

    def compare_jobs(self, program: Path, sizes: list[int]) -> bool:
        (self.folder / "job").mkdir()
        traces = [self.record(f"job/{rank}.trail", program, "10", "4", PMI_RANK=str(rank), PMI_SIZE=str(sizes[-1]))
                  for rank in range(sizes[-1])]
        costs = [self.cost("report", *sorted(self.folder.glob("job/*"))[:size]) for size in sizes]
        for size, (seconds, memory) in zip(sizes, costs):
            print(f"{size:5} of {len(traces)} ranks: {seconds * 1000:7.1f} ms, {memory >> 20} MiB")
        return costs[-1][0] / sizes[-1] <= MOST_JOB_GROWTH * costs[0][0] / sizes[0] and costs[-1][1] <= MOST_JOB_BYTES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", nargs="*", type=Path, help="time these, and nothing else")
    parser.add_argument("--leaktrail", type=Path, default=HERE.parent.parent / "build/leaktrail")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.leaktrail, Path(folder), options.rounds)
        program = bench.folder / "many_stacks"
        subprocess.run(["gcc", "-O2", "-g", "-o", program, HERE / "many_stacks.c"], check=True)
        traces = options.traces or [
            bench.record("python.trail", sys.executable, "-c", PYTHON_WORK, PYTHONMALLOC="malloc"),
            bench.record("1M-stacks.trail", program, "20", "1"),
            bench.record("10M-blocks.trail", program, "6", "156250")]
        print(f"{'':12}{'report':>16}{'times a plain report of the same input':>48}\n{'':12}{'ms':>10}{'MiB':>6}"
              + "".join(f"{name:>8}" for name in ("diff", *FORMATS, "1000 s.")))
        met = [bench.compare_readers(trace) for trace in traces]
        met += [] if options.traces else [bench.compare_jobs(program, [64, 256, 1024])]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
