/* What the parts of the writer share: chunks that go to the file now, and rows that wait for the next catalog. */
#pragma once

#include <pthread.h>

#include "format/base/map.h"
#include "format/schema.h"
#include "format/writer.h"

struct catalog {
    byte_list tables[CATALOG_TABLES]; /* the structs of each table's rows */
    size_t rows;
};

struct writer {
    /* Held only while rows are copied. Either of the other locks is taken before it. */
    pthread_mutex_t row_lock;
    struct catalog waiting;
    uint32_t last_id[CATALOG_TABLES];
    struct map strings; /* hash to id */
    struct map threads; /* process to its highest thread id */

    pthread_mutex_t file_lock;
    int fd;
    _Atomic int failure;
    uint32_t salt;
    uint64_t offset;
    uint64_t appended_at;    /* the size of the finished trace that was reopened, or 0 */
    _Atomic size_t unlisted; /* bytes of data chunks since the last catalog */
    chunk_id last_chunk;
    struct catalog writing;
    struct packer packer;

    /* One thread types sites as fast as another defines them, so these rows gather apart. */
    pthread_mutex_t type_lock;
    ARRAY(struct type_row) types;
};

/* Rows that are added between these two calls go into the same catalog. */
void rows_begin(struct writer *writer);
void rows_end(struct writer *writer);
/* Room for `count` more rows of a table. */
void *rows_extend(struct writer *writer, enum table_kind kind, size_t count);
void rows_add(struct writer *writer, enum table_kind kind, const void *rows, size_t count);
/* Adds blank rows for the threads of a process, up to `thread`, that have none yet. */
void rows_reach_thread(struct writer *writer, process_id process, thread_id thread);

/* These two need file_lock. */
void output_chunk(struct writer *writer, enum chunk_kind kind, struct packer *packer);
void output_end(struct writer *writer);
/* Writes the packer's payload as a data chunk. */
chunk_id output_data(struct writer *writer, struct packer *packer);
