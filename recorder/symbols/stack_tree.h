/* A trace's stacks in little over four bytes each, for a program may have millions. Most stacks are called by the one
 * numbered just before them, and need only their frame. A zeroed tree is empty. */
#pragma once

#include "format/base/array.h"
#include "format/records.h"

#define STACK_TREE_BRANCH (UINT32_C(1) << 31)

struct stack_tree {
    ARRAY(uint32_t) nodes; /* by stack id less 1: a frame, or STACK_TREE_BRANCH and an index of `branches` */
    ARRAY(struct stack) branches;
};

/* Adds the next `count` stacks, each called by the one before, and the first by `caller`. */
void stack_tree_add(struct stack_tree *tree, stack_id caller, const frame_id *frames, size_t count);
void stack_tree_free(struct stack_tree *tree);

/* Stack 0 has neither caller nor frame. */
static inline struct stack stack_tree_at(const struct stack_tree *tree, stack_id id)
{
    if (!id)
        return (struct stack){0};
    uint32_t node = tree->nodes.at[id - 1];
    return node & STACK_TREE_BRANCH ? tree->branches.at[node - STACK_TREE_BRANCH]
                                    : (struct stack){.caller = id - 1, .frame = node};
}
