/* Finds moments, and the objects that are live at them. */
#include "format/read/file.h"

size_t span_at(const struct process_index *index, uint64_t position)
{
    return first_where(span, index->spans.count, span_end(&index->spans.at[span]) > position);
}

size_t span_of_birth(const struct process_index *index, object_id object)
{
    return first_where(span, index->spans.count, index->spans.at[span].before + index->spans.at[span].births >= object);
}

size_t deaths_among(const struct event_block *block, size_t events)
{
    return first_where(death, block->dead.count, block->dead_after.at[death] + death >= events);
}

static uint64_t clamp_position(const struct trace *trace, process_id process, uint64_t position)
{
    uint64_t events = trace->processes.at[process].totals.events;
    return position < events ? position : events;
}

/* Reads parts of the span with the event that leads to `position`, which exists and is not 0. */
static const struct event_span *read_span_before(struct trace_reading *reading, process_id process, uint64_t position,
                                                 enum block_parts parts)
{
    const struct process_index *index = &reading->trace->file->processes.at[process];
    const struct event_span *span = &index->spans.at[span_at(index, position - 1)];
    if (!reading_span(reading, process, span, parts))
        block_clear(&reading->block);
    return span;
}

uint64_t trace_position_at(struct trace *trace, process_id process, uint64_t time)
{
    const struct process_index *index = &trace->file->processes.at[process];
    size_t found = first_where(span, index->spans.count, index->spans.at[span].time > time);
    if (found == index->spans.count)
        return trace->processes.at[process].totals.events;
    uint64_t position = index->spans.at[found].position;
    struct trace_reading reading = reading_begin(trace, NULL);
    read_span_before(&reading, process, position + 1, BLOCK_RUNS);
    array_each(run, &reading.block.runs)
        position += run->time <= time ? run->births + run->deaths : 0;
    reading_end(&reading);
    return position;
}

uint64_t trace_time_at(struct trace *trace, process_id process, uint64_t position)
{
    position = clamp_position(trace, process, position);
    if (!position)
        return trace->processes.at[process].process.began;
    struct trace_reading reading = reading_begin(trace, NULL);
    const struct event_span *span = read_span_before(&reading, process, position, BLOCK_RUNS);
    uint64_t time = span->time, reached = span->position;
    array_each(run, &reading.block.runs) {
        time = reached < position ? run->time : time;
        reached += run->births + run->deaths;
    }
    reading_end(&reading);
    return time;
}

object_id trace_births_at(struct trace *trace, process_id process, uint64_t position)
{
    position = clamp_position(trace, process, position);
    if (!position)
        return 0;
    struct trace_reading reading = reading_begin(trace, NULL);
    const struct event_span *span = read_span_before(&reading, process, position, BLOCK_DEATHS);
    size_t events = position - span->position, births = events - deaths_among(&reading.block, events);
    reading_end(&reading);
    return span->before + (births < span->births ? births : span->births);
}

/* Bits in a row are quicker than a map, so the row also covers the ids just before a checkpoint. */
enum { YOUNG_IDS_PER_LIVE_OBJECT = 16 };

/* A seek reads the spans after the last checkpoint twice: first their deaths, then the births that outlast those. */
struct seek {
    struct trace_reading *reading;
    process_id process;
    uint64_t position;
    struct pieces checkpoint;
    const struct event_span *first, *end;
    object_id births; /* by `position` */
    struct graves graves;
    object_list *live;
    object_visitor *visit; /* if set, it empties `live` after each block */
    void *context;
    uint64_t survivors;
    object_id last_survivor;
};

static bool read_deaths(struct seek *seek)
{
    const struct event_block *block = &seek->reading->block;
    for (const struct event_span *span = seek->first; span < seek->end; span++) {
        if (!reading_span(seek->reading, seek->process, span, BLOCK_DEATHS) || !reading_advance(seek->reading, 1))
            return false;
        size_t events = (span_end(span) < seek->position ? span_end(span) : seek->position) - span->position;
        size_t deaths = deaths_among(block, events);
        seek->births = span->before + events - deaths;
        graves_add(&seek->graves, block->dead.at, deaths, seek->births);
    }
    return true;
}

