/* Hands out events one by one. A death names only an id, so a replay keeps the objects that may still die. */
#include "format/base/memory.h"
#include "format/read/file.h"

enum {
    BATCH_EVENTS = 256,
    /* A short replay looks its objects up where they were born, unless that takes more spans than a seek would. */
    SHORT_REPLAY_EVENTS = 4096,
    SHORT_REPLAY_SPANS = 32,
    GROUP = 32,
};

/* Objects born before the current span, by ascending id. The map takes each GROUP of ids to the index of its first
 * object (high half) and a bit for each object that is present (low half). */
struct elders {
    object_list objects; /* the dead have id 0 */
    size_t dead;
    struct map groups;
};

struct replay {
    struct trace_reading reading;
    process_id process;
    uint64_t from, to;
    struct elders elders;
    object_list young; /* all births of the current span; the dead have id 0 */
    event_visitor *visit;
    void *context;
    bool stopped;
    size_t batched;
    struct event batch[BATCH_EVENTS];
};

static void index_elders(struct elders *elders, size_t first)
{
    const struct object *objects = elders->objects.at;
    for (size_t index = first, count = elders->objects.count; index < count;) {
        uint64_t key = objects[index].id / GROUP, *group = map_put(&elders->groups, key);
        uint64_t value = *group ? *group : (uint64_t)index << GROUP;
        if (index + 2 * GROUP < count)
            map_prefetch(&elders->groups, objects[index + 2 * GROUP].id / GROUP);
        for (; index < count && objects[index].id / GROUP == key; index++)
            value |= UINT64_C(1) << objects[index].id % GROUP;
        *group = value;
    }
}

static inline struct object *find_elder(const struct elders *elders, object_id id)
{
    uint64_t group = map_get(&elders->groups, id / GROUP), bit = UINT64_C(1) << id % GROUP;
    return group & bit ? &elders->objects.at[(group >> GROUP) + __builtin_popcountll(group & (bit - 1))] : NULL;
}

/* Moves the survivors of a span to the elders, and drops the dead from those once they are the majority. */
static void promote(struct elders *elders, object_list *young)
{
    object_list *objects = &elders->objects;
    size_t indexed = objects->count;
    if (elders->dead > objects->count / 2) {
        size_t kept = 0;
        array_each(object, objects) {
            objects->at[kept] = *object;
            kept += object->id != 0;
        }
        objects->count = kept;
        indexed = elders->dead = 0;
        map_clear(&elders->groups);
    }
    array_each(object, young)
        if (object->id)
            array_push(objects, *object);
    index_elders(elders, indexed);
}

static int compare_ids(const void *left, const void *right)
{
    object_id a = *(const object_id *)left, b = *(const object_id *)right;
    return (a > b) - (a < b);
}

/* Lists, in order, the objects that were born before the span `first` and die within the replay. */
static bool list_doomed(struct replay *replay, const struct event_span *first, const struct event_span *end,
                        number_list *ids)
{
    const struct event_block *block = &replay->reading.block;
    for (const struct event_span *span = first; span < end; span++) {
        if (!reading_span(&replay->reading, replay->process, span, BLOCK_DEATHS))
            return false;
        size_t last = deaths_among(block, replay->to - span->position);
        for (size_t death = span == first ? deaths_among(block, replay->from - span->position) : 0; death < last;
             death++)
            if (block->dead.at[death] <= first->before)
                array_push(ids, block->dead.at[death]);
    }
    array_sort(ids, compare_ids);
    return true;
}

static size_t count_birth_spans(const struct process_index *index, number_list *ids)
{
    size_t count = 0, previous = SIZE_MAX;
    array_each(id, ids) {
        size_t span = span_of_birth(index, *id);
        count += span != previous;
        previous = span;
    }
    return count;
}

static bool look_up_elders(struct replay *replay, const struct process_index *index, number_list *ids)
{
    const struct event_span *span = NULL;
    array_each(id, ids) {
        if (id > ids->at && *id == id[-1])
            return reading_fail(&replay->reading);
        if (!span || *id > span->before + span->births) {
            span = &index->spans.at[span_of_birth(index, *id)];
            if (!reading_objects(&replay->reading, replay->process, span, BLOCK_BIRTHS, &replay->young))
                return false;
        }
        array_push(&replay->elders.objects, replay->young.at[*id - span->before - 1]);
    }
    return true;
}

