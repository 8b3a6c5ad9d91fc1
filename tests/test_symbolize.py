"""leaktrail symbolize adds to a stripped program's trace what its debug files know."""
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from named import sites


@pytest.fixture
def program(work):
    """Recorded stripped. The unstripped build is debug/deep/whole."""
    (work.path / "debug" / "deep").mkdir(parents=True)
    whole = work.compile("types_c.c", output="debug/deep/whole")
    work.run("strip", "-o", "program", whole)
    work.record("./program")
    return work.path / "program"


def described(work, trace="run.trail"):
    return {(site.type, site.guessed, site.calls) for site in sites(work, trace)}


def as_if_never_stripped(work):
    work.record("debug/deep/whole", trace="whole.trail")
    return described(work, "whole.trail")


@pytest.fixture
def server(work, program):
    """A debuginfod server on loopback, which has the unstripped build."""
    build_id = re.search(r"Build ID: (\w+)", work.run("readelf", "-n", program).stdout)[1]
    content, requests = (work.path / "debug/deep/whole").read_bytes(), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            known = self.path.startswith(f"/buildid/{build_id}/")
            self.send_response(200 if known else 404)
            self.end_headers()
            self.wfile.write(content if known else b"")

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.05,)).start()
        yield {"DEBUGINFOD_URLS": f"http://127.0.0.1:{http.server_port}", "no_proxy": "127.0.0.1",
               "DEBUGINFOD_CACHE_PATH": str(work.path / "downloads")}, requests
        http.shutdown()


def test_the_trace_becomes_what_an_unstripped_run_gives(work, program):
    program.unlink()
    before = work.report()["totals"]
    assert "struct session" not in {site.type for site in sites(work)}
    work.leaktrail("symbolize", "--debug-dir", "debug", "run.trail")
    assert described(work) == as_if_never_stripped(work)
    assert work.report()["complete"] and work.report()["totals"] == before


def test_a_second_time_changes_nothing(work, program):
    work.leaktrail("symbolize", "--debug-dir", "debug/deep/whole", "run.trail")
    once = (work.path / "run.trail").read_bytes()
    assert "Named 0 frames and typed 0" in work.leaktrail("symbolize", "--debug-dir", "debug", "run.trail").stdout
    assert (work.path / "run.trail").read_bytes() == once


def test_a_debug_file_alone_gives_lines_and_the_module_adds_types(work, program):
    work.run("objcopy", "--only-keep-debug", "debug/deep/whole", "only.debug")
    program.rename(work.path / "moved")
    assert "types also need the module" in work.leaktrail("symbolize", "--debug-dir", "only.debug", "run.trail").stdout
    assert {calls for *_, calls in described(work)} == {calls for *_, calls in as_if_never_stripped(work)}
    work.leaktrail("symbolize", "--debug-dir", "only.debug", "--debug-dir", "moved", "run.trail")
    assert described(work) == as_if_never_stripped(work)


def test_another_build_is_not_taken_for_this_one(work, program):
    work.compile("types_c.c", "-O1", output="debug/deep/whole")
    work.compile("types_c.c", "-O1", output="program")
    before = (work.path / "run.trail").read_bytes()
    said = work.leaktrail("symbolize", "--debug-dir", "debug", "run.trail").stdout
    assert f"{program}: found no debug information" in said
    assert (work.path / "run.trail").read_bytes() == before


def test_a_cut_trace_is_left_alone_and_the_rest_of_its_folder_is_done(work, program):
    (work.path / "job").mkdir()
    shutil.copy(work.path / "run.trail", work.path / "job/1.trail")
    cut = (work.path / "run.trail").read_bytes()[:-5]
    (work.path / "job/0.trail").write_bytes(cut)
    assert "0.trail is incomplete" in work.leaktrail("symbolize", "--debug-dir", "debug", "job", status=2).stderr
    assert (work.path / "job/0.trail").read_bytes() == cut
    assert described(work, "job/1.trail") == as_if_never_stripped(work)


@pytest.mark.parametrize("path, cause", [("missing", "No such file"), ("run.trail", "nor an ELF file")])
def test_a_useless_debug_path_is_an_error(work, program, path, cause):
    assert cause in work.leaktrail("symbolize", "--debug-dir", path, "run.trail", status=2).stderr


def test_only_symbolize_asks_debuginfod(work, program, server):
    environment, requests = server
    work.record(program, env=environment)
    assert not requests
    program.unlink()
    work.leaktrail("symbolize", "run.trail", env=environment)
    assert described(work) == as_if_never_stripped(work)
