/* Folded stacks for flame graph tools: a line of calls, outermost first, then the bytes. */
#include <inttypes.h>
#include <string.h>

#include "viewer/model/text.h"
#include "viewer/report/records.h"
#include "viewer/report/report.h"

struct folder {
    struct run *run;
    ARRAY(const char *) titles; /* by call id */
    ARRAY(call_id) calls;
    struct arena arena;
};

static const char *title_of(struct folder *folder, call_id call)
{
    if (call >= folder->titles.count)
        array_resize(&folder->titles, call + 1);
    if (!folder->titles.at[call]) {
        char *title = arena_text(&folder->arena,
                                 text_safe(call_title(run_call(folder->run, call), &folder->arena), &folder->arena));
        for (char *at = title; (at = strchr(at, ';'));)
            *at = ':';
        folder->titles.at[call] = title;
    }
    return folder->titles.at[call];
}

void report_folded(FILE *out, struct run *run, const struct result *result, const struct report_options *options)
{
    struct folder folder = {.run = run};
    struct records records = records_of(result, options->top);
    array_each(record, &records.list) {
        if (!record->group || !record->group->tally.bytes)
            continue;
        for (chain_id chain = record->group->chain; run_chain_shown(run, chain); chain = run_chain(run, chain).caller)
            array_push(&folder.calls, run_chain(run, chain).call);
        if (!folder.calls.count)
            array_push(&folder.calls, 0);
        while (folder.calls.count) {
            fputs(title_of(&folder, folder.calls.at[--folder.calls.count]), out);
            putc(folder.calls.count ? ';' : ' ', out);
        }
        fprintf(out, "%" PRIu64 "\n", record->group->tally.bytes);
    }
    array_free(&records.list);
    array_free(&folder.titles);
    array_free(&folder.calls);
    arena_free(&folder.arena);
}
