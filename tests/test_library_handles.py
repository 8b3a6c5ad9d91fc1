"""UCX, on the real library over shared memory, and verbs, on a stand-in with the real headers and symbol versions."""
import re
from collections import Counter

import pytest

from harness import PROGRAMS, functions, leaked, made_in, total

UCX = {"UCX_TLS": "self,sm", "UCX_HANDLE_ERRORS": "none", "UCX_LOG_LEVEL": "fatal"}


def types(report):
    return Counter(o["type"] for o in leaked(report) for _ in range(o["count"]))


def lost(report):
    return [(functions(o)[1], o["bytes"]) for o in report["objects"]
            if o["state"] in ("definite", "indirect", "possible")]


def run_ucx(work, mode, status=0, **env):
    done = work.record(work.compile("handles/ucx.c", "-lucp", "-lucm"), mode, env={**UCX, **env}, status=status)
    return work.report(), done.stdout


def test_a_correct_ucx_program_shows_only_its_own_leak(work):
    report, _ = run_ucx(work, "")
    assert not leaked(report) and not report["checks"] and lost(report) == [("own_leak", 123)]


def test_ucx_sees_unmaps_by_its_other_kind_of_hook_too(work):
    report, _ = run_ucx(work, "ucp_address_t", UCX_MEM_MMAP_HOOK_MODE="reloc")
    assert types(report) == {"ucp_address_t": 1}
    assert not lost(report) and not report["processes"][0]["scanned"]
    assert "UCX put its own allocator" in work.leaktrail("report", "run.trail").stdout


@pytest.mark.parametrize("kind", ["ucp_address_t", "ucp_config_t", "ucp_datatype_t", "ucp_rkey_h", "packed ucp_rkey_h",
                                  "ucs_status_ptr_t"])
def test_a_leaked_ucx_handle_is_one_leak(work, kind):
    report, output = run_ucx(work, kind)
    assert types(report) == {kind: 1} and lost(report) == [("own_leak", 123)]
    assert kind != "ucp_address_t" or total(leaked(report)) == (1, int(output))


def test_without_any_cleanup_each_ucx_handle_is_listed_and_nothing_of_the_library(work):
    report, _ = run_ucx(work, "all")
    assert types(report) == dict.fromkeys(["ucp_config_t", "ucp_context_h", "ucp_worker_h", "ucp_address_t", "ucp_ep_h",
                                           "ucp_mem_h", "packed ucp_rkey_h", "ucp_rkey_h", "ucp_datatype_t",
                                           "ucs_status_ptr_t"], 1)
    assert lost(report) == [("own_leak", 123)]


def test_using_a_closed_endpoint_shows_where_it_was_made_and_closed(work):
    check, = run_ucx(work, "closed", status=None)[0]["checks"]
    assert (check["check"], check["call"]) == ("handle-use-after-free", "ucp_ep_flush_nbx")
    assert [functions(related)[0] for related in check["related"]] == ["ucp_ep_close_nbx", "ucp_ep_create"]


def test_an_accepted_endpoint_is_not_taken_for_a_closed_one(work):
    loopback = {**UCX, "UCX_TLS": "self,tcp", "UCX_NET_DEVICES": "lo"}
    work.record(work.compile("handles/ucx_listener.c", "-lucp"), env=loopback)
    report = work.report()
    assert not leaked(report) and not report["checks"]


def test_a_request_that_another_thread_frees_within_its_call_is_no_leak(work):
    library = work.compile("handles/ucx_threads.c", "-DSTAND_IN", "-shared", "-fPIC", output="libucp.so")
    work.record(work.compile("handles/ucx_threads.c", library))
    assert types(work.report()) == {"ucs_status_ptr_t": 1}


def test_ucx_info_leaks_what_valgrind_says_as_one_handle(work):
    command = ["ucx_info", "-u", "t", "-e"]
    valgrind = work.run("valgrind", "--leak-check=full", "--undef-value-errors=no", *command, env=UCX).stderr
    sizes = re.findall(r"(\d+) bytes in 1 blocks are definitely lost(?:.+\n){1,6}.*ucp_worker_query", valgrind)
    work.record(*command, env=UCX)
    report = work.report()
    assert [(o["type"], o["bytes"]) for o in leaked(report)] == [("ucp_address_t", int(size)) for size in sizes]
    assert not lost(report)


def build_verbs(work, *flags, name="verbs"):
    library = work.compile("handles/stand_in_verbs.c", "-shared", "-fPIC",
                           f"-Wl,--version-script={PROGRAMS}/handles/stand_in_verbs.map", output=f"lib{name}.so")
    return work.compile("handles/verbs.c", library, *flags, output=name)


VERBS = Counter(f"struct {name}" for name in [
    "ibv_device *[]", "ibv_context", "ibv_pd", "ibv_mr", "ibv_cq", "ibv_comp_channel", "ibv_srq", "ibv_ah", "ibv_qp",
    "ibv_qp", "rdma_event_channel", "rdma_addrinfo", "rdma_cm_event", "rdma_cm_id", "rdma_cm_id", "ibv_context *[]"])


@pytest.mark.parametrize("flags", [[], ["-no-pie", "-fno-pie"], ["-fno-plt", "-Wl,-z,now"]], ids=" ".join)
def test_verbs_handles_agree_with_the_librarys_count(work, flags):
    program = build_verbs(work, *flags)
    assert work.record(program).stdout == "0\n"
    report = work.report()
    assert not leaked(report) and not lost(report) and not report["checks"]
    left = int(work.record(program, "leak").stdout)
    report = work.report()
    assert types(report) == VERBS and total(leaked(report))[0] == left and not report["checks"]
    assert [size for _, size in lost(report)] == [321] and total(made_in(report, "own_block")) == (1, 321)


def test_verbs_in_plugins_that_are_loaded_locally_one_after_another(work):
    plugins = [build_verbs(work, "-shared", "-fPIC", name=name) for name in ("first", "second")]
    work.record(work.compile("handles/host.c"), "leak", *plugins)
    assert types(work.report()) == VERBS + VERBS


def test_using_a_freed_protection_domain(work):
    work.record(build_verbs(work), "stale")
    assert [(c["check"], c["call"]) for c in work.report()["checks"]] == [("handle-use-after-free", "ibv_create_ah")]


def test_the_real_verbs_libraries_are_hooked(work):
    (work.path / "real.c").write_text("#include <infiniband/verbs.h>\n#include <stdio.h>\n"
                                      'int main(void) { printf("%d", ibv_get_device_list(NULL) != NULL); }')
    program = work.compile(work.path / "real.c", "-libverbs")
    made = work.record(program).stdout
    assert made == work.run(program).stdout and total(leaked(work.report()))[0] == int(made)