static bool gather_elders(struct replay *replay, const struct event_span *first, const struct event_span *end)
{
    const struct process_index *index = &replay->reading.trace->file->processes.at[replay->process];
    number_list ids = {0};
    bool is_short = replay->to - replay->from <= SHORT_REPLAY_EVENTS;
    bool done = !is_short || list_doomed(replay, first, end, &ids);
    if (done && is_short && count_birth_spans(index, &ids) <= SHORT_REPLAY_SPANS)
        done = look_up_elders(replay, index, &ids);
    else if (done)
        done = read_live(&replay->reading, replay->process, first->position, &replay->elders.objects);
    array_free(&ids);
    index_elders(&replay->elders, 0);
    return done;
}

static void deliver(struct replay *replay)
{
    if (replay->batched && !replay->stopped)
        replay->stopped = !replay->visit(replay->context, replay->batch, replay->batched);
    replay->batched = 0;
}

static inline void emit(struct replay *replay, uint64_t position, const struct event_run *run,
                        const struct object *object, bool death, stack_id stack)
{
    if (position <= replay->from)
        return;
    replay->batch[replay->batched++] = (struct event){.position = position,
                                                      .time = run->time,
                                                      .thread = run->thread,
                                                      .death = death,
                                                      .death_stack = stack,
                                                      .object = *object};
    if (replay->batched == BATCH_EVENTS)
        deliver(replay);
}

static inline bool play_death(struct replay *replay, const struct event_run *run, size_t death, uint64_t position)
{
    enum { AHEAD = 16 };
    const struct event_block *block = &replay->reading.block;
    object_id id = block->dead.at[death];
    struct object *object;
    if (id > block->before) {
        object = &replay->young.at[id - block->before - 1];
    } else {
        if (death + 2 * AHEAD < block->dead.count) {
            map_prefetch(&replay->elders.groups, block->dead.at[death + 2 * AHEAD] / GROUP);
            const struct object *soon = find_elder(&replay->elders, block->dead.at[death + AHEAD]);
            if (soon) {
                __builtin_prefetch(&soon->id);
                __builtin_prefetch(&soon->label);
            }
        }
        object = find_elder(&replay->elders, id);
        if (!object)
            return position <= replay->from; /* a short replay has only the elders that die within it */
        replay->elders.dead++;
    }
    if (!object->id)
        return false;
    emit(replay, position, run, object, true, block->dead_stacks.count ? (stack_id)block->dead_stacks.at[death] : 0);
    object->id = 0;
    return true;
}

static bool play_span(struct replay *replay, const struct event_span *span)
{
    const struct event_block *block = &replay->reading.block;
    if (!reading_objects(&replay->reading, replay->process, span, BLOCK_ALL, &replay->young))
        return false;
    uint64_t position = span->position;
    size_t birth = 0, death = 0;
    array_each(run, &replay->reading.block.runs) {
        uint64_t end =
            position + run->births + run->deaths < replay->to ? position + run->births + run->deaths : replay->to;
        for (size_t last_death = death + run->deaths; position < end && !replay->stopped;) {
            if (death == last_death || block->dead_after.at[death] > birth)
                emit(replay, ++position, run, &replay->young.at[birth++], false, 0);
            else if (!play_death(replay, run, death++, ++position))
                return reading_fail(&replay->reading);
        }
    }
    return true;
}

bool trace_replay(struct trace *trace, process_id process, uint64_t from, uint64_t to, event_visitor *visit,
                  void *context, const struct progress *progress)
{
    uint64_t events = trace->processes.at[process].totals.events;
    to = to < events ? to : events;
    if (from >= to)
        return true;
    const struct process_index *index = &trace->file->processes.at[process];
    const struct event_span *span = &index->spans.at[span_at(index, from)],
                            *end = &index->spans.at[span_at(index, to - 1) + 1];
    struct replay *replay = memory_zeroed(1, sizeof *replay);
    *replay = (struct replay){.reading = reading_begin(trace, progress),
                              .process = process,
                              .from = from,
                              .to = to,
                              .visit = visit,
                              .context = context};
    replay->reading.total = end - span;
    bool done = gather_elders(replay, span, end);
    for (; done && span < end && !replay->stopped; span++) {
        done = play_span(replay, span);
        deliver(replay);
        done = done && reading_advance(&replay->reading, 1);
        if (done && span + 1 < end)
            promote(&replay->elders, &replay->young);
    }
    reading_end(&replay->reading);
    array_free(&replay->young);
    array_free(&replay->elders.objects);
    map_free(&replay->elders.groups);
    free(replay);
    return done;
}
