#include "recorder/handles/buffers/overlap.h"

#include "format/base/map.h"

/* Two buffers that take more steps to compare are taken to be disjoint. */
enum { MOST_STEPS = 1 << 22, REMEMBERED_PAIRS = 1 << 12 };

/* Iterative programs compare the same shapes at the same distances again and again. */
static uint64_t disjoint_pairs[REMEMBERED_PAIRS];

static struct stretch common(int64_t start, int64_t end, int64_t other_start, int64_t other_end)
{
    start = start > other_start ? start : other_start;
    end = end < other_end ? end : other_end;
    return start < end ? (struct stretch){start, end} : (struct stretch){0};
}

/* The index of the run's first piece that ends after `address`. */
static int64_t piece_after(const struct byte_run *run, int64_t address)
{
    int64_t beyond = address - run->offset - run->length;
    return beyond < 0 ? 0 : run->stride ? beyond / run->stride + 1 : run->count;
}

static struct stretch piece_in_run(int64_t start, int64_t length, const struct byte_run *run)
{
    int64_t index = piece_after(run, start), other = run->offset + index * run->stride;
    return index < run->count ? common(start, start + length, other, other + run->length) : (struct stretch){0};
}

/* With equal strides the pattern repeats, so the first two pieces within reach decide. */
static struct stretch runs_meet(struct byte_run few, struct byte_run many, int64_t *steps)
{
    if (few.count > many.count)
        return runs_meet(many, few, steps);
    int64_t first = piece_after(&few, many.offset), end = run_end(&many);
    int64_t last = few.stride == many.stride && first + 2 < few.count ? first + 2 : few.count;
    struct stretch shared = {0};
    for (int64_t i = first; i < last && !shared.end && few.offset + i * few.stride < end && --*steps > 0; i++)
        shared = piece_in_run(few.offset + i * few.stride, few.length, &many);
    return shared;
}

static struct byte_run placed(const struct buffer_runs *runs, const struct byte_run *run)
{
    return (struct byte_run){(int64_t)runs->base + run->offset, run->length, run->count, run->stride};
}

/* Compares a run with those of `others` from `from` on. */
static struct stretch run_in_runs(struct byte_run run, const struct buffer_runs *others, const struct byte_run *from,
                                  int64_t *steps)
{
    struct stretch shared = {0};
    int64_t end = run_end(&run) - (int64_t)others->base;
    for (; from < others->end && from->offset < end && !shared.end && --*steps > 0; from++)
        shared = runs_meet(run, placed(others, from), steps);
    return shared;
}

static uint64_t shape_of(const struct buffer *buffer)
{
    return buffer->layout ? buffer->layout->hash : buffer->high - buffer->low;
}

static uint64_t *memory_of(uint64_t pair)
{
    return &disjoint_pairs[map_hash_pair(pair, 0) % REMEMBERED_PAIRS];
}

struct stretch overlap_between(const struct buffer *first, const struct buffer *second)
{
    struct stretch shared = common(first->low, first->high, second->low, second->high);
    if (!shared.end || (!first->layout && !second->layout))
        return shared;
    uint64_t pair = map_hash_pair(map_hash_pair(shape_of(first), shape_of(second)), first->low - second->low);
    shared = (struct stretch){0};
    if (*memory_of(pair) == pair)
        return shared;
    struct buffer_runs runs, others;
    buffer_runs(first, &runs);
    buffer_runs(second, &others);
    int64_t steps = MOST_STEPS;
    for (const struct byte_run *run = runs.at, *from = others.at; run < runs.end && !shared.end; run++) {
        while (from < others.end && others.base + run_end(from) <= runs.base + run->offset)
            from++;
        shared = run_in_runs(placed(&runs, run), &others, from, &steps);
    }
    if (!shared.end)
        *memory_of(pair) = pair;
    return shared;
}

struct stretch overlap_within(const struct buffer *buffer)
{
    struct stretch shared = {0};
    if (!buffer->layout || *memory_of(buffer->layout->hash) == buffer->layout->hash)
        return shared;
    struct buffer_runs runs;
    buffer_runs(buffer, &runs);
    int64_t steps = MOST_STEPS;
    for (const struct byte_run *each = runs.at; each < runs.end && !shared.end; each++) {
        struct byte_run run = placed(&runs, each);
        shared = run.count > 1 && run.stride < run.length
                     ? (struct stretch){run.offset + run.stride, run.offset + run.length}
                     : run_in_runs(run, &runs, each + 1, &steps);
    }
    if (!shared.end)
        *memory_of(buffer->layout->hash) = buffer->layout->hash;
    return shared;
}
