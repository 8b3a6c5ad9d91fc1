#include "format/base/map.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "format/base/memory.h"

void map_reserve(struct map *map, size_t count)
{
    struct map grown = {.count = map->count, .capacity = 8, .shift = 61};
    for (; grown.capacity / 8 * 5 < count; grown.shift--)
        grown.capacity *= 2;
    if (grown.capacity <= map->capacity)
        return;
    /* A fresh page that is read before it is written takes two faults. */
    grown.slots =
        memset(memory_resize(NULL, grown.capacity, sizeof *grown.slots), 0, grown.capacity * sizeof *grown.slots);
    map_each(slot, map)
        *map_probe(&grown, map_key(slot)) = *slot;
    free(map->slots);
    *map = grown;
}

bool map_remove(struct map *map, uint64_t key)
{
    if (!map_find(map, key))
        return false;
    size_t mask = map->capacity - 1, hole = map_probe(map, key) - map->slots;
    for (size_t at = (hole + 1) & mask; map->slots[at].inverted_key; at = (at + 1) & mask) {
        size_t home = map_home(map, map_key(&map->slots[at]));
        if (((at - home) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole] = (struct map_slot){0};
    map->count--;
    return true;
}

struct map_slot *map_next(const struct map *map, struct map_slot *previous)
{
    for (size_t at = previous ? previous - map->slots + 1 : 0; at < map->capacity; at++)
        if (map->slots[at].inverted_key)
            return &map->slots[at];
    return NULL;
}

struct map map_copy(const struct map *map)
{
    struct map copy = *map;
    if (map->slots)
        copy.slots = memcpy(memory_resize(NULL, map->capacity, sizeof *map->slots), map->slots,
                            map->capacity * sizeof *map->slots);
    return copy;
}

void map_clear(struct map *map)
{
    if (map->count)
        memset(map->slots, 0, map->capacity * sizeof *map->slots);
    map->count = 0;
}

void map_free(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}

uint64_t map_hash_bytes(const void *bytes, size_t length)
{
    uint64_t hash = XXH3_64bits(bytes, length);
    return hash - (hash == MAP_NO_KEY);
}

uint64_t map_hash_text(const char *text)
{
    return map_hash_bytes(text, strlen(text));
}
