/* Numbers of seven bits a byte, low bits first, with the top bit set in every byte but the last. Whether a number
 * takes one byte or two is as good as random in a trace, so both directions settle that without a branch. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_VARINT_BYTES = 10 };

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