/* Adds the survivors among the first `births` of the block that was just read. Their ids may reach `highest`. */
static bool keep_survivors(struct seek *seek, size_t births, object_id highest)
{
    object_list *live = seek->live;
    size_t first = live->count;
    array_reserve(live, first + births);
    size_t count = births ? block_survivors(&seek->reading->block, births, &seek->graves, live->at + first) : 0;
    if (!count)
        return true;
    if (live->at[first].id <= seek->last_survivor || live->at[first + count - 1].id > highest)
        return reading_fail(seek->reading);
    seek->last_survivor = live->at[first + count - 1].id;
    seek->survivors += count;
    if (seek->visit)
        seek->visit(seek->context, live->at, count);
    else
        live->count += count;
    return true;
}

static bool read_births(struct seek *seek, object_id checkpoint_births)
{
    struct trace_reading *reading = seek->reading;
    for (size_t piece = 0; piece < seek->checkpoint.count; piece++)
        if (!reading_piece(reading, seek->process, seek->checkpoint.at[piece]) ||
            !keep_survivors(seek, reading->block.sites.count, checkpoint_births) || !reading_advance(reading, 1))
            return false;
    for (const struct event_span *span = seek->first; span < seek->end; span++) {
        size_t births = span + 1 < seek->end ? span->births : seek->births - span->before;
        if (!graves_hold_all(&seek->graves, span->before + 1, births) &&
            !(reading_span(reading, seek->process, span, BLOCK_BIRTHS) && keep_survivors(seek, births, seek->births)))
            return false;
        if (!reading_advance(reading, 1))
            return false;
    }
    /* Any other count means that something died twice, or that the checkpoint is wrong. */
    return seek->survivors == seek->births - (seek->position - seek->births) || reading_fail(reading);
}

static bool seek_live(struct seek *seek)
{
    uint64_t position = seek->position;
    if (!position)
        return true;
    const struct process_index *index = &seek->reading->trace->file->processes.at[seek->process];
    const struct event_span *spans = index->spans.at;
    const struct checkpoint *checkpoints = index->checkpoints.at;
    size_t passed = first_where(at, index->checkpoints.count, span_end(&spans[checkpoints[at].spans - 1]) > position);
    seek->first = spans;
    seek->end = spans + span_at(index, position - 1) + 1;
    if (passed) {
        seek->checkpoint = checkpoints[passed - 1].pieces;
        seek->first += checkpoints[passed - 1].spans;
        seek->births = seek->first[-1].before + seek->first[-1].births;
    }
    object_id checkpoint_births = seek->births;
    uint64_t deaths = passed ? span_end(&seek->first[-1]) - checkpoint_births : 0;
    uint64_t reach = (checkpoint_births - deaths) * YOUNG_IDS_PER_LIVE_OBJECT;
    graves_restart(&seek->graves, checkpoint_births > reach ? checkpoint_births - reach : 0);
    seek->reading->total += seek->checkpoint.count + 2 * (seek->end - seek->first);
    bool done = read_deaths(seek) && read_births(seek, checkpoint_births);
    graves_free(&seek->graves);
    return done;
}

bool read_live(struct trace_reading *reading, process_id process, uint64_t position, object_list *live)
{
    live->count = 0;
    if (seek_live(&(struct seek){.reading = reading, .process = process, .position = position, .live = live}))
        return true;
    live->count = 0;
    return false;
}

bool trace_visit_live(struct trace *trace, process_id process, uint64_t position, object_visitor *visit, void *context,
                      const struct progress *progress)
{
    struct trace_reading reading = reading_begin(trace, progress);
    object_list batch = {0};
    bool done = seek_live(&(struct seek){.reading = &reading,
                                         .process = process,
                                         .position = clamp_position(trace, process, position),
                                         .live = &batch,
                                         .visit = visit,
                                         .context = context});
    array_free(&batch);
    reading_end(&reading);
    return done;
}

bool trace_live_at(struct trace *trace, process_id process, uint64_t position, object_list *live,
                   const struct progress *progress)
{
    struct trace_reading reading = reading_begin(trace, progress);
    bool done = read_live(&reading, process, clamp_position(trace, process, position), live);
    reading_end(&reading);
    return done;
}
