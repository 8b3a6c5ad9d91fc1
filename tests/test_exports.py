"""Each export, read by the tool that it is for, has the totals of the JSON report."""
import json
import re
from urllib.parse import unquote

import pytest

from harness import total
from scripted import Call, Trace, write

FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
SELECTIONS = [[], ["--show", "all"], ["--show", "definite"], ["--show", "all", "--at", "peak"], ["--show", "mmap"]]


@pytest.fixture
def sample(work):
    source = f"{work.path}/my src/app.c"
    trace = Trace()
    trace.make(700, Call("xmalloc", 3, "/usr/include/x.h"), Call("parse", 12, source))
    trace.make(300, Call("xmalloc", 3, "/usr/include/x.h"), Call("operator()(a; b)", 20, source))
    trace.make(50, Call("parse", 14, source), state="possible")
    trace.make(60, Call("parse", 14, source))
    trace.make(7, state="reachable")
    trace.handle("MPI_Comm", "MPI_Comm_dup", Call("split", 30, source))
    trace.check("double-free", "free", Call("cleanup", 40, source))
    trace.at(0.4)
    buffer = trace.make(90000, "read_all")
    trace.at(0.6)
    trace.free(buffer)
    write(work, trace)


def export(work, name, arguments):
    work.leaktrail("report", "--format", name, "-o", name, *arguments, "run.trail")
    expected = json.loads(work.leaktrail("report", "--format", "json", *arguments, "run.trail").stdout)
    return (work.path / name).read_text(), expected


@pytest.mark.parametrize("arguments", SELECTIONS[:-1])
def test_folded(work, sample, arguments):
    folded, expected = export(work, "folded", arguments)
    assert "main;parse;xmalloc;malloc 700\n" in folded
    drawn = work.run("perl", FLAMEGRAPH, "--countname", "bytes", "folded")
    assert f"all ({total(expected['objects'])[1]:,} bytes" in drawn.stdout and drawn.stderr == ""


@pytest.mark.parametrize("arguments", SELECTIONS)
def test_massif(work, sample, arguments):
    massif, expected = export(work, "massif", arguments)
    printed = work.run("ms_print", "--threshold=0", "massif")
    trees = [int(size.replace(",", "")) for size in re.findall(r"\(([\d,]+)B\) \(heap allocation", printed.stdout)]
    assert trees[-1] == total(expected["objects"])[1] and printed.stderr == ""
    if expected["objects"]:
        assert re.search(r"\(1,000B\) \w+: xmalloc \(x.h:3\)\n.*\(700B\) \w+: parse \(app.c:12\)", printed.stdout)
    if "heap_tree=peak" in massif:
        assert max(trees) == expected["totals"]["peak_bytes"] == 91117
    assert ("heap_tree=peak" in massif) == (arguments[1:2] in ([], ["all"]))


@pytest.mark.parametrize("arguments", SELECTIONS)
def test_sarif(work, sample, arguments):
    sarif, expected = export(work, "sarif", arguments)
    [run] = json.loads(sarif)["runs"]
    objects = [result["properties"] for result in run["results"] if result["properties"]["class"] != "check"]
    assert total(objects) == total(expected["objects"])
    assert len(run["results"]) == len(expected["objects"] + expected["checks"])
    assert {result["ruleId"] for result in run["results"]} == {rule["id"] for rule in run["tool"]["driver"]["rules"]}


@pytest.mark.parametrize("arguments, path", [([], "my src/app.c"), (["--source-root", "my src/"], "app.c")])
def test_sarif_places_a_result_at_its_innermost_call_in_the_source_tree(work, sample, arguments, path):
    for folder in ".git", "my src":
        (work.path / folder).mkdir()
    [run] = json.loads(export(work, "sarif", arguments)[0])["runs"]
    places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    assert {unquote(place["artifactLocation"]["uri"]) for place in places} == {path}
    assert [place["region"]["startLine"] for place in places] == [40, 12, 20, 14, 30, 14]
