/* The outer frame of a trace: the file header, and the checksummed header in front of each chunk. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "format/layout.h"

struct file_header {
    uint32_t version;
    uint32_t salt; /* random, so that a chunk of one trace is not valid in another */
};

struct chunk_header {
    uint32_t kind, size, checksum;
};

void file_header_encode(uint8_t bytes[FILE_HEADER_BYTES], struct file_header header);
/* Whether the first `size` bytes of a file are those of a trace, however few they are. */
bool file_header_matches(const uint8_t *bytes, size_t size);
struct file_header file_header_decode(const uint8_t bytes[FILE_HEADER_BYTES]);

uint32_t chunk_checksum(const void *payload, size_t size);
/* A chunk header is valid only at its own `offset`, which exposes chunks that were removed or moved. */
void chunk_header_encode(uint8_t bytes[CHUNK_HEADER_BYTES], struct chunk_header header, uint32_t salt, uint64_t offset);
bool chunk_header_decode(const uint8_t bytes[CHUNK_HEADER_BYTES], struct chunk_header *header, uint32_t salt,
                         uint64_t offset);
