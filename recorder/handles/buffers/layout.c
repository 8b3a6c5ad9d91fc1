#include "recorder/handles/buffers/layout.h"

#include <string.h>

#include "format/base/map.h"
#include "recorder/handles/buffers/pool.h"

enum { FIRST_CAPACITY = 2, OFFSET_BITS = 56 };

static size_t layout_size(uint32_t capacity)
{
    return sizeof(struct layout) + capacity * sizeof(struct byte_run);
}

struct layout *layout_begin(bool scattered)
{
    struct layout *layout = pool_allocate(layout_size(FIRST_CAPACITY));
    if (layout)
        *layout = (struct layout){.users = 1, .capacity = FIRST_CAPACITY, .scattered = scattered};
    return layout;
}

struct layout *layout_share(struct layout *layout)
{
    if (layout)
        layout->users++;
    return layout;
}

void layout_release(struct layout *layout)
{
    if (layout && !--layout->users)
        pool_free(layout, layout_size(layout->capacity));
}

static struct layout *give_up(struct layout *layout)
{
    layout_release(layout);
    return NULL;
}

/* The capacities just fill the pool's sizes. */
static struct layout *grow(struct layout *layout)
{
    uint32_t capacity = 2 * layout->capacity + 2;
    struct layout *larger = layout->count < LAYOUT_MAX_RUNS ? pool_allocate(layout_size(capacity)) : NULL;
    if (larger) {
        memcpy(larger, layout, layout_size(layout->count));
        larger->capacity = capacity;
    }
    layout_release(layout);
    return larger;
}

/* Sums of a few such numbers cannot overflow. */
static bool is_modest(__int128 number)
{
    return number < (__int128)1 << OFFSET_BITS && number > -((__int128)1 << OFFSET_BITS);
}

static struct byte_run simplified(struct byte_run run)
{
    if (run.stride < 0) {
        run.offset += (run.count - 1) * run.stride;
        run.stride = -run.stride;
    }
    if (run.count == 1 || run.stride == run.length)
        return (struct byte_run){run.offset, run.length * run.count, 1, 0};
    return run;
}

struct layout *layout_add_run(struct layout *layout, struct byte_run run, uint8_t grain)
{
    if (!layout || run.length <= 0 || run.count <= 0)
        return layout;
    if (!is_modest(run.offset) || !is_modest((__int128)run.count * run.stride) ||
        !is_modest((__int128)run.count * run.length + layout->bytes))
        return give_up(layout);
    run = simplified(run);
    layout->bytes += run.count * run.length;
    layout->grain = grain > layout->grain ? grain : layout->grain;
    struct byte_run *last = layout->count ? &layout->runs[layout->count - 1] : NULL;
    if (last && !layout->scattered && last->count == 1 && run.count == 1 && run_end(last) == run.offset) {
        last->length += run.length;
        return layout;
    }
    if (layout->count == layout->capacity && !(layout = grow(layout)))
        return NULL;
    layout->runs[layout->count++] = run;
    return layout;
}

/* Two nested repetitions are one run where they line up, and otherwise as many as the shorter of them. */
static struct layout *add_repeated(struct layout *layout, struct byte_run run, int64_t count, int64_t stride,
                                   uint8_t grain)
{
    if (count == 1 || run.count == 1 || run.count * run.stride == stride)
        return layout_add_run(
            layout, (struct byte_run){run.offset, run.length, run.count * count, run.count > 1 ? run.stride : stride},
            grain);
    struct byte_run inner = count > run.count ? (struct byte_run){run.offset, run.length, count, stride} : run;
    int64_t copies = count > run.count ? run.count : count, step = count > run.count ? run.stride : stride;
    for (; layout && copies--; inner.offset += step)
        layout = layout_add_run(layout, inner, grain);
    return layout;
}

static bool is_gapless(const struct layout *layout)
{
    for (uint32_t i = 0; i < layout->count; i++)
        if (layout->runs[i].count > 1 || (i && layout->runs[i].offset != run_end(&layout->runs[i - 1])))
            return false;
    return true;
}

struct layout *layout_add(struct layout *layout, const struct layout *item, int64_t offset, int64_t count,
                          int64_t stride)
{
    if (!layout || !count)
        return layout;
    if (!item || count < 0 || !is_modest(offset) || !is_modest((__int128)count * stride) ||
        !is_modest((__int128)count * item->bytes))
        return give_up(layout);
    /* An array of structures without padding lies in one object, however its members were described. */
    if (count > 1 && item->bytes == stride && is_gapless(item))
        return layout_add_run(layout, (struct byte_run){offset + item->low, stride, count, stride}, item->grain);
    layout->scattered |= item->scattered;
    for (uint32_t i = 0; layout && i < item->count; i++) {
        struct byte_run run = item->runs[i];
        run.offset += offset;
        layout = add_repeated(layout, run, count, stride, item->grain);
    }
    return layout;
}

static void sift_down(struct byte_run *runs, uint32_t at, uint32_t count)
{
    struct byte_run moved = runs[at];
    for (uint32_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && runs[child + 1].offset > runs[child].offset;
        if (runs[child].offset <= moved.offset)
            break;
        runs[at] = runs[child];
    }
    runs[at] = moved;
}

/* qsort may call malloc. */
static void sort_runs(struct byte_run *runs, uint32_t count)
{
    uint32_t sorted = 1;
    while (sorted < count && runs[sorted - 1].offset <= runs[sorted].offset)
        sorted++;
    if (sorted >= count)
        return;
    for (uint32_t at = count / 2; at--;)
        sift_down(runs, at, count);
    while (--count) {
        struct byte_run largest = runs[0];
        runs[0] = runs[count];
        runs[count] = largest;
        sift_down(runs, 0, count);
    }
}

struct layout *layout_finish(struct layout *layout)
{
    if (!layout || !layout->count)
        return layout;
    sort_runs(layout->runs, layout->count);
    layout->low = layout->high = layout->runs[0].offset;
    for (const struct byte_run *run = layout->runs; run < layout->runs + layout->count; run++) {
        layout->high = run_end(run) > layout->high ? run_end(run) : layout->high;
        layout->hash = map_hash_pair(map_hash_pair(layout->hash, run->offset - layout->low), run->length);
        if (run->count > 1)
            layout->hash = map_hash_pair(map_hash_pair(layout->hash, ~run->count), run->stride);
    }
    return layout;
}

struct layout *layout_repeat(const struct layout *item, int64_t offset, int64_t count, int64_t stride)
{
    return layout_finish(layout_add(layout_begin(false), item, offset, count, stride));
}
