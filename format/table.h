/* The payload of a chunk is a list of tables, and a table is a list of columns of numbers, each compressed by itself.
 * A packer builds a payload and an unpacker takes one apart. Both are empty when zeroed, and can be used again. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "format/base/array.h"
#include "format/layout.h"

typedef ARRAY(uint8_t) byte_list;
typedef ARRAY(uint64_t) number_list;

/* Maps differences near zero, of either sign, to small numbers. */
static inline uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t unzigzag(uint64_t code)
{
    return code >> 1 ^ -(code & 1);
}

struct packer {
    byte_list payload;
    size_t rows, total_rows; /* of the current table, and of all */
    number_list numbers;
    byte_list column, plain, squeezed[2];
};

/* How to store a column. Readers understand every choice. */
enum packing {
    PACK_VARINTS = 0, /* best where sequences of numbers repeat */
    PACK_PLANES = 1,  /* byte by byte: fastest, and best where only the low bytes are noisy */
    PACK_DELTAS = 2,
};

/* Begins a table, and returns room for the numbers of one column. */
uint64_t *pack_table(struct packer *packer, enum table_kind kind, size_t rows, size_t columns);
void pack_column(struct packer *packer, const uint64_t *numbers, enum packing packing);
/* The size to which zeros must bring the payload, for its rows to be allowed in a chunk of this kind. */
size_t packer_padded_size(const struct packer *packer, enum chunk_kind kind);
void packer_clear(struct packer *packer);
void packer_free(struct packer *packer);

struct bytes {
    const uint8_t *at, *end;
};

struct table {
    uint64_t kind;
    size_t rows, column_count;
    struct bytes columns;
};

struct unpacker {
    struct bytes rest;
    size_t max_rows, rows_left;
    bool malformed; /* stays set until the next unpack_begin */
    number_list numbers;
    byte_list expanded[2];
};

void unpack_begin(struct unpacker *unpacker, enum chunk_kind kind, const byte_list *payload);
/* Returns false at the end of the payload, and once it is malformed. */
bool unpack_table(struct unpacker *unpacker, struct table *table);
/* Replaces `numbers` with a column. One that the table lacks reads as zeros. */
bool unpack_column(struct unpacker *unpacker, const struct table *table, size_t column, number_list *numbers);
/* Notes that the payload is malformed, and returns false. */
bool unpack_fail(struct unpacker *unpacker);
void unpacker_free(struct unpacker *unpacker);

uint64_t numbers_highest(const uint64_t *numbers, size_t count);
