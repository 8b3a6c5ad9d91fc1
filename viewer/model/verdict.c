#include "viewer/model/verdict.h"

#include <string.h>

#include "format/base/map.h"
#include "format/base/memory.h"
#include "viewer/model/ranks.h"
#include "viewer/model/selection.h"
#include "viewer/model/text.h"

/* Processes or traces about which the same is to be said. */
struct party {
    const char *text;
    const char *first; /* the name of the first member */
    size_t count;
    rank_shares ranks;
};

struct parties {
    ARRAY(struct party) list;
    struct map by_text;
};

/* `first` is NULL in a new party. */
static struct party *join_party(struct parties *parties, const char *text, int32_t rank)
{
    uint64_t *number = map_put(&parties->by_text, map_hash_text(text));
    if (!*number) {
        array_push(&parties->list, (struct party){.text = text});
        *number = parties->list.count;
    }
    struct party *party = &parties->list.at[*number - 1];
    party->count++;
    ranks_add(&party->ranks, rank, (struct tally){0});
    return party;
}

/* Appends "WHO: TEXT" for each party, and frees them. */
static void describe_parties(struct parties *parties, const char *noun, sentences *out, struct arena *arena)
{
    array_each(party, &parties->list) {
        const char *who = party->first;
        ranks_settle(&party->ranks);
        if (party->count > 1)
            who = arena_format(arena, "%s and %s", who, text_counted(party->count - 1, noun, arena));
        if (party->ranks.count)
            who = arena_format(arena, "%s (%s)", who, ranks_list(&party->ranks, arena));
        array_push(out, arena_format(arena, "%s: %s", who, party->text));
        array_free(&party->ranks);
    }
    array_free(&parties->list);
    map_free(&parties->by_text);
}

static int32_t rank_of_trace(const struct run *run, const struct run_trace *source)
{
    int32_t rank = -1;
    for (size_t id = 1; id < source->processes.count; id++) {
        int32_t own = run->processes.at[source->processes.at[id]].rank;
        if (own >= 0 && rank >= 0 && own != rank)
            return -1;
        rank = own >= 0 ? own : rank;
    }
    return rank;
}

static void doubt_traces(const struct run *run, const struct query *query, sentences *doubts, struct arena *arena)
{
    static const char *const conditions[] = {
        [TRACE_GROWING] = "the trace is still being written",
        [TRACE_CUT] = "the trace is incomplete: it was cut short",
        [TRACE_DAMAGED] = "the trace is incomplete: it is damaged",
    };
    struct parties parties = {0};
    array_each(source, &run->traces) {
        enum trace_condition condition = source->trace->condition;
        const char *text = source->processes.count > 1 ? NULL : "the trace holds no process";
        /* A scan is whole even while its process runs on. */
        if (condition != TRACE_COMPLETE && !(condition == TRACE_GROWING && query->at.kind == MOMENT_SCAN))
            text = conditions[condition];
        struct party *party = text ? join_party(&parties, text, rank_of_trace(run, source)) : NULL;
        if (party && !party->first)
            party->first = source->trace->path;
    }
    describe_parties(&parties, "other trace", doubts, arena);
    array_each(reason, &run->unreadable)
        array_push(doubts, *reason);
}

const char *verdict_missing(const struct run *run, uint32_t index)
{
    const struct process *process = &run_process_data(run, index)->process;
    if (process->end == END_EXEC || (run->processes.at[index].final_scan >= 0 && !process->no_verdict))
        return NULL;
    if (process->no_verdict)
        return run_string(run, index, process->no_verdict);
    if (process->finished)
        return "it ended without a scan";
    return run->processes.at[index].trace->condition == TRACE_GROWING ? "it is still running"
                                                                      : "the trace ends before it does";
}

static void doubt_processes(const struct run *run, const struct scope *scope, sentences *doubts, struct arena *arena)
{
    struct parties parties = {0};
    bool scanned = false;
    for (uint32_t index = 0; index < run->processes.count; index++) {
        if (!scope_has(run, scope, index))
            continue;
        scanned |= run->processes.at[index].final_scan >= 0;
        const char *reason = verdict_missing(run, index);
        struct party *party = reason ? join_party(&parties, reason, run->processes.at[index].rank) : NULL;
        if (party && !party->first)
            party->first = arena_format(arena, "no verdict for %s", run_process_title(run, index, arena));
    }
    describe_parties(&parties, "other process", doubts, arena);
    if (!scanned && !doubts->count)
        array_push(doubts, "no verdict: no process of the program was scanned");
}

/* A scan that is missing, or that looked at another process, finds nothing. That must not pass for a clean result. */
static void doubt_scan(const struct run *run, const struct query *query, sentences *doubts, struct arena *arena)
{
    struct parties parties = {0};
    const struct scope *scope = &query->filter.scope;
    array_each(source, &run->traces) {
        const struct trace *trace = source->trace;
        process_id scanned = query->at.scan <= trace->scans.count ? trace->scans.at[query->at.scan - 1].process : 0;
        bool wanted = false;
        for (size_t id = 1; id < source->processes.count; id++)
            wanted |= scope_has(run, scope, source->processes.at[id]);
        if (!wanted || (scanned && scope_has(run, scope, source->processes.at[scanned])))
            continue;
        const char *text = arena_format(arena, "no verdict: scan %u is %s", query->at.scan,
                                        scanned ? "of a process that is left out" : "missing");
        struct party *party = join_party(&parties, text, rank_of_trace(run, source));
        party->first = party->first ?: trace->path;
    }
    describe_parties(&parties, "other trace", doubts, arena);
}

void verdict_doubts(const struct run *run, const struct query *query, sentences *doubts, struct arena *arena)
{
    doubt_traces(run, query, doubts, arena);
    rank_shares missing = {0};
    ranks_missing(run, &missing);
    if (missing.count)
        array_push(doubts, arena_format(arena, "no trace of %s", ranks_list(&missing, arena)));
    array_free(&missing);
    if (query->at.kind == MOMENT_END)
        doubt_processes(run, &query->filter.scope, doubts, arena);
    else if (query->at.kind == MOMENT_SCAN)
        doubt_scan(run, query, doubts, arena);
}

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
    const struct run_scan *scans[2] = {0};
    array_each(scan, &run->scans)
        if (query->at.kind == MOMENT_SCAN && scan->number == query->at.scan && !scans[1])
            scans[1] = scan;
    for (const struct run_scan *scan = run->scans.at; scans[1] && scan < scans[1]; scan++)
        scans[0] = scan->process == scans[1]->process ? scan : scans[0];
    if (!scans[0])
        return false;
    struct losses losses = {0};
    for (int i = 0; i < 2; i++) {
        struct query at_scan = {moment_of_scan(scans[i]), SHOW(DEFINITE) | SHOW(INDIRECT),
                                .filter.scope = query->filter.scope};
        at_scan.at.scanned_only = true;
        struct selection selection = {run, &at_scan, note_loss, .context = &losses, .members_only = true};
        losses.added = (struct tally){0};
        selection_walk(&selection, NULL);
        array_free(&selection.hidden);
    }
    map_free(&losses.known);
    *previous = scans[0]->number;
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
