/* Why a run cannot be called clean, as declared in verdict.h. */
#include "format/base/map.h"
#include "viewer/model/ranks.h"
#include "viewer/model/text.h"
#include "viewer/model/verdict.h"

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
