/* Sets of addresses, as lists of half-open ranges. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "format/base/array.h"

struct range {
    uint64_t start, end;
};

typedef ARRAY(struct range) range_list;

static inline bool range_holds(struct range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

static inline struct range range_overlap(struct range a, struct range b)
{
    struct range both = {a.start > b.start ? a.start : b.start, a.end < b.end ? a.end : b.end};
    return both.start < both.end ? both : (struct range){0};
}

void ranges_add(range_list *list, struct range range);
/* Sorts and merges, which the functions below require of their lists. */
void ranges_tidy(range_list *list);
/* The index of the first range that ends after `address`. */
size_t ranges_from(const range_list *list, uint64_t address);
bool ranges_hold(const range_list *list, uint64_t address);
void ranges_subtract(range_list *list, const range_list *holes);
