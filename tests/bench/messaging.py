#!/usr/bin/env python3
"""What recording costs MPI programs on two ranks over shared memory. The exit status is 1 on a miss."""
import os
import re
import subprocess
from pathlib import Path

from measure import WORKLOADS, Bench, Command, main

LAUNCHERS = {
    "mpich": "mpirun.mpich -launcher fork -hosts localhost -bind-to core -n".split(),
    "openmpi": ["mpirun.openmpi", *(["--allow-run-as-root"] if os.geteuid() == 0 else []),
                *"--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo -n".split()],
}
MODES = ("on", "strict")


def build(bench: Bench, library: str) -> Path:
    program = bench.folder / f"messages-{library}"
    subprocess.run([f"mpicc.{library}", "-O2", "-g", "-o", program, WORKLOADS / "messages.c"], check=True)
    return program


def jobs(bench: Bench, library: str, ranks: int, *command: str | Path) -> list[Command]:
    """The native job, and then one for each mode."""
    recorded = [bench.record(command, f"--buffers={mode}") for mode in MODES]
    return [[*LAUNCHERS[library], str(ranks), *each] for each in [command, *recorded]]


def latency(bench: Bench) -> None:
    for library in LAUNCHERS:
        program = build(bench, library)
        for size, rounds in ((8, 50000), (64 << 10, 2000), (4 << 20, 20)):
            commands = jobs(bench, library, 2, program, "pingpong", str(size), str(rounds))
            runs = [[float(bench.run(command).output) for command in commands] for _ in range(bench.rounds)]
            native, default, strict = (min(run[i] for run in runs) for i in range(len(commands)))
            print(f"     {library}, {size} bytes one way: {native:.2f} us, {default:.2f} recorded, {strict:.2f} strict")
            if size == 8:
                bench.judge(f"{library}: times the latency of 8 bytes", default / native, most=4)


def pending(bench: Bench) -> None:
    program = build(bench, "mpich")
    few, many = bench.fastest(*(jobs(bench, "mpich", 1, program, "pending", count)[1] for count in ("10000", "100000")))
    print(f"     100,000 pending receives and as many sends: {float(many.output):.3f} s")
    bench.judge("times the CPU time for ten times the pending requests", many.cpu / few.cpu, most=15)


def hpcc(bench: Bench) -> None:
    example = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text()
    for size in (2000, 4000):
        settings = re.sub(r"(?m)^\d+( +Ps)", r"1\1", re.sub(r"(?m)^\d+( +Ns)", rf"{size}\1", example))
        (bench.folder / "hpccinf.txt").write_text(settings)
        native, default, strict = (cost.wall for cost in bench.fastest(*jobs(bench, "openmpi", 2, "hpcc")))
        print(f"     N = {size}: {native:.2f} s, {default:.2f} recorded, {strict:.2f} strict")
        bench.judge(f"percent that hpcc is slower at N = {size}", 100 * (default / native - 1), most=5)


if __name__ == "__main__":
    main(__doc__, latency, pending, hpcc)
