#include "viewer/model/loans.h"

#include <sys/param.h>

#include "viewer/model/blame.h"

enum { EVENTS_PER_STEP = 1 << 22 };

struct loan_replay {
    struct loans *loans;
    struct run *run;
};

bool loans_exist(const struct run *run)
{
    array_each(entry, &run->traces)
        for (site_id site = 1; site < entry->trace->sites.count; site++)
            if (trace_site(entry->trace, site).class == CLASS_LOAN)
                return true;
    return false;
}

void loans_begin(struct loans *loans, const struct scope *scope, uint64_t from, uint64_t to, int columns)
{
    loans_free(loans);
    *loans = (struct loans){.scope = *scope, .from = from, .to = to, .columns = columns};
}

void loans_free(struct loans *loans)
{
    array_free(&loans->lanes);
    map_free(&loans->by_chain);
    arena_free(&loans->arena);
    *loans = (struct loans){0};
}

static struct lane *lane_of(const struct loan_replay *replay, site_id site)
{
    struct loans *loans = replay->loans;
    chain_id chain = run_chain_of_site(replay->run, loans->process, site);
    uint64_t *number = map_put(&loans->by_chain, chain);
    if (!*number) {
        int64_t *change = arena_alloc(&loans->arena, (loans->columns + 1) * sizeof *change);
        array_push(&loans->lanes, (struct lane){chain, run_blame_site(replay->run, loans->process, site), 0, change});
        *number = loans->lanes.count;
    }
    return &loans->lanes.at[*number - 1];
}

static int column_of(const struct loans *loans, uint64_t time)
{
    if (time >= loans->to)
        return loans->columns - 1;
    double share = time > loans->from ? (double)(time - loans->from) / (double)(loans->to - loans->from) : 0;
    return MIN((int)(share * loans->columns), loans->columns - 1);
}

/* A loan counts from its first column on, and no longer after its last. */
static void note(const struct loan_replay *replay, const struct object *object, uint64_t trace_time, bool ends)
{
    struct loans *loans = replay->loans;
    if (trace_site(replay->run->processes.at[loans->process].trace, object->site).class != CLASS_LOAN)
        return;
    struct lane *lane = lane_of(replay, object->site);
    lane->change[column_of(loans, run_time(replay->run, loans->process, trace_time)) + ends] += ends ? -1 : 1;
    lane->count += !ends;
}

static bool note_events(void *context, const struct event *events, size_t count)
{
    for (const struct event *event = events; event < events + count; event++)
        note(context, &event->object, event->time, event->death);
    ((struct loan_replay *)context)->loans->position += count;
    return true;
}

static void begin_process(struct loan_replay *replay, const struct progress *progress)
{
    struct loans *loans = replay->loans;
    struct run *run = replay->run;
    const struct run_process *process = &run->processes.at[loans->process];
    struct moment from = moment_at_time(loans->from), to = moment_at_time(loans->to);
    loans->position = loans->from ? moment_standing(run, &from, loans->process).position : 0;
    loans->last_position = moment_standing(run, &to, loans->process).position;
    object_list live = {0};
    bool read = trace_live_at(process->trace, process->id, loans->position, &live, progress);
    for (size_t i = 0; read && i < live.count; i++)
        note(replay, &live.at[i], live.at[i].born, false);
    array_free(&live);
    loans->replaying = read || process->trace->condition == TRACE_DAMAGED;
}

bool loans_step(struct loans *loans, struct run *run, const struct progress *progress)
{
    if (loans->columns < 1 || loans->process >= run->processes.count)
        return false;
    const struct run_process *process = &run->processes.at[loans->process];
    struct loan_replay replay = {loans, run};
    if (!loans->replaying && scope_has(run, &loans->scope, loans->process) && process->ended >= loans->from) {
        begin_process(&replay, progress);
    } else if (loans->replaying && loans->position < loans->last_position) {
        uint64_t next = MIN(loans->position + EVENTS_PER_STEP, loans->last_position);
        if (trace_replay(process->trace, process->id, loans->position, next, note_events, &replay, progress) ||
            process->trace->condition == TRACE_DAMAGED)
            loans->position = next;
    } else {
        loans->replaying = false;
        loans->process++;
    }
    return true;
}
