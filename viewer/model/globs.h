/* Finds which of many globs match a text, in time that follows the text and not the number of globs. Private to the
 * model. A zeroed set is empty. */
#pragma once

#include "format/base/array.h"
#include "format/base/map.h"

struct glob {
    const char *text;
    uint32_t id;
    bool any_character; /* whether `?` is a wildcard */
    uint32_t next;      /* in its list, counted from 1 */
    uint32_t tried;     /* in which search */
};

struct glob_set {
    ARRAY(struct glob) globs;
    struct map ids;         /* by the glob's text */
    struct map by_piece;    /* four letters that a match must contain: the list's length, and its first glob */
    uint32_t without_piece; /* the list of those that are tried on every text */
    uint32_t searches;
};

typedef ARRAY(uint32_t) glob_ids;

/* Returns `new_id`, which must not be 0, or the id that an equal glob got earlier. `text` must outlive the set. */
uint32_t globs_add(struct glob_set *set, const char *text, bool any_character, uint32_t new_id);
/* Appends the ids of the globs that match all of `text`. */
void globs_match(struct glob_set *set, const char *text, glob_ids *matches);
void globs_free(struct glob_set *set);
