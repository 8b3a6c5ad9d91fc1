/* The messages that wait in a ring. The program can change them at any time, so each header is read once. */
#pragma once

#include "format/base/memory.h"
#include "recorder/collector/image.h"

/* The fields of message_header. */
struct header {
    uint8_t kind, detail;
    uint16_t words;
    uint32_t stamp;
};

static inline bool is_brief(uint64_t first_word)
{
    return (uint8_t)(first_word - (MESSAGE_IS_BRIEF | MESSAGE_ALLOCATE)) <= MESSAGE_RESIZED - MESSAGE_ALLOCATE;
}

static inline struct header header_of(uint64_t first_word)
{
    union {
        uint64_t word;
        struct header header;
    } read = {is_brief(first_word) ? ((uint16_t)first_word ^ MESSAGE_IS_BRIEF) | BRIEF_MESSAGE_WORDS << 16
                                   : first_word};
    return read.header;
}

static inline struct header header_at(const struct reader *reader, uint32_t position)
{
    return header_of(__atomic_load_n(&reader->words[position & reader->mask], __ATOMIC_RELAXED));
}

static inline const uint64_t *body_at(const struct reader *reader, uint32_t position)
{
    return &reader->words[position & reader->mask] + 1;
}

/* How many visible words follow in a row. */
static inline uint32_t readable_words(const struct reader *reader, uint32_t position)
{
    uint32_t visible = reader->visible - position, until_end = reader->mask + 1 - (position & reader->mask);
    return visible < until_end ? visible : until_end;
}

static inline bool is_whole(const struct reader *reader, uint32_t position, struct header header)
{
    return header.words - 1U < readable_words(reader, position);
}

static inline bool is_stamped(struct header header)
{
    return header.stamp && header.kind != MESSAGE_STACK && header.words > 1;
}

static inline bool is_about_heap(struct header header)
{
    return header.kind >= MESSAGE_ALLOCATE && header.kind <= MESSAGE_RESIZED;
}

static inline bool is_allocation(struct header header)
{
    return header.kind == MESSAGE_ALLOCATE || header.kind == MESSAGE_RESIZED;
}

/* The stamp whose turn it is in the stripe of `key`, less one. */
static inline uint32_t *next_stamp(struct image *image, uint64_t key)
{
    if (__builtin_expect(!image->next_stamps, 0))
        image->next_stamps = memory_zeroed(ORDER_STRIPES, sizeof *image->next_stamps);
    return &image->next_stamps[order_stripe(key)];
}
