/* What the parts of the reader share: the index of a trace, and access to its data chunks. */
#pragma once

#include "format/base/arena.h"
#include "format/block.h"
#include "format/chunk.h"
#include "format/reader.h"

struct data_chunk {
    uint64_t offset; /* of the payload */
    uint32_t size, checksum;
    bool listed; /* only one row may refer to a chunk, or a small file could stand for endless events */
    bool damaged;
};

/* One chunk of events. */
struct event_span {
    uint64_t position; /* before its first event */
    object_id before;  /* the births by then */
    uint64_t time;     /* of its last event */
    uint32_t births, deaths;
    chunk_id chunk;
};

struct pieces {
    const chunk_id *at;
    size_t count;
};

struct checkpoint {
    size_t spans; /* how many precede it */
    struct pieces pieces;
};

struct process_index {
    ARRAY(struct event_span) spans;
    ARRAY(struct checkpoint) checkpoints;
    bool provisional_sample; /* the last one */
};

/* The rows that one catalog adds to a deferred table. */
struct slice {
    struct data_chunk catalog;
    size_t first, end; /* counted from 1 through the table */
    bool decoded;
};

typedef ARRAY(struct slice) slice_list;

struct trace_file {
    struct trace *trace; /* through which a const trace fills in its deferred tables */
    uint32_t salt;
    uint64_t offset;         /* of the first chunk that has not been loaded */
    bool ended;              /* the chunk before it is an end chunk */
    bool stuck;              /* nothing after `offset` can be trusted */
    uint64_t verified_bytes; /* how much of the data chunks is verified on loading */
    struct arena arena;
    struct arena text;                     /* apart, so that it can be given up for a pool */
    struct arena symbols;                  /* apart, so that they can be dropped with the frames */
    ARRAY(struct data_chunk) chunks;       /* by chunk_id */
    ARRAY(struct data_chunk) unverified;   /* by opening, of any kind */
    ARRAY(struct process_index) processes; /* by process_id */
    ARRAY(struct pieces) scans;            /* beside trace->scans */
    slice_list stack_slices, site_slices, type_slices;
    ARRAY(struct site_type) types; /* by site_id */
    bool types_ready;
    struct map checks; /* number to index + 1 */
};

struct id_limits file_id_limits(const struct trace *trace);
/* Loads the rows of a catalog, up to the first that is malformed. */
bool catalog_load(struct trace *trace, const struct data_chunk *catalog, struct unpacker *unpacker,
                  const byte_list *payload);
/* Notes that a catalog has a table of stacks, sites or types. */
void deferred_note(struct trace *trace, const struct data_chunk *catalog, const struct table *table);
/* Frees the rows that have been read of those tables. */
void deferred_forget(struct trace *trace);

/* The descriptor and the buffers of one call of reader.h. */
struct trace_reading {
    struct trace *trace;
    int fd;
    struct id_limits limits;
    byte_list payload;
    struct unpacker unpacker;
    struct event_block block;
    const struct progress *progress;
    uint64_t done, total;
};

struct trace_reading reading_begin(struct trace *trace, const struct progress *progress);
void reading_end(struct trace_reading *reading);
/* Reads a chunk into `payload`, and tells whether its checksum is right. */
bool reading_payload(struct trace_reading *reading, const struct data_chunk *chunk);
/* The same for a data chunk, noting any damage. */
bool reading_fetch(struct trace_reading *reading, chunk_id chunk);
/* Reads parts of a span into `block`. */
bool reading_span(struct trace_reading *reading, process_id process, const struct event_span *span,
                  enum block_parts parts);
/* The same for parts that include the births, which replace the contents of `objects`. */
bool reading_objects(struct trace_reading *reading, process_id process, const struct event_span *span,
                     enum block_parts parts, object_list *objects);
/* Reads a piece of a checkpoint into `block`. */
bool reading_piece(struct trace_reading *reading, process_id process, chunk_id chunk);
/* Counts work towards `total`; returns false when the caller cancels. */
bool reading_advance(struct trace_reading *reading, uint64_t amount);
/* Marks the trace as damaged, and returns false. */
bool reading_fail(struct trace_reading *reading);

static inline uint64_t span_end(const struct event_span *span)
{
    return span->position + span->births + span->deaths;
}

/* The span that holds the event after `position`, or the number of spans if there is no such event. */
size_t span_at(const struct process_index *index, uint64_t position);
/* The same for the birth of an object. */
size_t span_of_birth(const struct process_index *index, object_id object);
/* How many of the first `events` events of a block are deaths. */
size_t deaths_among(const struct event_block *block, size_t events);
/* Does the work of trace_live_at, for a position that exists. */
bool read_live(struct trace_reading *reading, process_id process, uint64_t position, object_list *live);
