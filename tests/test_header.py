"""leaktrail.h."""
import pytest

from harness import BUILD, functions, leaked, made_in, total

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Wconversion", "-Wcast-qual", "-Wundef", "-Werror"]


def run(work, scenario):
    work.record(work.compile("handles/annotated.c"), scenario)
    return work.report()


def summary(objects):
    return sorted((o["type"], o["count"], o["bytes"]) for o in objects)


@pytest.mark.parametrize("command", [
    "gcc -std=c89 -no-pie -fno-pie",
    "gcc -std=c2x -flto -s -ffunction-sections -fdata-sections -Wl,--gc-sections",
    "gcc -O0 -fuse-ld=gold",
    "clang -std=c89",
    "g++ -std=c++98 -Wold-style-cast -Wuseless-cast",
    "clang++ -std=c++20 -Wold-style-cast -Wno-deprecated -no-pie -fno-pie",
])
def test_every_dialect_and_way_of_linking(work, command):
    compiler, *flags = command.split()
    program = work.compile("handles/portable.c", *STRICT, *flags, compiler=compiler)
    assert work.run(program).stdout == "1 0 0\n" and work.record(program).stdout == "1 1 1\n"
    handle, = leaked(work.report())
    assert (handle["class"], handle["type"], handle["labels"]) == ("user", "ticket_t", ["first"])
    assert "-s" in flags or functions(handle)[:2] == ["leaktrail_acquire", "run"]


@pytest.mark.parametrize("compiler", ["gcc", "g++", "clang"])
def test_disabled_it_leaves_nothing_but_still_evaluates_arguments(work, compiler):
    program = work.compile("handles/portable.c", *STRICT, "-DLEAKTRAIL_DISABLE", "-g0", compiler=compiler)
    assert work.record(program).stdout == "1 0 0\n" and b"leaktrail" not in program.read_bytes()


def test_it_builds_for_aarch64(work):
    program = work.compile("handles/portable.c", *STRICT, compiler="aarch64-linux-gnu-gcc")
    assert "leaktrail" in work.run("readelf", "-n", program).stdout


def test_a_plugin_of_several_files(work):
    (work.path / "other.c").write_text('#include <leaktrail.h>\n__attribute__((constructor)) static void start(void)'
                                       '{ leaktrail_acquire("early_t", 1); }')
    plugin = work.compile("handles/portable.c", "other.c", "-shared", "-fPIC", "-DPLUGIN", "-flto")
    work.record(work.compile("handles/host.c"), "late_t", plugin)
    assert summary(leaked(work.report())) == [("early_t", 1, 0), ("late_t", 1, 0)]


def test_handles_are_counted_per_type_and_misuse_shows_their_history(work):
    report = run(work, "misuse")
    assert summary(leaked(report)) == [("a_t", 1, 0), ("b_t", 1, 0)]
    assert sorted((check["check"], check["count"]) for check in report["checks"]) == [
        ("handle-double-free", 1), ("handle-use-after-free", 3)]
    for check in report["checks"]:
        assert [functions(related)[1] for related in check["related"]] == ["frees", "makes"]
        assert "a_t" in check["message"]


def test_pools_within_pools(work):
    report = run(work, "pools")
    assert summary(leaked(report)) == [("chunk", 1, 1024), ("struct leaf", 4, 160)]
    assert [check["check"] for check in report["checks"]] == ["handle-double-free"]


def test_a_name_replaces_the_inferred_type(work):
    assert summary(made_in(run(work, "types"), "types")) == [("struct cat", 2, 32), ("struct dog", 1, 16)]


def test_ignoring_covers_what_an_object_holds_but_not_its_successor(work):
    report = run(work, "ignoring")
    found = [o for o in report["objects"] if o["state"] != "reachable"]
    assert sorted((functions(o)[1], o["count"]) for o in found) == [("makes", 1), ("reuses_address", 1)]
    assert summary(leaked(report)) == [("b_t", 1, 0)]


def test_marks_and_scans_are_moments(work):
    run(work, "phases")

    def sizes(moment, *states):
        objects = work.report("--at", moment)["objects"]
        return sorted(o["bytes"] for o in objects if o["state"] in states and o["bytes"] < 50)

    assert sizes("loaded", "live") == [11] and sizes("scan:1", "definite") == [11]
    assert 22 in sizes("scan:1", "reachable") and sizes("end", "definite") == [11, 44]


def test_handles_that_pass_between_threads(work):
    report = run(work, "churn")
    assert summary(leaked(report)) == [("job_t", 8, 0)]
    assert [(check["check"], functions(check)[2]) for check in report["checks"]] == [("handle-double-free", "churn")]


def test_the_sample_fails_a_job(work):
    work.record(BUILD / "samples" / "texpool", flags=["--error-exitcode", "3"], status=3)
    report = work.report()
    assert total(leaked(report)) == (8, 4096)
    textures, = (o for o in leaked(report) if o["type"] == "texture_t")
    assert textures["labels"] == [f"level{n}/wall3.png" for n in (7, 17, 27, 37)]
