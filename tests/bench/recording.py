#!/usr/bin/env python3
"""What recording costs, beside heaptrack, Valgrind and LeakSanitizer. The exit status is 1 if a target is missed."""
import json
import shutil
import statistics
import subprocess

from measure import WORKLOADS, Bench, Command, main

MOST_CREDIT = 20  # beyond this advantage the added cost is within noise, and would skew the mean
REDIS = """redis-benchmark -s redis.sock -q -P 16 -n 300000 -r 100000 -t set,lpush,sadd
redis-cli -s redis.sock shutdown"""
Row = tuple[float, float, float, float]


def usual_workloads(bench: Bench) -> dict[str, Command]:
    churn = bench.build("churn.c")
    return {
        "churn-1": [churn, "5000000", "1"],
        "churn-2": [churn, "5000000", "2"],
        "python": ["/usr/bin/python3", WORKLOADS / "pyparse.py"],
        "lua": ["lua5.4", WORKLOADS / "trees.lua"],
        "sqlite": ["sqlite3", ":memory:", "-init", WORKLOADS / "index.sql", ".quit"],
        "perl": ["perl", WORKLOADS / "hashes.pl"],
        "clang": ["clang++", "-O1", "-c", WORKLOADS / "regex.cpp", "-o", "/dev/null"],
    }


def compare(bench: Bench, name: str, command: Command, prefix: Command) -> Row:
    native, peer, ours = bench.fastest(*([*prefix, *each] for each in
                                         (command, bench.heaptrack(command), bench.record(command))))
    peer_report, report = bench.fastest(["heaptrack_print", "-l", "-f", bench.peer_trace()],
                                        [bench.tool, "report", "run.trail"], rounds=1)
    counted = int(peer_report.output.split("calls to allocation functions: ")[-1].split()[0])
    whole = json.loads(bench.run([bench.tool, "report", "--format", "json", "--top", "1", "run.trail"]).output)
    scanned = whole["complete"] and whole["processes"][0]["scanned"]
    if not scanned or whole["totals"]["allocations"] < 0.98 * counted:
        raise SystemExit(f"{name}: the trace is incomplete or unscanned")

    def advantage(base: float, theirs: float, own: float) -> float:
        return (theirs - base) / max(own - base, (theirs - base) / MOST_CREDIT)

    row = (advantage(native.wall, peer.wall, ours.wall), advantage(native.cpu, peer.cpu, ours.cpu),
           peer_report.wall / report.wall,
           (bench.folder / "run.trail").stat().st_size / bench.peer_trace().stat().st_size)
    print(f"{name:11}{native.wall:8.2f}{peer.wall:10.2f}{ours.wall:10.2f}" + "".join(f"{x:9.2f}" for x in row),
          flush=True)
    return row


def compare_all(bench: Bench, workloads: dict[str, Command], prefix: Command = ()) -> list[Row]:
    print(f"{'':11}{'seconds':^28}{'times less than heaptrack':^27}{'trace':>9}\n"
          f"{'':11}{'native':>8}{'heaptrack':>10}{'leaktrail':>10}{'+wall':>9}{'+cpu':>9}{'report':>9}{'size x':>9}")
    rows = [compare(bench, name, command, prefix) for name, command in workloads.items()]
    print(f"{'geometric mean':39}" + "".join(f"{statistics.geometric_mean(column):9.2f}" for column in zip(*rows)))
    return rows


def overhead(bench: Bench) -> None:
    rows = compare_all(bench, usual_workloads(bench))
    wall, cpu, report, size = (statistics.geometric_mean(column) for column in zip(*rows))
    bench.judge("added wall time, times less than heaptrack", wall, least=10)
    bench.judge("the same for the worst workload", min(row[0] for row in rows), least=4)
    bench.judge("added CPU time, times less", cpu, least=4)
    bench.judge("report time, times less", report, least=10)
    bench.judge("trace size, times heaptrack's", size, most=1.5)


