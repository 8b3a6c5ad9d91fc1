#include "recorder/symbols/stack_tree.h"

#include <string.h>

void stack_tree_add(struct stack_tree *tree, stack_id caller, const frame_id *frames, size_t count)
{
    stack_id last = tree->nodes.count;
    array_reserve(&tree->nodes, last + count);
    memcpy(tree->nodes.at + last, frames, count * sizeof *frames);
    tree->nodes.count += count;
    if (caller != last) {
        tree->nodes.at[last] = STACK_TREE_BRANCH | tree->branches.count;
        array_push(&tree->branches, (struct stack){.caller = caller, .frame = *frames});
    }
}

void stack_tree_free(struct stack_tree *tree)
{
    array_free(&tree->nodes);
    array_free(&tree->branches);
}
