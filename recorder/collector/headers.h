/* The messages that wait in a ring. The program can change them at any time, so each header is read once. */
#pragma once

#include "recorder/collector/image.h"

struct header {
    uint8_t kind, detail;
    uint16_t words;
    uint32_t stamp;
};

static inline struct header header_at(const struct reader *reader, uint32_t position)
{
    uint64_t word = __atomic_load_n(&reader->words[position & reader->mask], __ATOMIC_RELAXED);
    return (struct header){(uint8_t)word, (uint8_t)(word >> 8), (uint16_t)(word >> 16), (uint32_t)(word >> 32)};
}

static inline const uint64_t *body_at(const struct reader *reader, uint32_t position)
{
    return &reader->words[position & reader->mask] + 1;
}

static inline bool is_whole(const struct reader *reader, uint32_t position, struct header header)
{
    return header.words - 1U < reader->visible - position &&
           (position & reader->mask) + header.words <= reader->mask + 1;
}
