#include "recorder/symbols/spans.h"

#include "format/base/memory.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

void spans_add(struct spans *spans, uint64_t low, uint64_t high, uint32_t value)
{
    if (low >= high)
        return;
    array_push(&spans->list, (struct code_span){.low = low, .high = high, .value = value});
    spans->sorted = false;
}

static int compare_spans(const void *left, const void *right)
{
    const struct code_span *a = left, *b = right;
    if (a->low != b->low)
        return a->low < b->low ? -1 : 1;
    return (a->value > b->value) - (a->value < b->value);
}

static size_t digit_of(const struct code_span *span, unsigned shift)
{
    return span->low >> shift & (DIGITS - 1);
}

/* A radix sort, which leaves spans that begin together in the order that they had. */
static void sort_by_low(struct spans *spans, uint64_t all_bits)
{
    size_t count = spans->list.count;
    struct code_span *from = spans->list.at, *to = memory_resize(NULL, count, sizeof *to);
    for (unsigned shift = 0; shift < 64 && all_bits >> shift; shift += DIGIT_BITS) {
        uint32_t starts[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            starts[digit_of(&from[i], shift) + 1]++;
        for (size_t digit = 0; digit < DIGITS; digit++)
            starts[digit + 1] += starts[digit];
        for (size_t i = 0; i < count; i++)
            to[starts[digit_of(&from[i], shift)]++] = from[i];
        struct code_span *sorted = to;
        to = from;
        from = sorted;
    }
    free(to);
    spans->list.at = from;
    spans->list.capacity = count;
}

/* The longest lists are symbol tables, whose values come in order. */
static void sort_list(struct spans *spans)
{
    uint64_t all_bits = 0;
    bool values_rise = true;
    array_each(span, &spans->list) {
        all_bits |= span->low;
        values_rise &= span == spans->list.at || span[-1].value <= span->value;
    }
    if (values_rise && spans->list.count >= DIGITS / 4)
        sort_by_low(spans, all_bits);
    else
        array_sort(&spans->list, compare_spans);
}

static void sort_spans(struct spans *spans)
{
    sort_list(spans);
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
