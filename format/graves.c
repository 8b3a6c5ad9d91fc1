#include "format/graves.h"

void graves_restart(struct graves *graves, object_id first_young)
{
    graves->first_word = first_young / 64;
    graves->young.count = 0;
    map_free(&graves->old);
}

void graves_add(struct graves *graves, const object_id *objects, size_t count, object_id births)
{
    enum { AHEAD = 16 };
    uint64_t first_word = graves->first_word, words = births / 64 + 1 - first_word;
    array_resize(&graves->young, words);
    uint64_t *young = graves->young.at;
    for (size_t index = 0; index < count; index++) {
        uint64_t word = objects[index] / 64, bit = UINT64_C(1) << objects[index] % 64;
        if (word - first_word < words) {
            young[word - first_word] |= bit;
            continue;
        }
        if (index + AHEAD < count)
            map_prefetch(&graves->old, objects[index + AHEAD] / 64);
        *map_put(&graves->old, word) |= bit;
    }
}

bool graves_hold_all(const struct graves *graves, object_id first, size_t count)
{
    for (object_id id = first, end = first + count; id < end; id = (id | 63) + 1) {
        uint64_t alive = ~graves_word(graves, id / 64) >> id % 64;
        if (alive && id + __builtin_ctzll(alive) < end)
            return false;
    }
    return true;
}

void graves_free(struct graves *graves)
{
    array_free(&graves->young);
    map_free(&graves->old);
}
