/* The set of objects that have died since some position. Those from a chosen id on take one bit each, in a row.
 * Older ones, whose ids may be far apart, share the words of a map. */
#pragma once

#include "format/base/map.h"
#include "format/records.h"
#include "format/table.h"

/* Empty when zeroed. */
struct graves {
    uint64_t first_word;
    number_list young;
    struct map old;
};

/* Empties the set. `first_young` is at most the number of births so far. */
void graves_restart(struct graves *graves, object_id first_young);
/* Adds objects, of which none has an id above `births`. */
void graves_add(struct graves *graves, const object_id *objects, size_t count, object_id births);
/* Whether all of `count` consecutive objects are dead. */
bool graves_hold_all(const struct graves *graves, object_id first, size_t count);
void graves_free(struct graves *graves);

/* A bit for each of the 64 objects whose ids divided by 64 give `word`. */
static inline uint64_t graves_word(const struct graves *graves, uint64_t word)
{
    uint64_t index = word - graves->first_word;
    return index < graves->young.count ? graves->young.at[index] : map_get(&graves->old, word);
}
