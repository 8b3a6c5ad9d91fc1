/* The project's hash map, from 64-bit keys to 64-bit values. A zeroed map is empty. Any key but MAP_NO_KEY is
 * allowed. Pointers to values last until the next insertion or removal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAP_NO_KEY UINT64_MAX

struct map_slot {
    uint64_t inverted_key; /* so that zeroed memory is an empty slot */
    uint64_t value;
};

struct map {
    struct map_slot *slots;
    size_t count, capacity;
    unsigned shift;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `slot` is a name being declared. */
#define map_each(slot, map) for (struct map_slot *slot = map_next(map, NULL); slot; slot = map_next(map, slot))
/* NOLINTEND(bugprone-macro-parentheses) */

static inline uint64_t map_key(const struct map_slot *slot)
{
    return ~slot->inverted_key;
}

static inline size_t map_home(const struct map *map, uint64_t key)
{
    return ((key ^ key >> 32) * 0x9e3779b97f4a7c15U) >> map->shift;
}

/* The slot that holds `key`, or the empty one where it belongs. The map must have slots. */
static inline struct map_slot *map_probe(const struct map *map, uint64_t key)
{
    size_t at = map_home(map, key);
    while (map->slots[at].inverted_key != ~key && map->slots[at].inverted_key)
        at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

static inline uint64_t *map_find(const struct map *map, uint64_t key)
{
    if (!map->count)
        return NULL;
    struct map_slot *slot = map_probe(map, key);
    return slot->inverted_key ? &slot->value : NULL;
}

/* The value, or 0 for a missing key. */
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
    return map->count ? map_probe(map, key)->value : 0;
}

/* Unless it is inlined at once, gcc takes a function that only prefetches for useless, and drops the call. */
static inline __attribute__((always_inline)) void map_prefetch(const struct map *map, uint64_t key)
{
    if (map->count)
        __builtin_prefetch(&map->slots[map_home(map, key)]);
}

/* Makes room for `count` keys. */
void map_reserve(struct map *map, size_t count);

/* The place of the key's value; a new key's value is 0. */
static inline uint64_t *map_put(struct map *map, uint64_t key)
{
    if (map->count >= map->capacity / 8 * 5)
        map_reserve(map, map->count + 1);
    struct map_slot *slot = map_probe(map, key);
    map->count += !slot->inverted_key;
    slot->inverted_key = ~key;
    return &slot->value;
}

/* Returns whether the key was there. */
bool map_remove(struct map *map, uint64_t key);
struct map_slot *map_next(const struct map *map, struct map_slot *previous);
struct map map_copy(const struct map *map);
void map_clear(struct map *map);
void map_free(struct map *map);

/* Keys for what does not fit 64 bits. Equal hashes are taken for equal contents. */
uint64_t map_hash_bytes(const void *bytes, size_t length);
uint64_t map_hash_text(const char *text);

static inline uint64_t map_hash_pair(uint64_t hash, uint64_t word)
{
    unsigned __int128 product = (unsigned __int128)(hash ^ 0x2d358dccaa6c78a5U) * 0x8bb84b93962eacc9U;
    uint64_t mixed = ((uint64_t)product ^ (uint64_t)(product >> 64)) + word * 0x9e3779b97f4a7c15U;
    return mixed - (mixed == MAP_NO_KEY);
}
