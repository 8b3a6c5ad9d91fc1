/* A scan's own objects by ascending id, so that they can be joined with the live objects in one pass. Private to the
 * model. */
#pragma once

#include "format/reader.h"

struct roll_entry {
    object_id object;
    uint32_t node;
    uint8_t state;
    bool hidden;
};

typedef ARRAY(struct roll_entry) roll_list;

/* `roll` must be empty. `hidden` is by node. */
void roll_build(roll_list *roll, const struct scan_graph *graph, const uint32_t *hidden);
/* NULL if the scan does not have the object. */
const struct roll_entry *roll_find(const roll_list *roll, object_id object);

/* The same for ascending ids: `cursor` starts at 0. */
static inline const struct roll_entry *roll_advance(const roll_list *roll, size_t *cursor, object_id object)
{
    while (*cursor < roll->count && roll->at[*cursor].object < object)
        ++*cursor;
    return *cursor < roll->count && roll->at[*cursor].object == object ? &roll->at[*cursor] : NULL;
}
