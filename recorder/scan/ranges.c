#include "recorder/scan/ranges.h"

void ranges_add(range_list *list, struct range range)
{
    if (range.start < range.end)
        array_push(list, range);
}

static int by_start(const void *a, const void *b)
{
    const struct range *first = a, *second = b;
    return (first->start > second->start) - (first->start < second->start);
}

void ranges_tidy(range_list *list)
{
    array_sort(list, by_start);
    size_t kept = 0;
    array_each(range, list) {
        if (!kept || range->start > list->at[kept - 1].end)
            list->at[kept++] = *range;
        else if (range->end > list->at[kept - 1].end)
            list->at[kept - 1].end = range->end;
    }
    list->count = kept;
}

size_t ranges_from(const range_list *list, uint64_t address)
{
    return first_where(index, list->count, list->at[index].end > address);
}

bool ranges_hold(const range_list *list, uint64_t address)
{
    size_t index = ranges_from(list, address);
    return index < list->count && list->at[index].start <= address;
}

void ranges_subtract(range_list *list, const range_list *holes)
{
    range_list left = {0};
    array_each(range, list) {
        uint64_t start = range->start;
        for (size_t i = ranges_from(holes, start); i < holes->count && holes->at[i].start < range->end; i++) {
            ranges_add(&left, (struct range){start, holes->at[i].start});
            start = holes->at[i].end;
        }
        ranges_add(&left, (struct range){start, range->end});
    }
    array_free(list);
    *list = left;
}
