/* The exact bytes of a datatype or of a buffer, as runs of evenly spaced pieces. The order in which a transfer visits
 * them does not matter to any check, so runs are kept by address. A finished layout never changes and is shared. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

enum { LAYOUT_MAX_RUNS = 1 << 20 };

struct byte_run {
    int64_t offset, length;
    int64_t count, stride; /* the stride is never negative, and 0 for a single piece */
};

struct layout {
    _Atomic uint32_t users;
    uint32_t count, capacity;
    uint8_t grain;  /* the size of its largest basic element */
    bool scattered; /* built from byte displacements, so that each run may lie in another object */
    int64_t low, high, bytes;
    uint64_t hash;
    struct byte_run runs[];
};

static inline int64_t run_end(const struct byte_run *run)
{
    return run->offset + (run->count - 1) * run->stride + run->length;
}

/* A NULL layout is one that is unknown or too large; all of these pass that on. */
struct layout *layout_begin(bool scattered);
struct layout *layout_add_run(struct layout *layout, struct byte_run run, uint8_t grain);
/* Adds `count` copies of a finished layout, `stride` apart. */
struct layout *layout_add(struct layout *layout, const struct layout *item, int64_t offset, int64_t count,
                          int64_t stride);
struct layout *layout_finish(struct layout *layout);
/* All three steps at once. */
struct layout *layout_repeat(const struct layout *item, int64_t offset, int64_t count, int64_t stride);
struct layout *layout_share(struct layout *layout);
void layout_release(struct layout *layout);

enum buffer_access {
    BUFFER_READ,    /* by the operation: the program may not change it */
    BUFFER_WRITTEN, /* the program may not touch it */
    BUFFER_UPDATED, /* read and written */
    BUFFER_EXPOSED, /* the program may use it, but must keep it */
};

enum { NO_STAND_IN = -1 };

/* What one argument of a call refers to. It is never empty. */
struct buffer {
    uintptr_t low, high;
    struct layout *layout; /* owned; NULL if the bytes are contiguous */
    uint8_t access;        /* enum buffer_access */
    uint8_t grain;
    int8_t argument; /* which the library may be given a stand-in for, or NO_STAND_IN */
};

/* The runs of a buffer, with offsets from `base`. */
struct buffer_runs {
    uintptr_t base;
    const struct byte_run *at, *end;
    struct byte_run only;
};

static inline void buffer_runs(const struct buffer *buffer, struct buffer_runs *runs)
{
    const struct layout *layout = buffer->layout;
    runs->only = (struct byte_run){0, (int64_t)(buffer->high - buffer->low), 1, 0};
    runs->base = buffer->low - (layout ? layout->low : 0);
    runs->at = layout ? layout->runs : &runs->only;
    runs->end = runs->at + (layout ? layout->count : 1);
}

static inline uint64_t buffer_bytes(const struct buffer *buffer)
{
    return buffer->layout ? (uint64_t)buffer->layout->bytes : buffer->high - buffer->low;
}

struct piece {
    unsigned char *start;
    uint64_t length;
};

/* Visits the contiguous pieces of `runs`. To stop early, return. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared. */
#define pieces_each(name, runs)                                                                          \
    for (const struct byte_run *run_ = (runs)->at; run_ < (runs)->end; run_++)                           \
        for (int64_t left_ = run_->count, at_ = run_->offset; left_; left_--, at_ += run_->stride)       \
            for (struct piece name = {(unsigned char *)((runs)->base + at_), run_->length}; name.length; \
                 name.length = 0)
/* NOLINTEND(bugprone-macro-parentheses) */

#pragma GCC visibility pop
