/* The contents of one data chunk of events, decoded. A piece of a checkpoint is a block too: it has no deaths, and
 * its births are the live objects, so their ids have gaps. A zeroed block is empty. */
#pragma once

#include "format/graves.h"
#include "format/schema.h"

struct event_block {
    bool is_piece;
    object_id before; /* the births of the process before this block, unless it is a piece */
    ARRAY(struct event_run) runs;
    number_list sites, sizes;
    number_list ids; /* of a piece; otherwise they count up from `before` */
    ARRAY(struct label_row) labels;
    number_list dead;        /* the object of each death */
    number_list dead_after;  /* how many of the block's births precede it */
    number_list dead_stacks; /* may be empty */
};

enum { BIRTH_SITE, BIRTH_SIZE, BIRTH_ID, BIRTH_COLUMNS };
enum { DEATH_GAP, DEATH_OBJECT, DEATH_STACK, DEATH_COLUMNS };

/* A size is stored as 0 when it repeats the last one of its slot, which is its site modulo SIZE_SLOTS. */
enum { SIZE_SLOTS = 1024 };

/* Swaps 0 with `expected`, which makes it its own inverse. */
static inline uint64_t swap_with_zero(uint64_t number, uint64_t expected)
{
    uint64_t differs = -(uint64_t)(number != expected), zero = -(uint64_t)(number == 0);
    return (number & differs) | (expected & zero);
}

enum block_parts { BLOCK_RUNS = 1, BLOCK_BIRTHS = 2, BLOCK_DEATHS = 4, BLOCK_ALL = 7 };

/* Replaces the runs and the given parts, and checks that they are consistent. `is_piece` and `before` must have been
 * set. */
bool block_unpack(struct event_block *block, struct unpacker *unpacker, const byte_list *payload,
                  enum block_parts parts, const struct id_limits *limits);

/* Writes out those of the first `births` objects that are not in `graves`, and returns how many there were. */
size_t block_survivors(const struct event_block *block, size_t births, const struct graves *graves,
                       struct object *objects);

void block_clear(struct event_block *block);
void block_free(struct event_block *block);
