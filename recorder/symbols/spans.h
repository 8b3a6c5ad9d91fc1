/* Address ranges that may nest, searched in logarithmic time. A zeroed table is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "format/base/array.h"

struct code_span {
    uint64_t low, high;
    uint32_t value;
    uint32_t outer; /* one more than the index of the nearest earlier span that ends later, or 0 */
};

struct spans {
    ARRAY(struct code_span) list; /* after a search, by `low` and then `value` */
    bool sorted;
};

void spans_add(struct spans *spans, uint64_t low, uint64_t high, uint32_t value);
/* Of the spans that cover the address, the one that begins last; among those, the one of the highest value. */
const struct code_span *spans_find(struct spans *spans, uint64_t address);
/* The next span that covers the address, in the same order. */
const struct code_span *spans_next(const struct spans *spans, const struct code_span *previous, uint64_t address);
void spans_free(struct spans *spans);
