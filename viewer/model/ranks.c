#include "viewer/model/ranks.h"

#include <sys/param.h>

#include "format/base/memory.h"
#include "viewer/model/text.h"

enum { MOST_RANKS = 1 << 20 };

void ranks_add(rank_shares *shares, int32_t rank, struct tally tally)
{
    if (rank < 0)
        return;
    if (shares->count && array_last(shares)->rank == rank)
        tally_add(&array_last(shares)->tally, tally);
    else
        array_push(shares, (struct rank_share){rank, tally});
}

static int compare_ranks(const void *left, const void *right)
{
    return ORDER(((const struct rank_share *)left)->rank, ((const struct rank_share *)right)->rank);
}

void ranks_settle(rank_shares *shares)
{
    size_t count = shares->count;
    array_sort(shares, compare_ranks);
    shares->count = 0;
    for (size_t i = 0; i < count; i++)
        ranks_add(shares, shares->at[i].rank, shares->at[i].tally);
}

const char *ranks_list(const rank_shares *shares, struct arena *arena)
{
    const char **ranges = arena_alloc(arena, shares->count * sizeof *ranges);
    size_t count = 0;
    for (size_t first = 0, last = 0; first < shares->count; first = ++last) {
        while (last + 1 < shares->count && shares->at[last + 1].rank - 1 == shares->at[last].rank)
            last++;
        ranges[count++] = last == first ? arena_format(arena, "%d", shares->at[first].rank)
                                        : arena_format(arena, "%d-%d", shares->at[first].rank, shares->at[last].rank);
    }
    return arena_format(arena, "rank%s %s", shares->count == 1 ? "" : "s", text_join(ranges, count, ",", arena));
}

struct rank_spread ranks_spread(const rank_shares *shares)
{
    struct rank_spread spread = {.least = {UINT64_MAX, UINT64_MAX}};
    array_each(share, shares) {
        spread.least =
            (struct tally){MIN(spread.least.count, share->tally.count), MIN(spread.least.bytes, share->tally.bytes)};
        spread.most =
            (struct tally){MAX(spread.most.count, share->tally.count), MAX(spread.most.bytes, share->tally.bytes)};
    }
    return spread;
}

/* Most handles and all checks have no bytes. */
static uint64_t weight(struct tally tally, struct rank_spread spread)
{
    return spread.most.bytes ? tally.bytes : tally.count;
}

static int compare_weights(const void *left, const void *right)
{
    return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Far above means over twice the upper quartile, so that an even spread has no outlier. */
void ranks_outliers(const rank_shares *shares, rank_shares *outliers)
{
    outliers->count = 0;
    if (shares->count < 3)
        return;
    struct rank_spread spread = ranks_spread(shares);
    uint64_t *weights = memory_zeroed(shares->count, sizeof *weights);
    for (size_t i = 0; i < shares->count; i++)
        weights[i] = weight(shares->at[i].tally, spread);
    qsort(weights, shares->count, sizeof *weights, compare_weights);
    uint64_t quartile = weights[(shares->count - 1) * 3 / 4];
    free(weights);
    array_each(share, shares)
        if (weight(share->tally, spread) > 2 * quartile)
            array_push(outliers, *share);
}

const char *ranks_describe(const rank_shares *shares, struct arena *arena)
{
    if (shares->count < 2)
        return shares->count ? ranks_list(shares, arena) : "";
    struct rank_spread spread = ranks_spread(shares);
    uint64_t least = weight(spread.least, spread), most = weight(spread.most, spread);
    const char *list = ranks_list(shares, arena);
    const char *top = spread.most.bytes ? text_counted(most, "byte", arena) : arena_text(arena, text_count(most).text);
    if (least == most)
        return arena_format(arena, "%s: %s each", list, top);
    rank_shares outliers = {0};
    ranks_outliers(shares, &outliers);
    const char *text = arena_format(arena, "%s: %s to %s per rank", list, text_count(least).text, top);
    if (outliers.count)
        text = arena_format(arena, "%s; outlier %s", text, ranks_list(&outliers, arena));
    array_free(&outliers);
    return text;
}

void ranks_missing(const struct run *run, rank_shares *missing)
{
    int32_t size = 0, some_rank = -1;
    bool several = false;
    missing->count = 0;
    for (uint32_t i = 0; i < run->processes.count; i++) {
        const struct process *process = &run_process_data(run, i)->process;
        if (process->rank < 0 || process->rank >= MOST_RANKS || process->ranks > MOST_RANKS)
            continue;
        several |= some_rank >= 0 && some_rank != process->rank;
        some_rank = process->rank;
        size = process->ranks > size ? process->ranks : size;
        size = process->rank >= size ? process->rank + 1 : size;
    }
    if (!size || !(several || run->whole_job))
        return;
    bool *present = memory_zeroed(size, sizeof *present);
    array_each(process, &run->processes)
        if (process->rank >= 0 && process->rank < size)
            present[process->rank] = true;
    for (int32_t rank = 0; rank < size; rank++)
        if (!present[rank])
            ranks_add(missing, rank, (struct tally){0});
    free(present);
}
