/* Folds a stack's module offsets, innermost first, into one word. */
#pragma once

#include <stdint.h>

static inline uint64_t stack_hash(uint64_t hash, uint64_t offset)
{
    return (hash ^ hash >> 29 ^ offset) * 0x9e3779b97f4a7c15U + 1;
}
