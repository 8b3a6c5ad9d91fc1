#include "recorder/handles/buffers/contents.h"

#include <string.h>
#include <wchar.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "format/base/map.h"

/* As a float or a double it is close to zero, and as a pointer it is invalid. */
static const uint32_t uninitialized = 0x8b1d7ea9;

enum {
    MOST_MARKED_BYTES = 1 << 20,
    LONGEST_PADDING = 15,
    FEW_BYTES = 4096, /* in more than these, one word could equal the pattern by chance */
};

static inline uint64_t add_piece(uint64_t sum, struct piece piece)
{
    uint64_t word = 0;
    if (piece.length == sizeof(uint64_t))
        memcpy(&word, piece.start, sizeof(uint64_t));
    else if (piece.length == sizeof(uint32_t))
        memcpy(&word, piece.start, sizeof(uint32_t));
    else
        word = XXH3_64bits(piece.start, piece.length);
    return map_hash_pair(sum, word);
}

static uint64_t part_length(const struct buffer *buffer)
{
    return (buffer->high - buffer->low + DIGEST_PARTS - 1) / DIGEST_PARTS;
}

void contents_digest(const struct buffer *buffer, struct digest *digest)
{
    uint64_t length = buffer->high - buffer->low, part = part_length(buffer);
    *digest = (struct digest){0};
    if (buffer->layout) {
        struct buffer_runs runs;
        buffer_runs(buffer, &runs);
        uint64_t sum = 0;
        pieces_each(piece, &runs)
            sum = add_piece(sum, piece);
        digest->parts[0] = sum;
    } else if (length <= sizeof *digest) {
        memcpy(digest, (void *)buffer->low, length);
    } else {
        for (uint64_t i = 0, at = 0; at < length; i++, at += part)
            digest->parts[i] = XXH3_64bits((void *)(buffer->low + at), part < length - at ? part : length - at);
    }
}

static void widen(struct stretch *stretch, uintptr_t start, uintptr_t end)
{
    stretch->start = stretch->end && stretch->start < start ? stretch->start : start;
    stretch->end = stretch->end > end ? stretch->end : end;
}

struct stretch contents_differ_from_digest(const struct buffer *buffer, const struct digest *digest)
{
    if (!buffer->layout && buffer->high - buffer->low <= sizeof *digest)
        return contents_differ_from_copy(buffer, (const unsigned char *)digest);
    struct digest now;
    contents_digest(buffer, &now);
    struct stretch changed = {0};
    uint64_t part = buffer->layout ? buffer->high - buffer->low : part_length(buffer);
    for (uintptr_t i = 0, start = buffer->low; start < buffer->high; i++, start += part)
        if (now.parts[i] != digest->parts[i])
            widen(&changed, start, start + part < buffer->high ? start + part : buffer->high);
    return changed;
}

static size_t offset_of(const struct buffer *buffer, struct piece piece)
{
    return (uintptr_t)piece.start - buffer->low;
}

struct stretch contents_differ_from_copy(const struct buffer *buffer, const unsigned char *copy)
{
    struct buffer_runs runs;
    buffer_runs(buffer, &runs);
    struct stretch changed = {0};
    pieces_each(piece, &runs) {
        const unsigned char *old = copy + offset_of(buffer, piece);
        if (!memcmp(piece.start, old, piece.length))
            continue;
        for (uint64_t i = 0; i < piece.length; i++)
            if (piece.start[i] != old[i])
                widen(&changed, (uintptr_t)piece.start + i, (uintptr_t)piece.start + i + 1);
    }
    return changed;
}

void contents_copy(const struct buffer *buffer, unsigned char *copy)
{
    struct buffer_runs runs;
    buffer_runs(buffer, &runs);
    pieces_each(piece, &runs)
        memcpy(copy + offset_of(buffer, piece), piece.start, piece.length);
}

void contents_deliver(const struct buffer *buffer, const unsigned char *received, const unsigned char *original)
{
    struct buffer_runs runs;
    buffer_runs(buffer, &runs);
    pieces_each(piece, &runs) {
        const unsigned char *new = received + offset_of(buffer, piece), *old = original + offset_of(buffer, piece);
        if (!memcmp(new, old, piece.length))
            continue;
        if (!memcmp(piece.start, old, piece.length))
            memcpy(piece.start, new, piece.length);
        else
            for (uint64_t i = 0; i < piece.length; i++)
                piece.start[i] = new[i] != old[i] ? new[i] : piece.start[i];
    }
}

void contents_mark_uninitialized(void *block, size_t from, size_t size)
{
    size_t first = (from + sizeof uninitialized - 1) / sizeof uninitialized;
    size_t end = (size < from + MOST_MARKED_BYTES ? size : from + MOST_MARKED_BYTES) / sizeof uninitialized;
    if (first < end)
        wmemset((wchar_t *)block + first, (wchar_t)uninitialized, end - first);
}

/* Whole elements count, and bytes that could be a structure's padding do not. */
static uint64_t shortest_finding(const struct buffer *buffer)
{
    uint64_t bytes = buffer_bytes(buffer), least = bytes > FEW_BYTES ? 2 * sizeof uninitialized : sizeof uninitialized;
    uint64_t element = buffer->grain >= sizeof uninitialized ? buffer->grain : LONGEST_PADDING + 1;
    element = element < bytes ? element : bytes;
    return element > least ? element : least;
}

struct stretch contents_uninitialized(const struct buffer *buffer)
{
    struct buffer_runs runs;
    buffer_runs(buffer, &runs);
    uint64_t shortest = shortest_finding(buffer);
    pieces_each(piece, &runs) {
        const uint32_t *word = (const uint32_t *)(((uintptr_t)piece.start + sizeof *word - 1) & -sizeof *word);
        const uint32_t *end = (const uint32_t *)(((uintptr_t)piece.start + piece.length) & -sizeof *word);
        while (word < end &&
               (word = (const uint32_t *)wmemchr((const wchar_t *)word, (wchar_t)uninitialized, end - word))) {
            const uint32_t *first = word;
            while (word < end && *word == uninitialized)
                word++;
            if ((word - first) * sizeof *word >= shortest)
                return (struct stretch){(uintptr_t)first, (uintptr_t)word};
        }
    }
    return (struct stretch){0};
}