def other_programs(bench: Bench) -> None:
    shapes = bench.build("shapes.c")
    workloads: dict[str, Command] = {
        "c++": [bench.build("containers.cpp")],
        "handoff": [shapes, "handoff", "3000000"],
        "large": [shapes, "large", "2000000"],
        "big heap": [shapes, "tree", "5000000"],
    }
    if shutil.which("rustc"):
        workloads["rust"] = [bench.build("words.rs")]
    compare_all(bench, workloads)


def server(bench: Bench) -> None:
    redis = ["redis-server", "--port", "0", "--unixsocket", "redis.sock", "--save", ""]
    script = f'"$@" & until redis-cli -s redis.sock ping; do sleep 0.01; done; {REDIS}; wait'
    native, peer, ours = bench.fastest(*(["sh", "-c", script, "sh", *command]
                                         for command in (redis, bench.heaptrack(redis), bench.record(redis))))
    print(f"redis-server, 900,000 requests: native {native.wall:.2f} s, heaptrack {peer.wall:.2f}, "
          f"leaktrail {ours.wall:.2f}")


def one_core(bench: Bench) -> None:
    pinned = ["taskset", "-c", "0"]
    compare_all(bench, usual_workloads(bench), pinned)
    idle = bench.run([*pinned, *bench.record(["sleep", "5"])])
    bench.judge("percent of a core used beside a sleeping program", 100 * idle.cpu / idle.wall, most=2)


def checkers(bench: Bench) -> None:
    """LeakSanitizer is preloaded, which not every program survives."""
    sanitizer = subprocess.check_output(["gcc", "-print-file-name=liblsan.so"], text=True).strip()
    print(f"{'times native':14}{'leaktrail':>10}{'LSan':>10}{'Valgrind':>10}")
    for name, command in usual_workloads(bench).items():
        native, ours = bench.fastest(command, bench.record(command))
        try:
            lsan = bench.fastest(["env", f"LD_PRELOAD={sanitizer}", "LSAN_OPTIONS=exitcode=0", *command])[0].wall
        except subprocess.CalledProcessError:
            lsan = float("nan")
        valgrind = bench.run(["valgrind", "--undef-value-errors=no", "--leak-check=full", *command]).wall
        print(f"{name:14}" + "".join(f"{wall / native.wall:10.1f}" for wall in (ours.wall, lsan, valgrind)), flush=True)


def short_processes(bench: Bench) -> None:
    peer, ours = bench.fastest(bench.heaptrack(["/bin/true"]), bench.record(["/bin/true"]), rounds=10)
    print(f"/bin/true: heaptrack {peer.wall * 1000:.1f} ms, leaktrail {ours.wall * 1000:.1f} ms")
    bench.judge("times less than heaptrack", peer.wall / ours.wall, least=10)
    for shell, program in (("sh", "/bin/true"), ("bash", "/bin/true"), ("bash", "/bin/echo $i")):
        loop = [shell, "-c", f"i=0; while [ $i -lt 1000 ]; do {program}; i=$((i + 1)); done"]
        native, ours = bench.fastest(loop, bench.record(loop))
        bench.judge(f"1,000 of {program} from {shell} ({native.wall:.2f} s), times native",
                    ours.wall / native.wall, most=3)


def threads(bench: Bench) -> None:
    allocations, costs = 16_000_000, {}
    for count in (1, 2, 16, 64):
        command: Command = [bench.build("churn.c"), str(allocations), str(count)]
        native, ours = bench.fastest(command, bench.record(command))
        costs[count] = (ours.cpu - native.cpu) / (2 * allocations)
        print(f"{count:2} threads: {costs[count] * 1e9:.1f} ns of added CPU per event, "
              f"{2 * allocations / ours.wall / 1e6:.1f} M events per second")
    bench.judge("CPU per event, times that with one thread", max(costs.values()) / costs[1], most=1.5)


if __name__ == "__main__":
    main(__doc__, overhead, other_programs, server, one_core, short_processes, threads, checkers)
