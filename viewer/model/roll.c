#include "viewer/model/roll.h"

#include "format/base/memory.h"
#include "viewer/model/run.h"

enum { DIGIT_BITS = 9, DIGITS = 1 << DIGIT_BITS };

/* One pass of a radix sort, which is several times quicker than qsort on a million blocks. */
static void sort_by_digit(const struct roll_entry *from, struct roll_entry *to, size_t count, unsigned shift)
{
    size_t starts[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(from[i].object >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(from[i].object >> shift) % DIGITS]++] = from[i];
}

void roll_build(roll_list *roll, const struct scan_graph *graph, const uint32_t *hidden)
{
    object_id bits = 0;
    array_reserve(roll, graph->nodes.count);
    for (uint32_t i = 0; i < graph->nodes.count; i++) {
        const struct scan_node *node = &graph->nodes.at[i];
        if (!node->origin)
            array_push(roll, (struct roll_entry){node->object, i, node->state, hidden[i] != 0});
        bits |= node->object;
    }
    struct roll_entry *spare = memory_resize(NULL, roll->capacity, sizeof *spare);
    for (unsigned shift = 0; shift < 64 && bits >> shift; shift += DIGIT_BITS) {
        struct roll_entry *sorted = spare;
        sort_by_digit(roll->at, sorted, roll->count, shift);
        spare = roll->at;
        roll->at = sorted;
    }
    free(spare);
}

static int compare_objects(const void *object, const void *entry)
{
    return ORDER(*(const object_id *)object, ((const struct roll_entry *)entry)->object);
}

const struct roll_entry *roll_find(const roll_list *roll, object_id object)
{
    return roll->count ? bsearch(&object, roll->at, roll->count, sizeof *roll->at, compare_objects) : NULL;
}
