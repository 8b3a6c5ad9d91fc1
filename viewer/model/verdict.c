#include "viewer/model/verdict.h"

#include <string.h>

#include "format/base/map.h"
#include "format/base/memory.h"
#include "viewer/model/selection.h"
#include "viewer/model/text.h"

void verdict_notes(const struct run *run, const struct scope *scope, sentences *notes, struct arena *arena)
{
    struct map seen = {0};
    array_each(source, &run->traces)
        array_each(note, &source->trace->notes) {
            const char *text = source->trace->strings.at[note->text];
            if (text && (!note->process || scope_has(run, scope, source->processes.at[note->process])) &&
                !(*map_put(&seen, map_hash_text(text)))++)
                array_push(notes, arena_text(arena, text));
        }
    map_free(&seen);
}

void verdict_unused(const struct run *run, const struct result *result, suppression_list *unused)
{
    if (!run->suppressions)
        return;
    bool *used = memory_zeroed(run->suppressions->entries.count, sizeof *used);
    array_each(hidden, &result->suppressed)
        if (hidden->entry >= 0)
            used[hidden->entry] = true;
    array_each(entry, &run->suppressions->entries)
        if ((entry->classes || entry->checks) && !entry->built_in && !used[entry - run->suppressions->entries.at])
            array_push(unused, entry);
    free(used);
}

struct losses {
    struct map known;
    struct tally added;
};

static void note_loss(void *context, struct population *population, uint32_t node, uint64_t bytes)
{
    struct losses *losses = context;
    struct object_key key = population_key(population, node);
    if (!(*map_put(&losses->known, map_hash_pair(key.maker, key.id)))++)
        tally_add(&losses->added, (struct tally){1, bytes});
}

bool verdict_lost_since(struct run *run, const struct query *query, uint32_t *previous, struct tally *lost)
{
    const struct run_scan *current = NULL, *earlier = NULL;
    array_each(scan, &run->scans)
        if (query->at.kind == MOMENT_SCAN && scan->number == query->at.scan && !current)
            current = scan;
    for (const struct run_scan *scan = run->scans.at; current && scan < current; scan++)
        if (scan->process == current->process)
            earlier = scan;
    if (!earlier)
        return false;
    const struct run_scan *scans[] = {earlier, current};
    struct losses losses = {0};
    for (int i = 0; i < 2; i++) {
        struct query at_scan = {.at = moment_of_scan(scans[i]),
                                .show = SHOW(DEFINITE) | SHOW(INDIRECT),
                                .filter.scope = query->filter.scope};
        at_scan.at.scanned_only = true;
        struct selection selection = {
            .run = run, .query = &at_scan, .visit = note_loss, .context = &losses, .members_only = true};
        losses.added = (struct tally){0};
        selection_walk(&selection, NULL);
        array_free(&selection.hidden);
    }
    map_free(&losses.known);
    *previous = earlier->number;
    *lost = losses.added;
    return true;
}

static const struct {
    const char *noun, *state;
} words[CATEGORY_COUNT] = {
    [CATEGORY_DEFINITE] = {"block", "definitely lost"},
    [CATEGORY_INDIRECT] = {"block", "indirectly lost"},
    [CATEGORY_POSSIBLE] = {"block", "possibly lost"},
    [CATEGORY_REACHABLE] = {"block", "still reachable"},
    [CATEGORY_LIVE] = {"object", "live"},
    [CATEGORY_HANDLES] = {"handle", "leaked"},
    [CATEGORY_FD] = {"descriptor", "left open"},
    [CATEGORY_MMAP] = {"mapping", "never unmapped"},
    [CATEGORY_THREAD] = {"thread", "never joined"},
    [CATEGORY_ERRORS] = {"error", "found by checks"},
    [CATEGORY_WARNINGS] = {"warning", "found by checks"},
    [CATEGORY_REPLACED] = {"object", "live at exec"},
    [CATEGORY_KEPT] = {"object", "kept by libraries"},
    [CATEGORY_LOANS] = {"buffer", "in flight"},
};

const char *verdict_noun(enum category category)
{
    return words[category].noun;
}

const char *verdict_state(enum category category)
{
    return words[category].state;
}

const char *verdict_amount(struct tally tally, const char *noun, struct arena *arena)
{
    const char *counted = text_counted(tally.count, noun, arena);
    bool sized = tally.bytes || strcmp(noun, "block") == 0;
    return sized ? arena_format(arena, "%s in %s", text_counted(tally.bytes, "byte", arena), counted) : counted;
}

const char *verdict_phrase(enum category category, struct tally tally, struct arena *arena)
{
    return arena_format(arena, "%s %s", verdict_amount(tally, words[category].noun, arena), words[category].state);
}

const char *verdict_failure(const struct run *run, const struct result *result, unsigned fail_on, struct arena *arena)
{
    sentences reasons = {0};
    for (enum category category = 0; category < CATEGORY_COUNT; category++)
        if (fail_on >> category & 1 && result->totals[category].count)
            array_push(&reasons, verdict_phrase(category, result->totals[category], arena));
    verdict_doubts(run, &result->query, &reasons, arena);
    const char *failure = reasons.count ? text_join(reasons.at, reasons.count, "; ", arena) : NULL;
    array_free(&reasons);
    return failure;
}
