#include "recorder/handles/buffers/pending.h"

#include "format/base/map.h"

/* Interleaved buffers, such as the columns of a matrix, all span each other. This limit keeps that linear. */
enum { MOST_CANDIDATES = 128 };

static struct pending *read_buffers, *written_buffers;

static uint64_t priority_of(const struct pending *node)
{
    return map_hash_pair((uintptr_t)node, 0);
}

/* Which child of `node` leads to `other`. */
static bool side_of(const struct pending *node, const struct pending *other)
{
    return other->buffer.low != node->buffer.low ? other->buffer.low > node->buffer.low
                                                 : (uintptr_t)other > (uintptr_t)node;
}

static struct pending *with_child(struct pending *node, bool side, struct pending *child)
{
    const struct pending *sibling = node->children[!side];
    node->children[side] = child;
    node->reach = child && child->reach > node->buffer.high ? child->reach : node->buffer.high;
    if (sibling && sibling->reach > node->reach)
        node->reach = sibling->reach;
    return node;
}

static struct pending *inserted(struct pending *root, struct pending *node)
{
    if (!root)
        return node;
    bool side = side_of(root, node);
    struct pending *child = inserted(root->children[side], node);
    if (child != node || priority_of(child) < priority_of(root))
        return with_child(root, side, child);
    return with_child(child, !side, with_child(root, side, child->children[!side]));
}

static struct pending *joined(struct pending *lower, struct pending *higher)
{
    if (!lower || !higher)
        return lower ?: higher;
    return priority_of(lower) > priority_of(higher) ? with_child(lower, 1, joined(lower->children[1], higher))
                                                    : with_child(higher, 0, joined(lower, higher->children[0]));
}

static struct pending *removed(struct pending *root, struct pending *node)
{
    if (root == node)
        return joined(node->children[0], node->children[1]);
    bool side = side_of(root, node);
    return with_child(root, side, removed(root->children[side], node));
}

static struct pending **tree_of(const struct pending *pending)
{
    return pending->buffer.access == BUFFER_READ ? &read_buffers : &written_buffers;
}

void pending_insert(struct pending *pending)
{
    struct pending **tree = tree_of(pending);
    pending->children[0] = pending->children[1] = NULL;
    pending->reach = pending->buffer.high;
    *tree = inserted(*tree, pending);
}

void pending_remove(struct pending *pending)
{
    struct pending **tree = tree_of(pending);
    *tree = removed(*tree, pending);
}

/* Tries the buffers that begin nearest below the end of this one first. */
static struct pending *search(struct pending *node, const struct buffer *buffer, struct stretch *shared,
                              int *candidates)
{
    for (; node && node->reach > buffer->low && *candidates > 0; node = node->children[0]) {
        if (node->buffer.low >= buffer->high)
            continue;
        struct pending *found = search(node->children[1], buffer, shared, candidates);
        if (found)
            return found;
        if (node->buffer.high > buffer->low && --*candidates >= 0 &&
            (*shared = overlap_between(buffer, &node->buffer)).end)
            return node;
    }
    return NULL;
}

struct pending *pending_find(const struct buffer *buffer, struct stretch *shared)
{
    struct pending *found = search(written_buffers, buffer, shared, &(int){MOST_CANDIDATES});
    return found || buffer->access == BUFFER_READ ? found
                                                  : search(read_buffers, buffer, shared, &(int){MOST_CANDIDATES});
}
