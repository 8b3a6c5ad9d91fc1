"""Random pointer graphs and random suppression patterns, judged by both leaktrail and Valgrind.

LEAKTRAIL_SEEDS=100 tries more programs than usual.
"""
import os
import random
import re
import xml.etree.ElementTree as ElementTree
from collections import Counter

import pytest

from harness import functions, total

SEEDS = range(int(os.environ.get("LEAKTRAIL_SEEDS", 2)))
STATES = {"Leak_DefinitelyLost": "definite", "Leak_IndirectlyLost": "indirect", "Leak_PossiblyLost": "possible",
          "Leak_StillReachable": "reachable"}
ALLOCATORS = {"malloc": "malloc({})", "calloc": "calloc(1, {})"}
RELAYS = "parse parse_line load_a load_b reload step".split()


class Graph:
    """Block N is made by `make_N`, which a random chain of relays calls, and has a size that no other block has."""

    def __init__(self, seed, count=150):
        self.random = pick = random.Random(seed)
        self.sizes = pick.sample(range(64, 64 + 8 * count), count)
        self.allocators = [pick.choice(list(ALLOCATORS)) for _ in range(count)]
        self.relays = [pick.choices(RELAYS, k=pick.randrange(5)) for _ in range(count)]
        self.roots = [(block, self.offset()) for block in pick.sample(range(count), count // 8)]
        # Pointers stay among neighbours, which makes many small structures with rings and shared members.
        self.pointers = [[((block + pick.randint(-4, 4)) % count, self.offset())
                          for _ in range(pick.choice([0, 0, 1, 1, 2, 3]))] for block in range(count)]

    def offset(self):
        return self.random.choice([0, 0, 0, 0, 16, 33, 48])

    def stack(self, block):
        return [self.allocators[block], f"make_{block}", *self.relays[block], "build", "main"]

    def source(self):
        lines = ["#include <stdlib.h>", "#include <string.h>", "typedef void *step_t(void **rest);",
                 "#define STEP __attribute__((noipa, optimize(\"no-optimize-sibling-calls\"))) void *",
                 f"char *volatile roots[{len(self.roots)}], *volatile all[{len(self.sizes)}];"]
        lines += [f"STEP {name}(void **rest) {{ return ((step_t *)*rest)(rest + 1); }}" for name in RELAYS]
        for block, size in enumerate(self.sizes):
            call = ALLOCATORS[self.allocators[block]].format(size)
            lines.append(f"STEP make_{block}(void **rest) {{ void *volatile p={call}; return memset(p, 0, {size}); }}")
        lines.append("STEP build(void) {")
        for block in range(len(self.sizes)):
            first, *rest = reversed(self.stack(block)[1:-2])
            lines.append(f"all[{block}] = {first}((void *[]){{{', '.join([*rest, '0'])}}});")
        for block, targets in enumerate(self.pointers):
            lines += [f"((char **)all[{block}])[{2 + i}] = all[{to}] + {offset};"
                      for i, (to, offset) in enumerate(targets)]
        lines += [f"roots[{i}] = all[{block}] + {offset};" for i, (block, offset) in enumerate(self.roots)]
        lines += [f"for (int i = 0; i < {len(self.sizes)}; i++) all[i] = 0;", "return 0; }",
                  "STEP scrub(void) { volatile char room[16384];",
                  "for (int i = 0; i < 16384; i++) room[i] = 0; return 0; }",
                  "int main(void) { build(); scrub(); return 0; }"]
        return "\n".join(lines)

    def reached_from(self, blocks):
        reached, pending = set(), list(blocks)
        while pending:
            fresh = {to for to, _ in self.pointers[pending.pop()]} - reached
            reached |= fresh
            pending += fresh
        return reached

    def frame_pattern(self, name):
        pick = self.random
        cut = pick.randrange(len(name))
        return pick.choice([f"fun:{name}"] * 6 + [
            f"fun:{name[:cut]}*", f"fun:*{name[cut:]}", f"fun:{name[:cut]}?{name[cut + 1:]}", f"fun:{name[:-1]}",
            f"fun:{pick.choice(RELAYS)}", "obj:*/graph", "obj:*vgpreload*", "src:graph.c",
            "...", f"...\nfun:{name}", "..."])

    def entry(self, name):
        pick = self.random
        block = pick.randrange(len(self.sizes))
        stack = self.stack(block)
        frames = [self.frame_pattern(function) for function in stack[:pick.randint(2, len(stack))]]
        # Most entries name a block's maker, so that they do not hide everything between them.
        frames[1] = f"fun:{stack[1]}" if pick.random() < 0.7 else f"fun:{stack[1][:-1]}?"
        kinds = ",".join(pick.sample(list(STATES.values()), pick.randint(1, 3)))
        extra = pick.choice(["", "match-leak-kinds: all\n", f"match-leak-kinds: {kinds}\n"])
        if frames[0].startswith("src:"):  # which Valgrind takes for a bad extra line
            extra = "match-leak-kinds: all\n"
        return f"{{\n{name}\nMemcheck:Leak\n{extra}" + "\n".join(frames) + "\n}\n"


def valgrind(work, program, *options):
    """The functions and the state of each record."""
    work.run("valgrind", "--leak-check=full", "--show-leak-kinds=all", "--undef-value-errors=no", "--xml=yes",
             "--xml-file=valgrind.xml", "--default-suppressions=no", *options, program)
    return [([name.text for name in error.iter("fn")], STATES[error.findtext("kind")])
            for error in ElementTree.parse(work.path / "valgrind.xml").iter("error")]


def states_by_block(records):
    return {int(match[1]): state for names, state in records if (match := re.fullmatch(r"make_(\d+)", names[1]))}


def leaktrail_states(work, *arguments):
    report = work.report("--no-default-suppressions", *arguments)
    return states_by_block((functions(o), o["state"]) for o in report["objects"])


@pytest.mark.parametrize("seed", SEEDS)
def test_states_and_matches_agree_with_valgrind(work, seed):
    graph = Graph(seed)
    (work.path / "graph.c").write_text(graph.source())
    (work.path / "random.supp").write_text("".join(graph.entry(f"entry {i}") for i in range(20)))
    program = work.compile(work.path / "graph.c", "-O1")
    work.record(program)
    ours, theirs = leaktrail_states(work), states_by_block(valgrind(work, program))
    assert len(theirs) == len(graph.sizes) and len(set(theirs.values())) == 4

    # Which member of a lost ring is its head depends on addresses, so only the number of heads must agree.
    lost = [block for block in theirs if theirs[block] in ("definite", "indirect")]
    ringed = {block for block in lost if block in graph.reached_from([block])}
    assert Counter(ours.values()) == Counter(theirs.values())
    assert [block for block in theirs if ours[block] != theirs[block] and block not in ringed] == []

    shown = leaktrail_states(work, "--suppressions", "random.supp")
    matched = theirs.keys() - states_by_block(valgrind(work, program, "--suppressions=random.supp")).keys()
    unsure = {block for block in theirs if ours[block] != theirs[block]}
    hidden = ours.keys() - shown.keys()
    assert matched and matched - unsure <= hidden
    assert hidden <= matched | unsure | graph.reached_from(matched | unsure)
    assert not [block for block in hidden - matched - unsure if ours[block] in ("definite", "reachable")]
    heads = [block for block in matched - unsure if ours[block] == "definite"]
    assert not [to for head in heads for to, _ in graph.pointers[head] if shown.get(to) == "indirect"]


def test_leaving_reachable_blocks_out_changes_nothing_else(work):
    graph = Graph(0, count=400)
    (work.path / "graph.c").write_text(graph.source())
    (work.path / "random.supp").write_text("".join(graph.entry(f"entry {i}") for i in range(40)))
    work.record(work.compile(work.path / "graph.c", "-O0"))
    whole = work.report("--suppressions", "random.supp")
    for states in "definite,indirect", "definite,indirect,possible":
        part = work.report("--suppressions", "random.supp", "--show", states)
        assert part == {**whole, "objects": [o for o in whole["objects"] if o["state"] in states]}
    count, size = total([o for o in whole["objects"] if o["state"] == "reachable"])
    text = work.leaktrail("report", "--suppressions", "random.supp", "--show", "definite", "run.trail").stdout
    assert f"still reachable: {size:,} bytes in {count} blocks" in text


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_valgrind_accepts_generated_entries_and_the_other_way_round(work, level):
    program = work.compile("assorted_leaks.cpp", level)
    work.record(program)
    work.leaktrail("report", "--gen-suppressions", "-o", "ours.supp", "run.trail")
    assert len(work.report("--show", "definite")["objects"]) >= 12
    assert [record for record in valgrind(work, program, "--suppressions=ours.supp") if record[1] != "reachable"] == []
    log = work.run("valgrind", "-q", "--leak-check=full", "--gen-suppressions=all", program).stderr
    (work.path / "theirs.supp").write_text("".join(re.findall(r"^\{.*?^\}\n", log, re.S | re.M)))
    for entries in "ours.supp", "theirs.supp":
        assert work.report("--show", "definite,indirect,possible", "--suppressions", entries)["objects"] == []
