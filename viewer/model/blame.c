#include "viewer/model/blame.h"

#include <fnmatch.h>

static bool matches_any(const char *text, const char *const *globs)
{
    while (text && *globs && fnmatch(*globs, text, 0) != 0)
        globs++;
    return text && *globs;
}

bool call_is_in_runtime(const struct call *call)
{
    static const char *const modules[] = {"ld-*.so*",   "libc.so*",      "libc-[0-9]*", "libstdc++.so*",
                                          "libc++.so*", "libc++abi.so*", NULL};
    static const char *const files[] = {"*/include/c++/*", "/usr/include/*bits/*", "/rustc/*", NULL};
    return call->kind == FRAME_ENTRY || matches_any(call->module, modules) || matches_any(call->file, files);
}

call_id run_blame(const struct run *run, chain_id chain, call_id from)
{
    bool reached = !from;
    struct chain link = {.caller = chain};
    for (uint32_t left = run_chain_shown(run, chain); left; left--) {
        link = run_chain(run, link.caller);
        const struct call *call = run_call(run, link.call);
        reached |= link.call == from;
        if (reached && call->kind != FRAME_CUT && !call_is_in_runtime(call))
            return link.call;
    }
    return from ?: run_chain(run, run_chain(run, chain).caller ?: chain).call;
}

call_id run_blame_site(struct run *run, uint32_t process, site_id site)
{
    return run_blame(run, run_chain_of_site(run, process, site), run_maker_of(run, process, site));
}
