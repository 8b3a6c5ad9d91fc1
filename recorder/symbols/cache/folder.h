/* The user's cache folder, $XDG_CACHE_HOME/leaktrail. Whatever cannot be read or written there is done without. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

#include "format/base/array.h"

/* A zeroed cache is ready for use. */
struct cache {
    char *folder; /* NULL if there is none */
    bool located, grown;
    uint64_t tool;                  /* differs between builds of leaktrail, whose answers may differ */
    ARRAY(struct answers *) claims; /* see answers.h */
    bool out_of_patience;
};

/* The path of an entry, to be freed, or NULL. */
char *cache_path(struct cache *cache, uint64_t key, const char *suffix);
/* Opens an entry and marks it as used. Returns -1 on failure. */
int cache_open(struct cache *cache, const char *path, int flags);
/* Makes an entry appear whole or not at all. */
void cache_store(struct cache *cache, const char *path, const struct iovec *parts, size_t count);
/* Removes the entries that were used longest ago if the folder has outgrown its limits, and frees the cache. */
void cache_close(struct cache *cache);
