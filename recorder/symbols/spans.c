#include "recorder/symbols/spans.h"

void spans_add(struct spans *spans, uint64_t low, uint64_t high, uint32_t value)
{
    if (low >= high)
        return;
    array_push(&spans->list, (struct code_span){low, high, value, 0});
    spans->sorted = false;
}

static int compare_spans(const void *left, const void *right)
{
    const struct code_span *a = left, *b = right;
    if (a->low != b->low)
        return a->low < b->low ? -1 : 1;
    return (a->value > b->value) - (a->value < b->value);
}

static void sort_spans(struct spans *spans)
{
    array_sort(&spans->list, compare_spans);
    struct code_span *at = spans->list.at;
    for (size_t i = 0; i < spans->list.count; i++) {
        uint32_t outer = i;
        while (outer && at[outer - 1].high <= at[i].high)
            outer = at[outer - 1].outer;
        at[i].outer = outer;
    }
    spans->sorted = true;
}

const struct code_span *spans_find(struct spans *spans, uint64_t address)
{
    if (!spans->sorted)
        sort_spans(spans);
    const struct code_span *at = spans->list.at;
    size_t begun = 0;
    for (size_t end = spans->list.count; begun < end;) {
        size_t middle = begun + (end - begun) / 2;
        if (at[middle].low <= address)
            begun = middle + 1;
        else
            end = middle;
    }
    return begun ? spans_next(spans, at + begun, address) : NULL;
}

const struct code_span *spans_next(const struct spans *spans, const struct code_span *previous, uint64_t address)
{
    const struct code_span *at = spans->list.at;
    size_t begun = previous - at;
    while (begun && at[begun - 1].high <= address)
        begun = at[begun - 1].outer;
    return begun ? &at[begun - 1] : NULL;
}

void spans_free(struct spans *spans)
{
    array_free(&spans->list);
}
