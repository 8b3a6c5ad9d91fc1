/* The payload of a chunk is a list of tables, and a table is a list of columns of numbers, each compressed by itself.
 * A packer builds a payload and an unpacker takes one apart. Both are empty when zeroed, and can be used again. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "format/base/array.h"
#include "format/layout.h"
#include "format/varint.h"

typedef ARRAY(uint8_t) byte_list;
typedef ARRAY(uint64_t) number_list;

/* Numbers of 1, 4 or 8 bytes, `stride` bytes apart. */
struct members {
    const void *first;
    size_t size, stride;
};

struct packer {
    byte_list payload;
    size_t rows;   /* of the current table */
    size_t weight; /* of all tables */
    byte_list plain, squeezed[2];
};

/* Whether a column holds its numbers, or the difference of each from the one before. Readers understand both. */
enum packing { PACK_VARINTS, PACK_DELTAS };

/* Begins a table, whose columns must follow. */
void pack_table(struct packer *packer, enum table_kind kind, size_t rows, size_t columns);
void pack_column(struct packer *packer, const uint64_t *numbers, enum packing packing);
/* The same from one member of each row. */
void pack_members(struct packer *packer, struct members members, enum packing packing);
/* The same for numbers that are varints already, and deltas if `packing` says so. */
void pack_varints(struct packer *packer, struct bytes varints, enum packing packing);
/* The size to which zeros must bring the payload, to carry the weight of its rows. */
size_t packer_padded_size(const struct packer *packer);
void packer_clear(struct packer *packer);
void packer_free(struct packer *packer);

struct table {
    uint64_t kind;
    size_t rows, column_count;
    struct bytes columns;
};

struct unpacker {
    struct bytes rest;
    size_t max_rows, weight_left;
    bool malformed; /* stays set until the next unpack_begin */
    byte_list expanded[2];
};

void unpack_begin(struct unpacker *unpacker, enum chunk_kind kind, const byte_list *payload);
/* Returns false at the end of the payload, and once it is malformed. */
bool unpack_table(struct unpacker *unpacker, struct table *table);
/* Replaces `numbers` with a column. One that the table lacks reads as zeros. */
bool unpack_column(struct unpacker *unpacker, const struct table *table, size_t index, number_list *numbers);
/* Notes that the payload is malformed, and returns false. */
bool unpack_fail(struct unpacker *unpacker);
void unpacker_free(struct unpacker *unpacker);

/* Reads a column a few numbers at a time, so that they need no array of their own. */
struct column {
    struct bytes varints; /* not yet read */
    size_t rows_left;
    bool deltas;
    uint64_t sum;
};

enum { COLUMN_BATCH = VARINT_WINDOW };

/* The column lasts until the unpacker opens another. */
bool column_open(struct column *column, struct unpacker *unpacker, const struct table *table, size_t index);
/* Stores up to COLUMN_BATCH numbers, and returns how many: none at the end, and at a malformed one. */
size_t column_read(struct column *column, uint64_t *numbers);

/* The quick way for text: if every number is below 128, this stores them as bytes, all but the trailing zeros. */
bool column_copy_ascii(const struct column *column, uint8_t *bytes);

/* Whether the column has been read to its end, and was well formed. */
static inline bool column_is_used_up(const struct column *column)
{
    return !column->rows_left && column->varints.at == column->varints.end;
}

bool numbers_below(const number_list *numbers, uint64_t limit);
