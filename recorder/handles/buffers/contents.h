/* Looks at and moves the bytes of a buffer, which must be readable. A copy has the buffer's own shape, holes included,
 * and is known by the address that stands for the buffer's lowest byte. */
#pragma once

#include "recorder/handles/buffers/overlap.h"

#pragma GCC visibility push(hidden)

enum { DIGEST_PARTS = 8 };

/* A small buffer's bytes themselves, or else a checksum for each eighth. */
struct digest {
    uint64_t parts[DIGEST_PARTS];
};

void contents_digest(const struct buffer *buffer, struct digest *digest);
/* Both give a stretch that holds every changed byte, or an empty one. */
struct stretch contents_differ_from_digest(const struct buffer *buffer, const struct digest *digest);
struct stretch contents_differ_from_copy(const struct buffer *buffer, const unsigned char *copy);

void contents_copy(const struct buffer *buffer, unsigned char *copy);
/* Writes to the buffer those bytes of `received` that differ from `original`. */
void contents_deliver(const struct buffer *buffer, const unsigned char *received, const unsigned char *original);

/* Fills a new heap block with a pattern, and finds the first stretch of it that is too long to be padding. */
void contents_mark_uninitialized(void *block, size_t from, size_t size);
struct stretch contents_uninitialized(const struct buffer *buffer);

#pragma GCC visibility pop
