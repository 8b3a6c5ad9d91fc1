"""Traces written to order through tests/programs/scribe.c, for runs that are hard or slow to record."""
import fcntl
import subprocess
from dataclasses import dataclass

from harness import PROGRAMS, ROOT

CLASSES = "heap mpi ucx verbs user fd mmap thread loan".split()
STATES = "live definite indirect possible reachable leaked held ignored".split()
CHECKS = ("double-free invalid-free mismatched-free handle-use-after-free handle-double-free request-freed-active "
          "request-not-completed mpi-call-failed mpi-abort send-buffer-modified").split()
ENDS = "unknown exit signal exec".split()
ORIGINS = "spawn fork exec".split()
NO_HOLDER = 2 ** 32 - 1
LIBC = "/usr/lib/libc.so.6"


@dataclass(frozen=True)
class Call:
    """A frame. Stacks may give a plain name instead."""
    function: str = ""
    line: int = 10
    file: str = "/src/app/app.c"
    module: str = "/src/app/app"
    linkage: str = ""
    aliases: str = ""
    column: int = 5
    function_line: int = 1
    inlined: tuple = ()  # Calls, innermost first


STARTUP = (Call("__libc_start_call_main", 0, "", LIBC), Call("__libc_start_main", 0, "", LIBC), Call("_start", 0, ""))


@dataclass(eq=False)
class Block:
    id: int
    size: int
    site: int
    maker: int
    label: str
    state: str
    kind: str = "heap"
    holder: "Block" = None
    via: str = ""
    points_at: tuple = ()


class Trace:
    """One process is written at a time: begin it with process(), and it ends at the next or with the trace."""

    def __init__(self, name="run.trail", build="b0", began=10 ** 15):
        self.lines, self.build, self.ids, self.counts = [], build, {}, {}
        self.live, self.final = None, False
        self.say("file", name, began)

    def say(self, command, *fields):
        words = ("x" + f.encode("utf-8", "surrogateescape").hex() if isinstance(f, str) else str(int(f))
                 for f in fields)
        self.lines.append(" ".join((command, *words)))

    def next_id(self, table):
        self.counts[table] = self.counts.get(table, 0) + 1
        return self.counts[table]

    def row(self, table, *fields):
        if (table, fields) not in self.ids:
            self.ids[table, fields] = self.next_id(table)
            self.say(table, *fields)
        return self.ids[table, fields]

    def frame(self, call):
        symbols = [field for c in (*call.inlined, call) if c.function for field in
                   (c.function, c.linkage or c.function, c.aliases, c.file, c.line, c.column, c.function_line)]
        module = self.row("module", call.module, self.build + call.module)
        return self.row("frame", module, 0, 0x1000 + call.line, *symbols)

    def stack(self, *calls):
        """Innermost first, from the recorded call on. main and the start-up code are added."""
        stack = 0
        for call in reversed((*calls[1:], "main", *STARTUP)):
            stack = self.row("stack", stack, self.frame(Call(call) if isinstance(call, str) else call))
        return self.row("stack", stack, self.row("frame", 0, 2, 0, calls[0], calls[0], "", "", 0, 0, 0))

    def process(self, *command, parent=0, origin="spawn", rank=-1, ranks=-1, began=0, ended=10 ** 6, end="exit",
                no_verdict=""):
        self.end_process()
        self.live, self.final = [], end != "exec" and not no_verdict
        self.counts["object"] = 0
        process = self.next_id("process")
        self.say("process", 100 + process, parent, ORIGINS.index(origin), rank, ranks, began, ended, ENDS.index(end),
                 no_verdict, *(command or ["./app"]))
        return process

    def at(self, seconds, resident=0):
        self.say("time", round(seconds * 10 ** 6), resident)

    def thread(self, number, name):
        self.say("thread", number, name)

    def make(self, size, *calls, state="definite", kind="heap", type="", label="", entry="malloc", wrappers=0, **links):
        """An object, which has `state` in the scans from now on."""
        if self.live is None:
            self.process()
        site = self.row("site", self.stack(entry, *calls), CLASSES.index(kind), type, wrappers)
        self.say("birth", CLASSES.index(kind), site, size, label)
        self.live.append(Block(self.next_id("object"), size, site, self.counts["process"], label, state, kind, **links))
        return self.live[-1]

    def handle(self, type, entry, *calls, kind="mpi", label=""):
        return self.make(0, *calls, state="leaked", kind=kind, type=type, entry=entry, label=label)

    def inherit(self, block, state):
        self.live.append(Block(block.id, block.size, block.site, block.maker, block.label, state))

    def free(self, block, *calls):
        self.live.remove(block)
        self.say("free", CLASSES.index(block.kind), block.id, block.size, self.stack(*calls) if calls else 0)

    def check(self, name, *calls, warning=False, count=1, message="what happened", related=(), about=None):
        stacks = [field for role, stack in related for field in (role, self.stack(*stack))]
        self.say("check", self.next_id("check"), CHECKS.index(name), warning, count, self.stack(*calls), calls[0],
                 message, *((about.id, about.site, about.size) if about else (0, 0, 0)), *stacks)

    def scan(self, final=False):
        index = {block: i for i, block in enumerate(self.live)}
        for block in self.live:
            self.say("node", block.id, block.size, 0 if block.maker == self.counts["process"] else block.maker,
                     block.site, STATES.index(block.state), index.get(block.holder, NO_HOLDER), block.label, block.via)
            for target in block.points_at:
                self.say("edge", index[block], index[target])
        self.say("scan", final)

    def end_process(self):
        if self.live is not None:
            if self.final:
                self.scan(final=True)
            self.say("close")
        self.live = None

    def script(self):
        self.end_process()
        return "\n".join((*self.lines, "finish\n"))


def write(work, *traces):
    """Writes the traces into the workspace. All workers of a test run share one build of the scribe."""
    shared = work.path.parent.parent if work.path.parent.name.startswith("popen-gw") else work.path.parent
    scribe = shared / "scribe"
    with open(shared / "scribe.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not scribe.exists():
            subprocess.run(["gcc", "-D_GNU_SOURCE", '-DLEAKTRAIL_VERSION=""', f"-I{ROOT}", "-o", scribe,
                            PROGRAMS / "scribe.c", *(ROOT / "format").rglob("*.c"), "-llz4", "-lxxhash", "-pthread"],
                           check=True)
    work.run(scribe, input="".join(trace.script() for trace in traces))
