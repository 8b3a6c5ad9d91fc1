#include "viewer/model/made.h"

#include "format/base/map.h"
#include "viewer/model/caches.h"
#include "viewer/model/ranks.h"
#include "viewer/model/sieve.h"
#include "viewer/model/watch.h"

/* The births of one process that no filter or grouping tells apart. */
struct birth_batch {
    struct object first;
    struct tally tally;
    bool passes;
};

struct birth_replay {
    struct run *run;
    const struct query *query;
    struct sieve sieve;
    struct watch watch;
    /* Of the process being replayed. */
    uint32_t process;
    uint64_t now, last_birth; /* a time of its trace, and a position */
    ARRAY(struct birth_batch) batches;
    struct map batch_numbers, item_numbers; /* from 1 */
    /* Either groups or items are collected. */
    struct result *result;
    struct map group_numbers, stack_bytes;
    item_list *items;
    struct tally all;
};

static struct birth_batch *batch_of(struct birth_replay *replay, const struct object *object)
{
    const struct filter *filter = &replay->query->filter;
    bool nameless = !trace_site_type(replay->run->processes.at[replay->process].trace, object->site).name;
    bool size_matters = nameless && (replay->query->by == BY_TYPE || filter->type || filter->text);
    uint64_t key = map_hash_pair((uint64_t)object->label << 32 | object->site, size_matters ? object->size : 0);
    uint64_t *number = map_put(&replay->batch_numbers, key);
    if (!*number) {
        bool passes = sieve_passes(&replay->sieve, replay->process, object->site, object->size, object->label);
        array_push(&replay->batches, (struct birth_batch){.first = *object, .passes = passes});
        *number = replay->batches.count;
    }
    return &replay->batches.at[*number - 1];
}

static void list_birth(struct birth_replay *replay, const struct object *object)
{
    uint32_t process = replay->process;
    array_push(replay->items, (struct item){.key = {process, process, object->id},
                                            .size = object->size,
                                            .born = run_time(replay->run, process, object->born),
                                            .site = object->site,
                                            .thread = object->thread,
                                            .label = run_string(replay->run, process, object->label)});
    *map_put(&replay->item_numbers, object->id) = replay->items->count;
}

static void note_birth(struct birth_replay *replay, const struct object *object)
{
    const struct filter *filter = &replay->query->filter;
    uint64_t age = replay->now > object->born ? replay->now - object->born : 0;
    if (!filter_passes_size(filter, object->size) || !filter_passes_birth(filter, object->thread, age))
        return;
    struct birth_batch *batch = batch_of(replay, object);
    if (!batch->passes)
        return;
    tally_add(&batch->tally, (struct tally){1, object->size});
    tally_add(&replay->all, (struct tally){1, object->size});
    if (replay->items && replay->items->count < MAX_MADE_LISTED)
        list_birth(replay, object);
}

static bool note_events(void *context, const struct event *events, size_t count)
{
    struct birth_replay *replay = context;
    for (const struct event *event = events; event < events + count; event++) {
        uint64_t listed = event->death ? map_get(&replay->item_numbers, event->object.id) : 0;
        if (listed)
            replay->items->at[listed - 1].state = STATE_FREED;
        else if (!event->death && event->position <= replay->last_birth)
            note_birth(replay, &event->object);
    }
    return true;
}

static void add_batch(struct birth_replay *replay, const struct birth_batch *batch)
{
    struct run *run = replay->run;
    uint32_t process = replay->process;
    site_id site = batch->first.site;
    bool by_type = replay->query->by == BY_TYPE;
    type_id type = by_type ? run_type_of(run, process, site, batch->first.size) : run_named_type_of(run, process, site);
    chain_id chain = run_chain_of_site(run, process, site);
    uint64_t *number = map_put(&replay->group_numbers, (uint64_t)(by_type ? 0 : chain) << 32 | type);
    if (!*number) {
        array_push(&replay->result->groups, (struct group){.class = run_type(run, type)->class, .type = type});
        *number = replay->result->groups.count;
    }
    struct group *group = &replay->result->groups.at[*number - 1];
    uint64_t *bytes = map_put(&replay->stack_bytes, *number << 32 | chain);
    group->chains += !*bytes;
    *bytes += batch->tally.bytes + 1;
    if (*bytes > map_get(&replay->stack_bytes, *number << 32 | group->chain) || !group->tally.count) {
        group->chain = chain;
        group->maker = run_maker_of(run, process, site);
        group->site = site;
        group->first = (struct object_key){process, process, batch->first.id};
    }
    tally_add(&group->tally, batch->tally);
    ranks_add(&group->ranks, run->processes.at[process].rank, batch->tally);
}

static void replay_process(struct birth_replay *replay)
{
    struct run *run = replay->run;
    const struct query *query = replay->query;
    const struct filter *filter = &query->filter;
    const struct run_process *process = &run->processes.at[replay->process];
    uint64_t from = filter->ranged ? filter_range_start(run, filter, replay->process) : 0;
    uint64_t to = moment_standing(run, &query->at, replay->process).position;
    replay->last_birth = filter->ranged ? moment_standing(run, &filter->born_until, replay->process).position : to;
    replay->now = run_trace_time(run, replay->process, query->at.kind == MOMENT_END ? process->ended : query->at.time);
    if (from < to)
        trace_replay(process->trace, process->id, from, to, note_events, replay, &replay->watch.progress);
    array_each(batch, &replay->batches)
        if (replay->result && batch->tally.count && !replay->watch.cancelled)
            add_batch(replay, batch);
    array_free(&replay->batches);
    map_free(&replay->batch_numbers);
    map_free(&replay->item_numbers);
}

static bool replay_all(struct birth_replay *replay, const struct progress *progress)
{
    struct run *run = replay->run;
    populations_free(run); /* a replay needs about as much memory as they hold */
    replay->sieve = (struct sieve){.run = run, .filter = &replay->query->filter};
    watch_start(&replay->watch, progress);
    for (; replay->process < run->processes.count; replay->process++)
        if (scope_has(run, &replay->query->filter.scope, replay->process) &&
            watch_report(&replay->watch, replay->process, run->processes.count))
            replay_process(replay);
    sieve_free(&replay->sieve);
    map_free(&replay->group_numbers);
    map_free(&replay->stack_bytes);
    return !replay->watch.cancelled;
}

bool run_query_made(struct run *run, const struct query *query, struct result *result, const struct progress *progress)
{
    struct result fresh = result_begin(query);
    struct birth_replay replay = {.run = run, .query = query, .result = &fresh};
    bool finished = replay_all(&replay, progress);
    fresh.shown = replay.all;
    array_each(group, &fresh.groups)
        ranks_settle(&group->ranks);
    result_free(finished ? result : &fresh);
    if (finished)
        *result = fresh;
    return finished;
}

bool run_list_made(struct run *run, const struct query *query, item_list *items, struct tally *all,
                   const struct progress *progress)
{
    struct birth_replay replay = {.run = run, .query = query, .items = items};
    items->count = 0;
    bool finished = replay_all(&replay, progress);
    *all = replay.all;
    return finished;
}
