/* The contents of one data chunk of events, as columns. A piece of a checkpoint is a block too: it has no deaths, and
 * its births are the live objects, so their ids have gaps. A zeroed block is empty. */
#pragma once

#include "format/graves.h"
#include "format/schema.h"

struct block {
    object_id before; /* the births of the process before this block; 0 in a piece */
    ARRAY(struct run) runs;
    number_list sites, sizes;
    number_list ids; /* empty when they simply count up from `before` */
    ARRAY(struct label_row) labels;
    number_list dead;        /* the object of each death */
    number_list dead_after;  /* how many of the block's births precede it */
    number_list dead_stacks; /* may be empty */
};

void block_pack_births(const struct block *block, struct packer *packer);
void block_pack_deaths(const struct block *block, struct packer *packer);
/* Adds an object to a piece. Ids must ascend. */
void block_add_object(struct block *block, const struct object *object);

enum block_parts { BLOCK_RUNS = 1, BLOCK_BIRTHS = 2, BLOCK_DEATHS = 4, BLOCK_ALL = 7 };

/* Replaces the runs and the given parts, and checks that they are consistent. `before` must have been set. */
bool block_unpack(struct block *block, struct unpacker *unpacker, const byte_list *payload, enum block_parts parts,
                  const struct id_limits *limits);

/* Writes out those of the first `births` objects that are not in `graves`, and returns how many there were. */
size_t block_survivors(const struct block *block, size_t births, const struct graves *graves, struct object *objects);

void block_clear(struct block *block);
void block_free(struct block *block);
