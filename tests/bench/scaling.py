#!/usr/bin/env python3
"""Memory, scans and readers at large sizes, and growth at ten times the size. The exit status is 1 on a miss."""
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time
from pathlib import Path

from measure import ENV, HERE, Bench, Command, main

MOST_GROWTH = 15  # in CPU time, for ten times the size; cache misses take it somewhat above 10


def peaks(bench: Bench, command: Command) -> tuple[float, float]:
    """The peak resident MB of a workload, and of its parent up to the workload's end."""
    own, parent, _ = bench.run(command).output.split()
    return int(own) * 1024 / 1e6, int(parent) * 1024 / 1e6


def memory(bench: Bench) -> None:
    shapes = bench.build("shapes.c")
    for threads in (1, 64):
        command: Command = [shapes, "threads", "500000", str(threads)]
        added = peaks(bench, bench.record(command))[0] - peaks(bench, command)[0]
        bench.judge(f"MB added to a program with {threads} busy threads", added, most=8 + threads)
    empty, full = (peaks(bench, bench.record([shapes, "tree", blocks]))[1] for blocks in ("1", "10000000"))
    bench.judge("collector's bytes per live block", (full - empty) / 10, most=64)


def long_churn(bench: Bench) -> None:
    seconds = int(os.environ.get("CHURN_SECONDS", 600))
    bench.run(bench.record([bench.build("shapes.c"), "seconds", "1"]))  # fills the symbol cache
    short, long = (peaks(bench, bench.record([bench.build("shapes.c"), "seconds", str(length)], trace="/dev/null"))[1]
                   for length in (seconds // 20, seconds))
    print(f"collector: {short:.1f} MB after {seconds // 20} s, {long:.1f} MB after {seconds} s")
    bench.judge("times as much", long / short, most=1.2)


def scan(bench: Bench) -> None:
    """From the return of main until the verdict has been printed."""
    def exit_time(command: Command) -> float:
        costs = [bench.run(command) for _ in range(bench.rounds)]
        return min(cost.ended - float(cost.output.split()[-1]) for cost in costs)

    ours = exit_time(bench.record([bench.build("shapes.c"), "tree", "10000000"]))
    lsan = exit_time([bench.build("shapes.c", "-fsanitize=leak"), "tree", "10000000"])
    print(f"10 M live blocks: leaktrail {ours:.2f} s, LeakSanitizer {lsan:.2f} s")
    bench.judge("times LeakSanitizer's", ours / lsan, most=1)


def pause(bench: Bench) -> None:
    """The longest that a program stands still under periodic snapshots."""
    for size in (32, 1024, 65536):
        command: Command = [bench.build("shapes.c"), "gigabyte", str(size)]
        stood = float(bench.run(bench.record(command, "--snapshot-every", "2s")).output.split()[0])
        print(f"1 GB in blocks of {size} bytes: {stood:.2f} s")


def watch_viewer(bench: Bench, trace: str) -> tuple[float, float]:
    """Seconds until the first screen, and peak MB after some seeks."""
    terminal, side = pty.openpty()
    fcntl.ioctl(side, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
    start, seen = time.monotonic(), b""
    with subprocess.Popen([bench.tool, "view", trace], cwd=bench.folder, env={**ENV, "TERM": "xterm"},
                          stdin=side, stdout=side) as viewer:
        while b"struct node" not in seen:
            seen += os.read(terminal, 1 << 16)
        first_screen = time.monotonic() - start
        for key in b"p<<<>0$":
            os.write(terminal, bytes([key]))
            while select.select([terminal], [], [], 1)[0]:
                os.read(terminal, 1 << 16)
        peak = int(Path(f"/proc/{viewer.pid}/status").read_text().split("VmHWM:")[1].split()[0])
        viewer.terminate()
    os.close(terminal)
    os.close(side)
    return first_screen, peak * 1024 / 1e6


def long_trace(bench: Bench) -> None:
    command: Command = [bench.build("shapes.c"), "tree", "1000000", "49500000"]
    duration = bench.run(bench.record(command)).wall
    bench.run(bench.heaptrack(command))
    peer = bench.run(["heaptrack_print", "-l", "-f", bench.peer_trace()]).wall
    seeking: list[Command] = [[bench.tool, "report", "--at", f"{duration * part / 10:.3f}s", "run.trail"]
                              for part in range(1, 8)]
    report, *seeks = bench.fastest([bench.tool, "report", "run.trail"], *seeking)
    seek = max(cost.wall for cost in seeks)
    first_screen, peak = watch_viewer(bench, "run.trail")
    print(f"100 M events, 1 M live: heaptrack_print {peer:.2f} s, report {report.wall * 1000:.0f} ms, "
          f"first screen {first_screen * 1000:.0f} ms, slowest report --at {seek * 1000:.0f} ms")
    bench.judge("report and first screen, times faster", peer / max(report.wall, first_screen), least=20)
    bench.judge("open and seek, times faster", peer / seek, least=50)
    bench.judge("viewer's MB", peak, most=256)
    bench.run(bench.record([*command[:-1], "499500000"]))
    bench.judge("viewer's memory at ten times the events, times that",
                watch_viewer(bench, "run.trail")[1] / peak, most=1.2)


def growth(bench: Bench) -> None:
    shapes, stacks = bench.build("shapes.c"), bench.folder / "many_stacks"
    subprocess.run(["gcc", "-O2", "-g", "-o", stacks, HERE / "many_stacks.c"], check=True)
    loop = "i=0; while [ $i -lt {} ]; do /bin/echo; i=$((i + 1)); done"
    pairs: dict[str, tuple[Command, Command, float]] = {
        "events": ([shapes, "tree", "1", "5000000"], [shapes, "tree", "1", "50000000"], 10),
        "live blocks": ([shapes, "tree", "2000000"], [shapes, "tree", "20000000"], 10),
        "stacks": ([stacks, "17", "1"], [stacks, "20", "1"], 8),
        "threads": ([shapes, "threads", "2000", "500"], [shapes, "threads", "2000", "5000"], 10),
        "processes": (["sh", "-c", loop.format(1000)], ["sh", "-c", loop.format(10000)], 10),
    }
    for name, (small, large, factor) in pairs.items():
        usual, bigger = bench.fastest(bench.record(small), bench.record(large), rounds=1)
        bench.judge(f"CPU for ten times the {name} ({usual.cpu:.2f} s), times as much",
                    bigger.cpu / usual.cpu * 10 / factor, most=MOST_GROWTH)


if __name__ == "__main__":
    main(__doc__, memory, scan, pause, long_trace, growth, long_churn)
