/* The numbers that make up format version 1. leaktrail-format(5) explains them; none of them may ever change. */
#pragma once

#include <stdint.h>

enum { FORMAT_VERSION = 1, FILE_HEADER_BYTES = 16, CHUNK_HEADER_BYTES = 16 };

enum chunk_kind {
    CHUNK_CATALOG = 1, /* tables that are loaded on opening, among them the index of the data chunks */
    CHUNK_DATA,        /* tables that are read on demand; it means nothing until a catalog refers to it */
    CHUNK_END,
};

/* The tables of a catalog are written in this order, in which each refers only to earlier ones. */
enum table_kind {
    TABLE_NONE,
    TABLE_TEXT,
    TABLE_INFO,
    TABLE_MODULES,
    TABLE_FRAMES,
    TABLE_SYMBOLS,
    TABLE_NAMES,
    TABLE_SOURCES,
    TABLE_STACKS,
    TABLE_SITES,
    TABLE_TYPES,
    TABLE_ARGUMENTS,
    TABLE_PROCESSES,
    TABLE_THREADS,
    TABLE_NOTES,
    TABLE_MARKS,
    TABLE_CHECKS,
    TABLE_SAMPLES,
    TABLE_SPANS,
    TABLE_CHECKPOINT_PIECES,
    TABLE_CHECKPOINTS,
    TABLE_SCAN_PIECES,
    TABLE_SCANS,
    CATALOG_TABLES,
    TABLE_RUNS = 32,
    TABLE_BIRTHS,
    TABLE_LABELS,
    TABLE_DEATHS,
    TABLE_NODES,
    TABLE_EDGES,
    TABLE_KINDS
};

enum {
    MAX_CHUNK_BYTES = 1 << 28,
    MAX_CATALOG_ROWS = 1 << 22, /* in one table */
    MAX_DATA_ROWS = 1 << 18,
    WEIGHT_PER_BYTE = 256,
};

/* A chunk carries at most WEIGHT_PER_BYTE for each byte of its payload, which ties what a reader allocates to the
 * size of the file. A writer pads a chunk that compresses better than that. */
static inline unsigned row_weight(uint64_t kind)
{
    switch (kind) {
    case TABLE_TEXT:
    case TABLE_STACKS:
    case TABLE_SITES:
    case TABLE_TYPES:
        return 16;
    case TABLE_NODES:
    case TABLE_EDGES:
        return 4;
    default:
        return kind < CATALOG_TABLES ? WEIGHT_PER_BYTE : 1;
    }
}
