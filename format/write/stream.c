/* The events of one process. The hot calls only store their arguments; all encoding happens a block at a time. */
#include "format/base/memory.h"
#include "format/write/history.h"

enum {
    BLOCK_EVENTS = 1 << 17,
    FIRST_ROOM = 64,
    /* A sample covers this share of the process's life so far, so their number grows with its logarithm. */
    SAMPLES_PER_LIFE = 512,
};

struct stream {
    size_t room; /* events that the block's columns can still take */
    uint64_t heap_bytes, highest_bytes, now;
    struct totals totals; /* its three counts are brought up to date when a block is written */
    struct block block;

    uint64_t written;              /* events before the block */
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
    return stream->written + stream->block.sites.count + stream->block.dead.count;
}

uint64_t stream_now(const struct stream *stream)
{
    return stream->now;
}

static void end_run(struct stream *stream)
{
    struct block *block = &stream->block;
    struct run run = {block->sites.count - stream->run_births, block->dead.count - stream->run_deaths, stream->now,
                      stream->thread};
    if (!run.births && !run.deaths)
        return;
    array_push(&block->runs, run);
    stream->run_births = block->sites.count;
    stream->run_deaths = block->dead.count;
    if (run.thread > stream->highest_thread)
        stream->highest_thread = run.thread;
}

/* Does nothing if the process has been idle since the last sample. */
static void take_sample(struct stream *stream, bool provisional)
{
    uint64_t position = stream_position(stream), births = stream->block.before + stream->block.sites.count;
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
    struct block *block = &stream->block;
    if (block->dead_stacks.count)
        array_resize(&block->dead_stacks, block->dead.count);
    packer_clear(&stream->packer);
    block_pack_births(block, &stream->packer);
    history_add(&stream->history, block, &stream->packer);
    block_pack_deaths(block, &stream->packer);
    stream->totals.allocations = stream->history.births - stream->acquired;
    stream->totals.frees = stream->history.deaths - stream->released;
    struct span_row span = {
        .process = stream->process,
        .chunk = output_data(stream->writer, &stream->packer),
        .births = block->sites.count,
        .deaths = block->dead.count,
        .time = array_last(&block->runs)->time,
        .totals = stream->totals,
    };
    stream->written = stream_position(stream);
    block->before += block->sites.count;
    block_clear(block);
    stream->room = stream->run_births = stream->run_deaths = 0;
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
    struct block *block = &stream->block;
    if (block->sites.count + block->dead.count == BLOCK_EVENTS) {
        hand_over(stream);
        history_checkpoint(&stream->history, stream->writer, stream->process);
    }
    size_t events = block->sites.count + block->dead.count;
    stream->room = events ? events : FIRST_ROOM;
    array_reserve(&block->sites, block->sites.count + stream->room);
    array_reserve(&block->sizes, block->sites.count + stream->room);
    array_reserve(&block->dead, block->dead.count + stream->room);
    array_reserve(&block->dead_after, block->dead.count + stream->room);
}

static inline object_id add_birth(struct stream *stream, site_id site, uint64_t size)
{
    if (__builtin_expect(!stream->room, 0))
        make_room(stream);
    stream->room--;
    struct block *block = &stream->block;
    size_t row = block->sites.count++;
    block->sites.at[row] = site;
    block->sizes.at[row] = size;
    return block->before + row + 1;
}

static __attribute__((noinline)) void add_death_stack(struct block *block, stack_id stack)
{
    array_resize(&block->dead_stacks, block->dead.count);
    *array_last(&block->dead_stacks) = stack;
}

static inline void add_death(struct stream *stream, object_id object, stack_id stack)
{
    if (__builtin_expect(!stream->room, 0))
        make_room(stream);
    stream->room--;
    struct block *block = &stream->block;
    size_t row = block->dead.count++;
    block->dead.at[row] = object;
    block->dead_after.at[row] = block->sites.count;
    if (stack)
        add_death_stack(block, stack);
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
    add_death(stream, object, stack);
    stream->heap_bytes -= size;
}

object_id stream_acquire(struct stream *stream, enum object_class class, site_id site, uint64_t size, string_id label)
{
    object_id object = add_birth(stream, site, size);
    if (label)
        array_push(&stream->block.labels, (struct label_row){stream->block.sites.count - 1, label});
    stream->acquired++;
    stream->loans += class == CLASS_LOAN;
    return object;
}

void stream_release(struct stream *stream, enum object_class class, object_id object, stack_id stack)
{
    add_death(stream, object, stack);
    stream->released++;
    stream->loans -= class == CLASS_LOAN;
}

void stream_flush(struct stream *stream)
{
    if (hand_over(stream)) {
        history_checkpoint(&stream->history, stream->writer, stream->process);
        return;
    }
    block_free(&stream->block);
    packer_free(&stream->packer);
}

void stream_close(struct stream *stream)
{
    take_sample(stream, false);
    hand_over(stream);
    history_free(&stream->history);
    block_free(&stream->block);
    packer_free(&stream->packer);
    array_free(&stream->samples);
    free(stream);
}
