"""A reader of traces that follows leaktrail-format(5) and shares no code with leaktrail.

It prints what tests/unit/format_dump.h prints, so that the two can be compared.
"""
import struct
from collections import defaultdict
from itertools import accumulate, islice

import lz4.block
from xxhash import xxh3_64_intdigest as xxh3

CATALOG, DATA, END = 1, 2, 3
TABLES = {
    1: ("text", 1), 2: ("info", 4), 3: ("modules", 2), 4: ("frames", 3), 5: ("symbols", 7), 6: ("names", 2),
    7: ("sources", 2), 8: ("stacks", 2), 9: ("sites", 2), 10: ("types", 4), 11: ("arguments", 1),
    12: ("processes", 15), 13: ("threads", 4), 14: ("notes", 2), 15: ("marks", 4), 16: ("checks", 27),
    17: ("samples", 10), 18: ("spans", 13), 19: ("checkpoint pieces", 1), 20: ("checkpoints", 3),
    21: ("scan pieces", 1), 22: ("scans", 8),
    32: ("runs", 4), 33: ("births", 3), 34: ("labels", 2), 35: ("deaths", 3), 36: ("nodes", 10), 37: ("edges", 2),
}
# The list that a table takes from, and its column with the count.
TAKES = {"names": ("symbols", 1), "processes": ("arguments", 8), "checkpoints": ("checkpoint pieces", 2),
         "scans": ("scan pieces", 7)}


class Cursor:
    def __init__(self, data):
        self.data, self.at = data, 0

    def take(self, size):
        self.at += size
        return self.data[self.at - size:self.at]

    def left(self):
        return len(self.data) - self.at

    def varint(self):
        number = shift = 0
        while True:
            byte, = self.take(1)
            number |= (byte & 127) << shift
            shift += 7
            if byte < 128:
                return number


def chunks(data):
    """The kind and payload of each whole chunk."""
    magic, version, salt = struct.unpack_from("<8sII", data)
    assert (magic, version) == (bytes.fromhex("89545241494C0D0A"), 1)
    offset = 16
    while offset + 16 <= len(data):
        kind, size, checksum, header_checksum = struct.unpack_from("<4I", data, offset)
        assert header_checksum == xxh3(data[offset:offset + 12], ((salt << 32) + offset) % 2**64) % 2**32
        offset += 16 + size
        if offset <= len(data):
            assert checksum == xxh3(data[offset - size:offset]) % 2**32
            yield kind, data[offset - size:offset]


