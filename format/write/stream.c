/* The events of one process. They are written a block at a time, with their totals and samples. */
#include "format/base/memory.h"
#include "format/write/history.h"

enum {
    BLOCK_EVENTS = 1 << 17,
    /* A sample covers this share of the process's life so far, so their number grows with its logarithm. */
    SAMPLES_PER_LIFE = 512,
};

struct stream {
    uint64_t heap_bytes, highest_bytes, now;
    struct totals totals; /* its three counts are brought up to date when a block is written */

    size_t run_births, run_deaths; /* of the block, before the current run */
    thread_id thread, highest_thread;
    uint64_t acquired, released, loans, resident_bytes;

    uint64_t began, sample_due;
    struct sample sampled; /* the latest one */
    ARRAY(struct sample_row) samples;

    struct writer *writer;
    process_id process;
    struct packer packer;
    struct history history;
    struct builder block;
};

struct stream *stream_open(struct writer *writer, process_id process, uint64_t time)
{
    struct stream *stream = memory_zeroed(1, sizeof *stream);
    stream->writer = writer;
    stream->process = process;
    stream->began = stream->now = time;
    return stream;
}

uint64_t stream_position(const struct stream *stream)
{
    return stream->history.births + stream->history.deaths + stream->block.births + stream->block.deaths;
}

uint64_t stream_now(const struct stream *stream)
{
    return stream->now;
}

static void end_run(struct stream *stream)
{
    struct builder *block = &stream->block;
    struct event_run run = {block->births - stream->run_births, block->deaths - stream->run_deaths, stream->now,
                            stream->thread};
    if (!run.births && !run.deaths)
        return;
    array_push(&block->runs, run);
    stream->run_births = block->births;
    stream->run_deaths = block->deaths;
    if (run.thread > stream->highest_thread)
        stream->highest_thread = run.thread;
}

/* Does nothing if the process has been idle since the last sample. */
static void take_sample(struct stream *stream, bool provisional)
{
    uint64_t position = stream_position(stream), births = stream->history.births + stream->block.births;
    if (position == stream->sampled.position && stream->resident_bytes == stream->sampled.resident_bytes)
        return;
    uint64_t others = stream->acquired - stream->released;
    struct sample sample = {
        .time = stream->now,
        .position = position,
        .heap_bytes = stream->heap_bytes,
        .heap_blocks = births - (position - births) - others,
        .handles = others - stream->loans,
        .loans = stream->loans,
        .resident_bytes = stream->resident_bytes,
        .highest_bytes = stream->highest_bytes,
    };
    array_push(&stream->samples, (struct sample_row){stream->process, provisional, sample});
    if (provisional)
        return;
    stream->sampled = sample;
    stream->highest_bytes = stream->heap_bytes;
    stream->sample_due = stream->now + (stream->now - stream->began) / SAMPLES_PER_LIFE;
}

void stream_time(struct stream *stream, uint64_t time)
{
    if (time <= stream->now)
        return;
    end_run(stream);
    if (time > stream->sample_due)
        take_sample(stream, false);
    stream->now = time;
}

void stream_thread(struct stream *stream, thread_id thread)
{
    if (thread == stream->thread)
        return;
    end_run(stream);
    stream->thread = thread;
}

void stream_resident(struct stream *stream, uint64_t bytes)
{
    stream->resident_bytes = bytes;
}

/* Writes the block, which has events, and returns its index entry. */
static struct span_row write_block(struct stream *stream)
{
    struct builder *block = &stream->block;
    packer_clear(&stream->packer);
    builder_pack_births(block, &stream->packer);
    history_add(&stream->history, block, &stream->packer);
    builder_pack_deaths(block, &stream->packer);
    stream->totals.allocations = stream->history.births - stream->acquired;
    stream->totals.frees = stream->history.deaths - stream->released;
    struct span_row span = {
        .process = stream->process,
        .chunk = output_data(stream->writer, &stream->packer),
        .births = block->births,
        .deaths = block->deaths,
        .time = array_last(&block->runs)->time,
        .totals = stream->totals,
    };
    builder_clear(block);
    stream->run_births = stream->run_deaths = 0;
    return span;
}

/* Hands the events and samples so far to the writer. Returns whether there were events. */
static bool hand_over(struct stream *stream)
{
    end_run(stream);
    bool has_events = stream->block.runs.count;
    struct span_row span;
    if (has_events) {
        take_sample(stream, true);
        span = write_block(stream);
    }
    rows_begin(stream->writer);
    rows_reach_thread(stream->writer, stream->process, stream->highest_thread);
    rows_add(stream->writer, TABLE_SAMPLES, stream->samples.at, stream->samples.count);
    rows_add(stream->writer, TABLE_SPANS, &span, has_events);
    rows_end(stream->writer);
    stream->samples.count = 0;
    return has_events;
}

static __attribute__((noinline)) void make_room(struct stream *stream)
{
    struct builder *block = &stream->block;
    if (block->births + block->deaths == BLOCK_EVENTS)
        stream_flush(stream);
    builder_make_room(block);
}

static inline object_id add_birth(struct stream *stream, site_id site, uint64_t size)
{
    if (__builtin_expect(!stream->block.room, 0))
        make_room(stream);
    builder_add_birth(&stream->block, site, size);
    return stream->history.births + stream->block.births;
}

static inline void add_death(struct stream *stream, object_id object, uint64_t heap_bytes, stack_id stack)
{
    if (__builtin_expect(!stream->block.room, 0))
        make_room(stream);
    stream->heap_bytes -= heap_bytes;
    builder_add_death(&stream->block, object);
    if (stack)
        builder_set_death_stack(&stream->block, stack);
}

object_id stream_allocate(struct stream *stream, site_id site, uint64_t size)
{
    object_id object = add_birth(stream, site, size);
    struct totals *totals = &stream->totals;
    uint64_t bytes = stream->heap_bytes += size;
    totals->allocated_bytes += size;
    stream->highest_bytes = bytes > stream->highest_bytes ? bytes : stream->highest_bytes;
    if (bytes > totals->peak_bytes) {
        totals->peak_bytes = bytes;
        totals->peak_position = stream_position(stream);
        totals->peak_time = stream->now;
    }
    if (size > totals->largest_size) {
        totals->largest_size = size;
        totals->largest_site = site;
    }
    return object;
}

void stream_free(struct stream *stream, object_id object, uint64_t size, stack_id stack)
{
    add_death(stream, object, size, stack);
}

object_id stream_acquire(struct stream *stream, enum object_class class, site_id site, uint64_t size, string_id label)
{
    object_id object = add_birth(stream, site, size);
    if (label)
        builder_set_label(&stream->block, label);
    stream->acquired++;
    stream->loans += class == CLASS_LOAN;
    return object;
}

void stream_release(struct stream *stream, enum object_class class, object_id object, stack_id stack)
{
    add_death(stream, object, 0, stack);
    stream->released++;
    stream->loans -= class == CLASS_LOAN;
}

void stream_checkpoint(struct stream *stream)
{
    hand_over(stream);
    history_checkpoint(&stream->history, stream->writer, stream->process);
}

void stream_flush(struct stream *stream)
{
    if (!hand_over(stream)) {
        builder_free(&stream->block);
        packer_free(&stream->packer);
    } else if (history_wants_checkpoint(&stream->history)) {
        stream_checkpoint(stream);
    }
}

void stream_close(struct stream *stream)
{
    take_sample(stream, false);
    hand_over(stream);
    history_free(&stream->history);
    builder_free(&stream->block);
    packer_free(&stream->packer);
    array_free(&stream->samples);
    free(stream);
}
