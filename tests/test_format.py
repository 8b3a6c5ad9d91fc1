"""The trace format against its manual page: a second reader, and files from a second writer."""
import json
import struct

import pytest
from xxhash import xxh3_64_intdigest as xxh3

import second_reader
from harness import BUILD, ROOT
from second_reader import CATALOG, END, TABLES

TOOL = BUILD / "unit" / "format_files"
# Written by release 1.0 and never to be written again: every later release must read it.
KEPT = ROOT / "tests" / "traces" / "version-1.trail"
KINDS = {name: kind for kind, (name, _) in TABLES.items()}


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def table(kind, rows, columns):
    packed = [b"\0" + b"".join(map(varint, column)) for column in columns]
    return varint(kind) + varint(rows) + varint(len(columns)) + b"".join(varint(len(data)) + data for data in packed)


def trace_file(chunks):
    data = b"\x89TRAIL\r\n" + struct.pack("<II", 1, 0)
    for kind, payload in chunks:
        header = struct.pack("<3I", kind, len(payload), xxh3(payload) % 2**32)
        data += header + struct.pack("<I", xxh3(header, len(data)) % 2**32) + payload
    return data


def rewritten(data, change):
    """The chunks of a trace, with the columns of each table passed through `change`."""
    return [(kind, b"".join(table(name, rows, change(name, columns))
                            for name, rows, columns in second_reader.tables(payload)))
            for kind, payload in second_reader.chunks(data)]


def with_column(data, name, index, value):
    def change(kind, columns):
        if kind == KINDS[name]:
            columns[index] = [value] * len(columns[index])
        return columns
    return trace_file(rewritten(data, change))


def dump(work, data, **options):
    (work.path / "dumped.trail").write_bytes(data)
    return work.run(TOOL, "dump", "dumped.trail", **options).stdout.splitlines()


@pytest.fixture
def story(work):
    work.run(TOOL, "story", "story.trail")
    return (work.path / "story.trail").read_bytes()


def test_the_story_uses_every_table(story):
    used = {kind for _, payload in second_reader.chunks(story) for kind, _, _ in second_reader.tables(payload)}
    assert used == set(TABLES)


@pytest.mark.parametrize("share", [1, 0.9, 0.5, 0.1])
def test_a_second_reader_agrees(work, story, share):
    data = story[:int(len(story) * share)]
    assert dump(work, data) == second_reader.describe(data)


def test_a_second_reader_agrees_on_a_real_recording(work):
    work.record("sh", "-c", "ls / | sort; perl -e 'for (1..3) { my @a = map { [$_] } 1..3000 }'")
    data = (work.path / "run.trail").read_bytes()
    assert dump(work, data) == second_reader.describe(data)


def contains(given, kept):
    """Whether two JSON values are equal but for keys that were added since."""
    if isinstance(kept, dict):
        return all(key in given and contains(given[key], value) for key, value in kept.items())
    if isinstance(kept, list):
        return len(given) == len(kept) and all(map(contains, given, kept))
    return given == kept


def test_a_trace_of_version_1_still_gives_its_report(work):
    assert dump(work, KEPT.read_bytes()) == second_reader.describe(KEPT.read_bytes())
    assert contains(work.report(trace=KEPT), json.loads(KEPT.with_suffix(".json").read_text()))


@pytest.mark.parametrize("kind", [second_reader.DATA, 99])
def test_a_changed_byte_that_no_report_needs_is_found_in_a_large_trace(work, kind):
    *chunks, end = second_reader.chunks(KEPT.read_bytes())
    data = trace_file([*chunks, *[(99, bytes(1 << 20))] * 65, (kind, b"\0far away"), end])
    for content, complete in (data, True), (data.replace(b"far away", b"far awry"), False):
        (work.path / "run.trail").write_bytes(content)
        assert work.report()["complete"] == complete
        assert json.loads(work.leaktrail("diff", "--format", "json", KEPT, "run.trail").stdout)["complete"] == complete


def test_unknown_chunks_tables_and_columns_are_skipped(work, story):
    def widen(kind, columns):
        rows = len(columns[0])
        return columns + [[0] * rows] * (TABLES[kind][1] - len(columns)) + [[2**63] * rows]
    chunks = []
    for kind, payload in rewritten(story, widen):
        chunks += [(99, b"from the future"), (kind, payload if kind == END else table(23, 2, [[5, 6]]) + payload)]
    assert dump(work, trace_file(chunks)) == dump(work, story)


@pytest.mark.parametrize("name, index, fallback", [
    ("sites", 1, 4), ("nodes", 6, 0), ("checks", 2, 17), ("checks", 3, 0), ("frames", 1, 0), ("processes", 3, 0),
    ("processes", 12, 0), ("scans", 4, 1)])
def test_unknown_values_become_harmless_ones(work, story, name, index, fallback):
    expected = second_reader.describe(with_column(story, name, index, fallback))
    assert dump(work, with_column(story, name, index, 1000)) == expected


@pytest.mark.parametrize("name, index, value", [
    ("text", 0, 65), ("frames", 0, 9), ("names", 1, 9), ("stacks", 0, 0), ("stacks", 0, 2), ("processes", 0, 2**31),
    ("threads", 1, 2**31), ("spans", 1, 1), ("spans", 2, 2**32), ("checkpoints", 1, 7), ("scans", 5, 2**31),
    ("scans", 5, 39), ("runs", 0, 1), ("runs", 3, 9), ("births", 0, 9), ("labels", 0, 999), ("deaths", 0, 0),
    ("deaths", 1, 1), ("deaths", 2, 99), ("nodes", 7, 1), ("nodes", 7, 41), ("edges", 0, 40)])
def test_broken_rules_behind_good_checksums_are_damage(work, story, name, index, value):
    assert dump(work, with_column(story, name, index, value))[-1] == "complete 0"


@pytest.mark.parametrize("name, weight", [("text", 16), ("sites", 16), ("modules", 256), ("checks", 256)])
@pytest.mark.parametrize("missing", [0, 1])
def test_a_small_file_cannot_ask_for_much_memory(work, name, weight, missing):
    payload = table(KINDS[name], 1024, []).ljust(1024 * weight // 256 - missing, b"\0")
    assert dump(work, trace_file([(CATALOG, payload), (END, b"")]))[-1] == f"complete {1 - missing}"
