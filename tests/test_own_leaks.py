"""leaktrail finds no leak in its own commands. test_viewer_terminal.py does the same for the viewer."""
import pytest

from harness import BUILD, LEAKTRAIL, SANITIZED

COMMANDS = [
    *(f"report --show all --format {name} webd.trail" for name in ("text", "json", "folded", "massif", "sarif")),
    "report --at peak --by type --filter session .",
    "report --gen-suppressions -o known.supp webd.trail",
    "report --suppressions known.supp --unused-suppressions --error-exitcode 1 webd.trail",
    "diff --show all confload.trail webd.trail",
    "diff --format json --old-at peak webd.trail",
    "symbolize webd.trail",
]
MISTAKES = ["report --at never webd.trail", "diff webd.trail missing.trail", "report known.supp"]


@pytest.mark.skipif(SANITIZED, reason="a sanitized build checks itself")
def test_reading_traces_leaks_nothing(work):
    for sample in ("webd", "confload"):
        work.record(BUILD / "samples" / sample, trace=f"{sample}.trail")
    for command in COMMANDS + MISTAKES:
        work.record(LEAKTRAIL, *command.split(), trace="own", status=2 if command in MISTAKES else 0)
        report = work.report("--show", "definite,indirect,possible,fd,mmap,thread,errors", trace="own")
        assert report["processes"][0]["scanned"] and report["totals"]["allocations"] > 10
        assert (report["objects"], report["checks"]) == ([], []), command
