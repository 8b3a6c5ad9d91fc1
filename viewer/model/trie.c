#include "viewer/model/trie.h"

#include <string.h>

#include "format/base/memory.h"

enum { ROOT = 1 };
_Static_assert(TARGET_COUNT <= 64, "targets are bits of a word");

static uint64_t targets_of(const struct suppression *entry)
{
    uint64_t states = entry->classes & 1U << CLASS_HEAP ? entry->states : 0;
    return states << TARGET_STATES | (uint64_t)entry->classes << TARGET_CLASSES |
           (uint64_t)entry->checks << TARGET_CHECKS;
}

static uint64_t edge_key(uint32_t node, struct trie_key key)
{
    return map_hash_pair((uint64_t)node << 32 | key.glob, key.line);
}

static uint32_t add_node(struct trie *trie, bool loops)
{
    array_push(&trie->nodes, (struct trie_node){.loops = loops});
    return trie->nodes.count - 1;
}

static uint32_t child_of(struct trie *trie, uint32_t node, const struct pattern *pattern)
{
    if (pattern->kind == PATTERN_ANY_FRAMES) {
        uint32_t child = trie->nodes.at[node].loops ? node : trie->nodes.at[node].any_frames ?: add_node(trie, true);
        trie->nodes.at[node].any_frames = child == node ? 0 : child;
        return child;
    }
    /* The folder of Valgrind's own library, and the lines in its source, differ between installations. */
    bool valgrind_object = pattern->kind == PATTERN_OBJECT && strstr(pattern->glob, "vgpreload_memcheck");
    bool valgrind_source = pattern->kind == PATTERN_SOURCE && strcmp(pattern->glob, "vg_replace_malloc.c") == 0;
    uint32_t glob = globs_add(&trie->globs[pattern->kind], valgrind_object ? "*vgpreload_memcheck*" : pattern->glob,
                              pattern->kind != PATTERN_ANYWHERE, ++trie->glob_count);
    uint64_t *child =
        map_put(&trie->edges, edge_key(node, (struct trie_key){glob, valgrind_source ? 0 : pattern->line}));
    return *child ?: (*child = add_node(trie, false));
}

void trie_build(struct trie *trie, const struct suppressions *set)
{
    *trie = (struct trie){.set = set, .next_entry = memory_zeroed(set->entries.count + 1, sizeof(uint32_t))};
    array_resize(&trie->nodes, ROOT + 1);
    /* Backwards, so that each node's list of entries ascends. */
    for (uint32_t number = set->entries.count; number; number--) {
        const struct suppression *entry = &set->entries.at[number - 1];
        uint64_t targets = targets_of(entry);
        if (!targets)
            continue;
        uint32_t node = ROOT;
        for (uint32_t i = 0; i < entry->pattern_count; i++) {
            trie->nodes.at[node].targets |= targets;
            node = child_of(trie, node, &entry->patterns[i]);
        }
        trie->next_entry[number] = trie->nodes.at[node].first_entry;
        trie->nodes.at[node].first_entry = number;
    }
}

void trie_free(struct trie *trie)
{
    for (size_t i = 0; i < sizeof trie->globs / sizeof *trie->globs; i++)
        globs_free(&trie->globs[i]);
    array_free(&trie->nodes);
    map_free(&trie->edges);
    free(trie->next_entry);
}

static void arrive(const struct trie *trie, uint32_t node, struct trie_cursor *cursor)
{
    for (; node; node = trie->nodes.at[node].any_frames) {
        uint32_t entry = trie->nodes.at[node].first_entry;
        while (entry && !(targets_of(&trie->set->entries.at[entry - 1]) >> cursor->target & 1))
            entry = trie->next_entry[entry];
        cursor->entry = first_entry(cursor->entry, entry);
        if (trie->nodes.at[node].targets >> cursor->target & 1)
            array_push(&cursor->nodes, node);
    }
}

static int compare_nodes(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

/* Equal cursors get equal lists. */
static void settle(struct trie_cursor *cursor)
{
    array_sort(&cursor->nodes, compare_nodes);
    size_t kept = 0;
    array_each(node, &cursor->nodes)
        if (!kept || cursor->nodes.at[kept - 1] != *node)
            cursor->nodes.at[kept++] = *node;
    cursor->nodes.count = kept;
}

void trie_start(const struct trie *trie, struct trie_cursor *cursor)
{
    arrive(trie, ROOT, cursor);
    settle(cursor);
}

void trie_step(const struct trie *trie, const struct trie_cursor *from, const struct trie_key *keys, size_t count,
               struct trie_cursor *to)
{
    to->entry = first_entry(to->entry, from->entry);
    array_each(node, &from->nodes) {
        if (trie->nodes.at[*node].loops)
            array_push(&to->nodes, *node);
        for (size_t i = 0; i < count; i++)
            arrive(trie, map_get(&trie->edges, edge_key(*node, keys[i])), to);
    }
    settle(to);
}

void trie_skip(struct trie *trie, const struct suppression *entry, uint32_t count, struct trie_cursor *to)
{
    uint32_t node = ROOT;
    for (uint32_t i = 0; i < count; i++)
        node = child_of(trie, node, &entry->patterns[i]);
    arrive(trie, node, to);
    settle(to);
}
