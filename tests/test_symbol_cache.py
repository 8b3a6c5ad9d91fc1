"""The cache of names saves work, and never changes an answer."""
import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from named import sites

# Only modules of some size are cached.
LARGE = "const char ballast[200000] = {1};\n"


@pytest.fixture
def cache(work):
    work.env["XDG_CACHE_HOME"] = str(work.path / "cache")
    return work.path / "cache" / "leaktrail"


def build(work, source="types_c.c", *flags):
    (work.path / "ballast.c").write_text(LARGE)
    return work.compile(source, "ballast.c", *flags, output="program")


def answers(work, program, trace="run.trail", **options):
    assert "cache" not in work.record(program, trace=trace, **options).stderr.replace(str(work.path), "")
    paths = sorted(str(entry["retained_by"]) for entry in work.report(trace=trace)["objects"])
    return set(sites(work, trace)), paths


def sizes(cache):
    return {path.name: path.stat().st_size for path in cache.iterdir()}


def test_a_second_run_has_the_same_answers_and_works_out_none(work, cache):
    program = build(work, "retained.c")
    first, written = answers(work, program), sizes(cache)
    assert any(site.type == "struct table" for site in first[0]) and sum(written.values())
    assert answers(work, program) == first
    assert sizes(cache) == written


def test_recorders_that_start_together_share_the_work(work, cache):
    program = build(work)
    alone = answers(work, program, env={"XDG_CACHE_HOME": str(work.path / "apart")})
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda rank: answers(work, program, f"{rank}.trail"), range(6))) == [alone] * 6
    for name, size in sizes(work.path / "apart" / "leaktrail").items():
        assert sizes(cache)[name] < 2 * size


@pytest.mark.parametrize("damage", ["changed", "cut"])
def test_a_damaged_cache_changes_no_answer(work, cache, damage):
    program = build(work)
    first, dice = answers(work, program), random.Random(2)
    for path in cache.iterdir():
        content = bytearray(path.read_bytes())
        for place in dice.sample(range(len(content)), 40):
            content[place] ^= 0x55
        path.write_bytes(content if damage == "changed" else path.read_bytes()[:len(content) * 2 // 3])
    for _ in range(3):
        assert answers(work, program) == first


def test_compressed_debug_information_is_inflated_once(work, cache):
    names = ",".join(f"{'long_name_' * 9}{number}" for number in range(15000))
    (work.path / "wordy.c").write_text(f"enum {{ {names} }} wordy;")
    program = build(work, "types_c.c", "wordy.c", "-gz")

    def copies():
        return {path: path.stat().st_ino for path in cache.glob("*.debug") if b"long_name_" in path.read_bytes()}

    first, stored = answers(work, program), copies()
    for path in cache.glob("*.names"):
        path.unlink()
    assert answers(work, program) == first
    assert stored and copies() == stored


def test_a_cache_that_cannot_be_written_is_done_without(work, cache):
    program = build(work)
    assert answers(work, program, env={"XDG_CACHE_HOME": str(program)}) == answers(work, program)


def test_two_builds_with_one_build_id_keep_their_own_names(work, cache):
    for name in "first", "other":
        program = build(work, "inlined_calls.c", f"-Douter={name}", "-Wl,--build-id=0x0123456789abcdef")
        assert name in {call.function for site in answers(work, program)[0] for call in site.calls}


def test_a_debug_file_that_appears_later_is_used(work, cache):
    program = build(work, "inlined_calls.c")
    work.run("objcopy", "--only-keep-debug", program, "program.debug")
    work.run("objcopy", "--strip-all", "--add-gnu-debuglink=program.debug", program)
    (work.path / "program.debug").rename(work.path / "elsewhere")
    assert "struct record" not in {site.type for site in answers(work, program)[0]}
    (work.path / "elsewhere").rename(work.path / "program.debug")
    assert "struct record" in {site.type for site in answers(work, program)[0]}


def test_the_oldest_entries_make_room(work, cache):
    cache.mkdir(parents=True)
    for age in range(6):
        with open(cache / f"{age:016x}.names", "w") as entry:
            entry.truncate(100 << 20)
        os.utime(entry.name, (0, 10 ** 9 - age))
    (cache / "not-ours").touch()
    work.record(build(work))
    assert sum(sizes(cache).values()) <= 256 << 20
    assert {f"{0:016x}.names", "not-ours"} <= sizes(cache).keys()
