/* Numbers of seven bits a byte, low bits first, with the top bit set in every byte but the last. Whether a number
 * takes one byte or two is as good as random in a trace, so both directions settle that without a branch. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { MAX_VARINT_BYTES = 10, VARINT_WINDOW = 64 };

struct bytes {
    const uint8_t *at, *end;
};

/* Maps differences near zero, of either sign, to small numbers. */
static inline uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t unzigzag(uint64_t code)
{
    return code >> 1 ^ -(code & 1);
}

/* Needs room for MAX_VARINT_BYTES. Returns the end of the number. */
static inline uint8_t *varint_write(uint8_t *at, uint64_t number)
{
    for (; __builtin_expect(number >= 1 << 14, 0); number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    uint64_t more = number >= 0x80;
    at[0] = (uint8_t)(number | more << 7);
    at[1] = (uint8_t)(number >> 7);
    return at + 1 + more;
}

static inline bool varint_read(struct bytes *in, uint64_t *number)
{
    if (__builtin_expect(in->end - in->at >= 2 && (in->at[0] & in->at[1]) < 0x80, 1)) {
        uint64_t low = in->at[0], more = low >> 7;
        *number = (low & 0x7f) | ((uint64_t)in->at[1] << 7 & -more);
        in->at += 1 + more;
        return true;
    }
    uint64_t sum = 0;
    for (unsigned shift = 0; shift < 64 && in->at < in->end; shift += 7) {
        uint8_t byte = *in->at++;
        sum |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *number = sum;
            return true;
        }
    }
    return false;
}

/* To read many numbers, first find where they end. Then reading one need not wait for the length of the one before. */

#define VARINT_TOP_BITS UINT64_C(0x8080808080808080)

static inline uint64_t varint_word(const uint8_t *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

/* A bit for each of the next VARINT_WINDOW bytes that ends a number. */
static inline uint64_t varint_ends(const uint8_t *at)
{
    const uint64_t gather = 0x0002040810204081; /* moves the top bits of all eight bytes into the highest byte */
    uint64_t ends = 0;
#pragma GCC unroll 8
    for (int byte = 0; byte < VARINT_WINDOW; byte += 8)
        ends |= ((~varint_word(at + byte) & VARINT_TOP_BITS) * gather >> 56) << byte;
    return ends;
}

/* Reads a number from eight bytes that must be readable. Returns false if it is longer. */
static inline bool varint_peek(const uint8_t *at, uint64_t *number)
{
    uint64_t word = varint_word(at), ends = ~word & VARINT_TOP_BITS;
    word &= (ends ^ (ends - 1)) & ~VARINT_TOP_BITS;
    /* Closes the gaps between the groups of seven bits: within pairs of bytes, then fours, then all eight. */
    word -= (word & 0x7f007f007f007f00) >> 1;
    word -= ((word & 0x3fff00003fff0000) >> 2) * 3;
    *number = (word & 0xffffffff) | (word >> 32 << 28);
    return ends;
}
