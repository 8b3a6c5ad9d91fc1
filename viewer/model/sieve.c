#include "viewer/model/sieve.h"

#include <string.h>

enum { UNKNOWN, LACKS_TEXT, HAS_TEXT };

static bool contains(const char *text, const char *wanted)
{
    return text && strcasestr(text, wanted);
}

static bool call_has_text(struct sieve *sieve, call_id id)
{
    if (id >= sieve->calls.count)
        array_resize(&sieve->calls, id + 1);
    if (!sieve->calls.at[id]) {
        const struct call *call = run_call(sieve->run, id);
        const char *text = sieve->filter->text;
        bool found = contains(call->function, text) || contains(call->file, text) || contains(call->module, text);
        sieve->calls.at[id] = found ? HAS_TEXT : LACKS_TEXT;
    }
    return sieve->calls.at[id] == HAS_TEXT;
}

bool sieve_has_text(struct sieve *sieve, chain_id chain)
{
    if (chain >= sieve->chains.count)
        array_resize(&sieve->chains, chain + 1);
    for (; run_chain_shown(sieve->run, chain) && !sieve->chains.at[chain]; chain = run_chain(sieve->run, chain).caller)
        array_push(&sieve->pending, chain);
    bool found = sieve->chains.at[chain] == HAS_TEXT;
    while (sieve->pending.count) {
        chain = sieve->pending.at[--sieve->pending.count];
        found = found || call_has_text(sieve, run_chain(sieve->run, chain).call);
        sieve->chains.at[chain] = found ? HAS_TEXT : LACKS_TEXT;
    }
    return found;
}

bool sieve_passes(struct sieve *sieve, uint32_t process, site_id id, uint64_t size, string_id label)
{
    struct run *run = sieve->run;
    const struct filter *filter = sieve->filter;
    struct site site = trace_site(run->processes.at[process].trace, id);
    if ((filter->classes && !(filter->classes >> site.class & 1)) || !filter_passes_size(filter, size))
        return false;
    if (filter->type && run_type_of(run, process, id, size) != filter->type)
        return false;
    if (filter->chain && run_chain_of_site(run, process, id) != filter->chain)
        return false;
    return !filter->text || !*filter->text || sieve_has_text(sieve, run_chain_of_site(run, process, id)) ||
           contains(run_string(run, process, label), filter->text) ||
           contains(run_type(run, run_type_of(run, process, id, size))->title, filter->text);
}

void sieve_free(struct sieve *sieve)
{
    array_free(&sieve->chains);
    array_free(&sieve->calls);
    array_free(&sieve->pending);
}
