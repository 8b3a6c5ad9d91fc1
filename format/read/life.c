/* Finds the birth and the death of one object. */
#include "format/read/file.h"

/* The event with this index among the births, or among the deaths, of the block. */
static struct event locate(const struct event_block *block, const struct event_span *span, bool death, size_t index)
{
    const struct event_run *run = block->runs.at;
    for (size_t passed = 0; (passed += death ? run->deaths : run->births) <= index;)
        run++;
    size_t others = 0;
    if (death)
        others = block->dead_after.at[index];
    else
        while (others < block->dead.count && block->dead_after.at[others] <= index)
            others++;
    stack_id stack = death && block->dead_stacks.count ? (stack_id)block->dead_stacks.at[index] : 0;
    return (struct event){.position = span->position + index + others + 1,
                          .time = run->time,
                          .thread = run->thread,
                          .death = death,
                          .death_stack = stack};
}

/* An unreadable checkpoint counts as not listing the object. */
static bool is_listed(struct trace_reading *reading, process_id process, struct pieces pieces, object_id object)
{
    const number_list *ids = &reading->block.ids;
    size_t found =
        first_where(piece, pieces.count,
                    !reading_piece(reading, process, pieces.at[piece]) || !ids->count || *array_last(ids) >= object);
    if (found == pieces.count || !reading_piece(reading, process, pieces.at[found]))
        return false;
    array_each(id, ids)
        if (*id == object)
            return true;
    return false;
}

/* The first span that may hold the death of an object: the one after the last checkpoint that lists it. */
static size_t skip_lifetime(struct trace_reading *reading, process_id process, size_t birth_span, object_id object)
{
    const struct process_index *index = &reading->trace->file->processes.at[process];
    const struct checkpoint *checkpoints = index->checkpoints.at;
    size_t gone =
        first_where(at, index->checkpoints.count,
                    checkpoints[at].spans > birth_span && !is_listed(reading, process, checkpoints[at].pieces, object));
    return gone && checkpoints[gone - 1].spans > birth_span ? checkpoints[gone - 1].spans : birth_span;
}

static bool find_death(struct trace_reading *reading, process_id process, const struct event_span *span,
                       const struct event_span *end, const struct object *object, struct event *death)
{
    const struct event_block *block = &reading->block;
    for (reading->total = end - span; span < end; span++) {
        if (!reading_span(reading, process, span, BLOCK_DEATHS) || !reading_advance(reading, 1))
            return false;
        for (size_t index = 0; index < block->dead.count; index++) {
            if (block->dead.at[index] == object->id) {
                *death = locate(block, span, true, index);
                death->object = *object;
                return true;
            }
        }
    }
    return true;
}

bool trace_life_of(struct trace *trace, process_id process, object_id object, struct event *birth, struct event *death,
                   const struct progress *progress)
{
    *birth = *death = (struct event){0};
    const struct process_index *index = &trace->file->processes.at[process];
    size_t found = span_of_birth(index, object);
    if (!object || found == index->spans.count)
        return true;
    const struct event_span *span = &index->spans.at[found];
    struct trace_reading reading = reading_begin(trace, progress);
    object_list objects = {0};
    bool done = reading_objects(&reading, process, span, BLOCK_ALL, &objects);
    if (done) {
        *birth = locate(&reading.block, span, false, object - span->before - 1);
        birth->object = objects.at[object - span->before - 1];
        span = index->spans.at + skip_lifetime(&reading, process, found, object);
        done = find_death(&reading, process, span, index->spans.at + index->spans.count, &birth->object, death);
    }
    array_free(&objects);
    reading_end(&reading);
    return done;
}
