/* The memory that an image has mapped: the program's, which are objects and roots, and the allocator's. */
#pragma once

#include <sys/types.h>

#include "format/records.h"
#include "recorder/probe/messages.h"
#include "recorder/scan/ranges.h"

struct image;
struct reader;

struct mapping {
    struct range range;
    uint64_t wanted_end; /* before it was rounded up to a page */
    object_id object;    /* none for the allocator's, for sbrk, and for inherited ones */
    site_id site;
    string_id label;
    bool for_allocator;
};

static inline uint64_t mapping_size(const struct mapping *mapping)
{
    return (mapping->wanted_end < mapping->range.end ? mapping->wanted_end : mapping->range.end) - mapping->range.start;
}

typedef ARRAY(struct mapping) mapping_list;

struct mappings {
    void *tree;
};

void mappings_apply(struct image *image, struct reader *reader, enum message_kind kind, enum map_call call,
                    const struct map_message *message);
/* Drops what the stopped process has unmapped where no wrapper saw it. */
void mappings_verify(struct image *image, pid_t tid);
/* NULL if there is none. */
const struct mapping *mappings_at(const struct mappings *mappings, uint64_t address);
/* By address. The caller frees the list. */
mapping_list mappings_list(const struct mappings *mappings);
struct mappings mappings_inherit(const struct mappings *mappings);
void mappings_free(struct mappings *mappings);
