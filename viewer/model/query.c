#include "viewer/model/query.h"

#include <string.h>

#include "viewer/model/grouping.h"
#include "viewer/model/suppressions.h"

static int compare_hidden(const void *left, const void *right)
{
    const struct hidden *a = left, *b = right;
    return ORDER(b->tally.bytes, a->tally.bytes) ?: ORDER(a->entry, b->entry);
}

static void list_suppressed(const struct selection *selection, struct result *result)
{
    for (size_t number = 0; number < selection->hidden.count; number++) {
        if (!selection->hidden.at[number].count)
            continue;
        const char *name =
            number ? selection->run->suppressions->entries.at[number - 1].name : "ignored by the program";
        array_push(&result->suppressed, (struct hidden){name, (int32_t)number - 1, selection->hidden.at[number]});
    }
    array_sort(&result->suppressed, compare_hidden);
}

struct result result_begin(const struct query *query)
{
    struct result result = {.query = *query};
    if (query->filter.text)
        result.query.filter.text = arena_text(&result.arena, query->filter.text);
    return result;
}

bool run_query(struct run *run, const struct query *query, struct result *result, const struct progress *progress)
{
    struct result fresh = result_begin(query);
    struct grouper grouper = {.result = &fresh};
    struct selection selection = {.run = run,
                                  .query = &fresh.query,
                                  .visit = grouper_visit,
                                  .leave = grouper_leave,
                                  .context = &grouper,
                                  .members_only = true};
    bool finished = selection_walk(&selection, progress);
    grouper_finish(&grouper);
    findings_collect(&selection, &fresh);
    list_suppressed(&selection, &fresh);
    memcpy(fresh.totals, selection.totals, sizeof fresh.totals);
    fresh.live_handles = selection.live_handles;
    fresh.some_end_held = selection.some_end_held;
    array_free(&selection.hidden);
    result_free(finished ? result : &fresh);
    if (finished)
        *result = fresh;
    return finished;
}

void result_free(struct result *result)
{
    array_each(group, &result->groups)
        array_free(&group->ranks);
    array_each(finding, &result->findings)
        array_free(&finding->ranks);
    array_free(&result->groups);
    array_free(&result->findings);
    array_free(&result->suppressed);
    arena_free(&result->arena);
    *result = (struct result){0};
}
