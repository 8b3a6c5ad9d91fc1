/* The patterns of a set of suppressions as one trie, through which frames are fed innermost first. Private to the
 * model. */
#pragma once

#include "format/records.h"
#include "viewer/model/globs.h"
#include "viewer/model/suppressions.h"

/* What is to be hidden: a heap block in some state, an object of another class, or a check. */
enum {
    TARGET_STATES = 0,
    TARGET_CLASSES = TARGET_STATES + STATE_COUNT,
    TARGET_CHECKS = TARGET_CLASSES + CLASS_COUNT,
    TARGET_COUNT = TARGET_CHECKS + CHECK_COUNT
};

struct trie_node {
    uint32_t any_frames;  /* the child behind `...`, which stays active over any frame */
    uint32_t first_entry; /* of those that end here, counted from 1 */
    uint64_t targets;     /* of the entries that go on from here */
    bool loops;
};

struct trie {
    const struct suppressions *set;
    struct glob_set globs[PATTERN_ANYWHERE + 1]; /* by the kind of pattern */
    uint32_t glob_count;
    ARRAY(struct trie_node) nodes;
    struct map edges;
    uint32_t *next_entry; /* by entry: the next that ends at the same node */
};

/* A pattern that one frame matches. */
struct trie_key {
    uint32_t glob, line;
};

/* Where the frames so far have led. */
struct trie_cursor {
    unsigned target;
    ARRAY(uint32_t) nodes;
    uint32_t entry; /* the first that has matched, counted from 1 */
};

void trie_build(struct trie *trie, const struct suppressions *set);
void trie_free(struct trie *trie);

void trie_start(const struct trie *trie, struct trie_cursor *cursor);
/* Adds to `to` where a frame with these keys leads from `from`. */
void trie_step(const struct trie *trie, const struct trie_cursor *from, const struct trie_key *keys, size_t count,
               struct trie_cursor *to);
/* Adds to `to` where the first `count` patterns of an entry lead. */
void trie_skip(struct trie *trie, const struct suppression *entry, uint32_t count, struct trie_cursor *to);

static inline uint32_t first_entry(uint32_t a, uint32_t b)
{
    return a && (!b || a < b) ? a : b;
}
