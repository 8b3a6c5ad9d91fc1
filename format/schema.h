/* Which column of which table holds which member of which struct. The writer and the reader share this one
 * description. Tables whose rows are not in records.h have their structs here. */
#pragma once

#include "format/records.h"
#include "format/table.h"

typedef uint32_t chunk_id; /* numbers the data chunks from 1, in the order of the file */

/* A count in a row takes that many rows from the front of a list table in the same catalog. */
struct name_row {
    frame_id frame;
    uint32_t symbol_count;
};

/* Shaped like struct stack, so that the reader can convert it in place. */
struct stack_row {
    uint32_t distance; /* back to the caller */
    frame_id frame;
};

struct type_row {
    site_id site;
    struct site_type type;
};

struct process_row {
    process_id id;
    struct process process;
};

struct sample_row {
    process_id process;
    bool provisional; /* the next sample of the process replaces it */
    struct sample sample;
};

/* The index entry of a chunk of events. */
struct span_row {
    process_id process;
    chunk_id chunk;
    uint32_t births, deaths;
    uint64_t time; /* of the last event */
    struct totals totals;
};

struct checkpoint_row {
    process_id process;
    uint32_t piece_count;
    uint64_t position;
};

struct scan_row {
    struct scan scan;
    uint32_t piece_count;
};

/* Consecutive events that share a time and a thread. */
struct event_run {
    uint32_t births, deaths;
    uint64_t time;
    thread_id thread;
};

struct label_row {
    uint32_t birth; /* index within the chunk */
    string_id label;
};

/* How many ids, 0 included, each table has handed out. Strings count under TABLE_TEXT. */
struct id_limits {
    size_t of[CATALOG_TABLES];
};

size_t schema_row_size(enum table_kind kind);
/* Adds a table to the payload, unless it would be empty. */
void schema_pack(struct packer *packer, enum table_kind kind, const void *rows, size_t count);
/* Fills in `table->rows` zeroed rows. Fails on an id beyond `limits`; unknown enum values become harmless ones. */
bool schema_unpack(struct unpacker *unpacker, const struct table *table, const struct id_limits *limits, void *rows);

/* Appends the rows of a table to an ARRAY, or leaves it as it was. */
#define schema_append(unpacker, table, limits, array)                                        \
    (array_resize(array, (array)->count + (table)->rows),                                    \
     schema_unpack(unpacker, table, limits, (array)->at + (array)->count - (table)->rows) || \
         ((array)->count -= (table)->rows, false))