def column(data, rows):
    cursor = Cursor(data or b"\0")
    form, = cursor.take(1)
    sizes = [cursor.varint() for _ in range(form & 3)]
    data = cursor.take(cursor.left())
    for size in sizes:
        data = lz4.block.decompress(data, uncompressed_size=size)
    cursor = Cursor(data)
    numbers = [cursor.varint() if cursor.left() else 0 for _ in range(rows)]
    if form & 4:
        return [total % 2**64 for total in accumulate(-(v + 1) // 2 if v % 2 else v // 2 for v in numbers)]
    return numbers


def tables(payload):
    """The kind, number of rows and columns of each table."""
    cursor = Cursor(payload)
    while cursor.left() and (kind := cursor.varint()):
        rows, columns = cursor.varint(), cursor.varint()
        yield kind, rows, [column(cursor.take(cursor.varint()), rows) for _ in range(columns)]


def known_tables(payload):
    """The name and rows of each table."""
    for kind, rows, columns in tables(payload):
        if kind in TABLES:
            name, width = TABLES[kind]
            yield name, list(zip(*(columns + [[0] * rows] * width)[:width]))


class Trace:
    def __init__(self, data):
        self.rows, self.data = defaultdict(list), [None]
        kind, size = None, 16
        for kind, payload in chunks(data):
            size += 16 + len(payload)
            if kind == DATA:
                self.data.append(payload)
            elif kind == CATALOG:
                self.load(payload)
        self.complete = kind == END and size == len(data)

    def load(self, catalog):
        lists = defaultdict(tuple)
        for name, rows in known_tables(catalog):
            lists[name] = iter(rows)
            if name in TAKES:
                source, count = TAKES[name]
                rows = [(*row, list(islice(lists[source], row[count]))) for row in rows]
            self.rows[name] += rows

    def chunk(self, number):
        return defaultdict(list, known_tables(self.data[number]))

    def of(self, name, process):
        return [row[1:] for row in self.rows[name] if row[0] == process]

    def latest(self, name):
        return {row[0]: row[1:] for row in self.rows[name]}


def births(chunk, before=None):
    """Objects as (id, size, born, site, thread, label). Those of a checkpoint carry their ids."""
    runs = ((time, thread) for count, _, time, thread in chunk["runs"] for _ in range(count))
    labels, sizes = dict(chunk["labels"]), [0] * 1024
    for index, ((site, code, number), (time, thread)) in enumerate(zip(chunk["births"], runs)):
        last = sizes[site % 1024]
        size = sizes[site % 1024] = last if code == 0 else 0 if code == last else code
        yield number if before is None else before + index + 1, size, time, site, thread, labels.get(index, 0)


def events(trace, process):
    """Events as (time, thread, whether a death, stack, object)."""
    live, before = {}, 0
    for number, born, *_ in trace.of("spans", process):
        chunk = trace.chunk(number)
        objects, order = births(chunk, before), []
        for gap, dead, stack in chunk["deaths"]:
            order += [(False, 0, made) for made in islice(objects, gap)] + [(True, stack, dead)]
        order += [(False, 0, made) for made in objects]
        runs = ((time, thread) for ins, outs, time, thread in chunk["runs"] for _ in range(ins + outs))
        for (death, stack, what), run in zip(order, runs):
            yield *run, death, stack, live.pop(what) if death else live.setdefault(what[0], what)
        before += born


def live_at(trace, process, history, position):
    start, _, pieces = max((row for row in trace.of("checkpoints", process) if row[0] <= position), default=(0, 0, []))
    live = {made for number, in pieces for made in births(trace.chunk(number))}
    for _, _, death, _, made in history[start:position]:
        (live.remove if death else live.add)(made)
    return sorted(live)


def describe_code(trace):
    for text in bytes(byte for byte, in trace.rows["text"]).split(b"\0")[:-1]:
        yield "string", xxh3(text)
    yield "info", *[(0, 0, 0, 0), *trace.rows["info"]][-1]
    yield from (("module", *row) for row in [(0, 0), *trace.rows["modules"]])
    names, types = trace.latest("names"), trace.latest("types")
    for frame, row in enumerate([(0, 0, 0), *trace.rows["frames"]]):
        yield "frame", *row
        yield from (("symbol", *symbol) for symbol in names.get(frame, [[]])[-1])
    yield from (("source", *row) for row in trace.rows["sources"])
    for stack, (distance, frame) in enumerate(trace.rows["stacks"], 1):
        yield "stack", stack - distance, frame
    for site, row in enumerate([(0, 0), *trace.rows["sites"]]):
        yield "site", *row, *types.get(site, (0, 0, 0))


def describe_process(trace, process, row):
    yield "process", *row[:-1]
    yield from (("argument", *argument) for argument in row[-1])
    yield "thread", 0, 0, 0, 0
    yield from (("thread", process, *row) for row in {row[0]: row for row in trace.of("threads", process)}.values())
    samples = trace.of("samples", process)
    yield from (("sample", *row[1:]) for index, row in enumerate(samples, 1) if not row[0] or index == len(samples))
    yield "totals", *[(0,) * 12, *trace.of("spans", process)][-1][4:]
    history = list(events(trace, process))
    for position, (*event, made) in enumerate(history, 1):
        yield "event", position, *event
        yield "object", *made
    for position in (len(history) * quarter // 4 for quarter in (1, 2, 3, 4)):
        live = live_at(trace, process, history, position)
        yield "live", position, len(live)
        yield from (("object", *made) for made in live)


def describe_findings(trace):
    yield from (("note", *row) for row in trace.rows["notes"])
    yield from (("mark", *row) for row in trace.rows["marks"])
    for number, row in trace.latest("checks").items():
        yield "check", number, *row[:14]
        yield from (("related", *row[14 + 2 * pair:16 + 2 * pair]) for pair in range(row[13]))
    for *scan, _, pieces in trace.rows["scans"]:
        yield "scan", *scan
        for name in "nodes", "edges":
            yield from ((name[:-1], *row) for number, in pieces for row in trace.chunk(number)[name])


def describe(data):
    trace = Trace(data)
    rows = list(describe_code(trace))
    for process, row in trace.latest("processes").items():
        rows += describe_process(trace, process, row)
    rows += [*describe_findings(trace), ("complete", trace.complete)]
    return [" ".join([name, *(str(int(number)) for number in numbers)]) for name, *numbers in rows]
