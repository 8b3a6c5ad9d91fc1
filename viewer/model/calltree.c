#include "viewer/model/calltree.h"

#include <string.h>

#include "format/base/memory.h"
#include "viewer/model/blame.h"

static void reverse(call_id *calls, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        call_id call = calls[i];
        calls[i] = calls[count - 1 - i];
        calls[count - 1 - i] = call;
    }
}

static void add_path(struct calltree *tree, const struct group *group)
{
    size_t start = tree->calls.count;
    call_id maker = run_blame(tree->run, group->chain, group->maker);
    bool found_maker = false;
    struct chain link = {.caller = group->chain};
    for (uint32_t left = run_chain_shown(tree->run, group->chain); left; left--) {
        link = run_chain(tree->run, link.caller);
        if (!found_maker && link.call == maker) {
            found_maker = true;
            tree->calls.count = start;
        }
        array_push(&tree->calls, link.call);
    }
    if (tree->direction == TO_CALLEES && tree->calls.count > start)
        reverse(tree->calls.at + start, tree->calls.count - start);
    array_push(&tree->path_starts, tree->calls.count);
}

/* The group's call `depth` steps below the root's children, or none. */
static call_id call_at(const struct calltree *tree, uint32_t group, uint32_t depth)
{
    size_t at = tree->path_starts.at[group] + depth;
    return at < tree->path_starts.at[group + 1] ? tree->calls.at[at] : 0;
}

/* Functions are told apart by name and module. */
static function_key function_of(struct calltree *tree, call_id id)
{
    if (id >= tree->functions.count)
        array_resize(&tree->functions, id + 1);
    if (!tree->functions.at[id]) {
        const struct call *call = run_call(tree->run, id);
        uint64_t name = call->function ? map_hash_text(call->function) : call->offset;
        tree->functions.at[id] = map_hash_pair(name, call->module ? map_hash_text(call->module) : 0);
    }
    return tree->functions.at[id];
}

static void add_member(struct calltree *tree, struct tree_node *node, uint32_t index)
{
    const struct group *groups = tree->result->groups.at, *group = &groups[index];
    if (!node->member_count++ || group->tally.bytes > groups[node->group].tally.bytes) {
        node->group = index;
        node->call = node->depth ? call_at(tree, index, node->depth - 1) : 0;
    }
    tally_add(&node->tally, group->tally);
    tally_add(&node->lost, group->lost);
    node->has_children |= call_at(tree, index, node->depth) != 0;
}

void calltree_build(struct calltree *tree, struct run *run, const struct result *result, enum direction direction)
{
    calltree_free(tree);
    tree->run = run;
    tree->result = result;
    tree->direction = direction;
    array_push(&tree->nodes, (struct tree_node){.key = direction + 1});
    array_push(&tree->path_starts, 0);
    for (uint32_t group = 0; group < result->groups.count; group++) {
        add_path(tree, &result->groups.at[group]);
        array_push(&tree->members, group);
        add_member(tree, tree->nodes.at, group);
    }
}

void calltree_free(struct calltree *tree)
{
    array_free(&tree->nodes);
    array_free(&tree->members);
    array_free(&tree->calls);
    array_free(&tree->path_starts);
    array_free(&tree->functions);
}

static int heaviest_first(const void *left, const void *right)
{
    const struct tree_node *a = left, *b = right;
    return ORDER(b->tally.bytes, a->tally.bytes) ?: ORDER(b->tally.count, a->tally.count) ?: ORDER(a->key, b->key);
}

/* Makes the children, and notes for each member its child, or 0 where its stack ends here. */
static void make_children(struct calltree *tree, uint32_t index, uint32_t *child_of)
{
    const struct tree_node parent = tree->nodes.at[index];
    struct map children = {0};
    for (uint32_t i = 0; i < parent.member_count; i++) {
        uint32_t group = tree->members.at[parent.first_member + i];
        call_id call = call_at(tree, group, parent.depth);
        if (!call)
            continue;
        function_key function = function_of(tree, call);
        uint64_t *child = map_put(&children, function);
        if (!*child) {
            *child = tree->nodes.count;
            array_push(&tree->nodes, (struct tree_node){.key = map_hash_pair(parent.key, function),
                                                        .function = function,
                                                        .parent = index,
                                                        .depth = parent.depth + 1});
        }
        add_member(tree, &tree->nodes.at[*child], group);
        child_of[i] = *child;
    }
    map_free(&children);
}

/* Reorders the node's members so that each child's are together, after those of no child. */
static void share_members(struct calltree *tree, const struct tree_node *parent, const uint32_t *child_of)
{
    uint32_t *members = tree->members.at, own = parent->first_member, end = own + parent->member_count;
    uint32_t *before = memory_resize(NULL, parent->member_count, sizeof *before);
    memcpy(before, members + own, parent->member_count * sizeof *before);
    for (uint32_t i = 0; i < parent->child_count; i++) {
        struct tree_node *child = &tree->nodes.at[parent->first_child + i];
        child->first_member = end;
        end -= child->member_count;
    }
    for (uint32_t i = 0; i < parent->member_count; i++)
        members[child_of[i] ? --tree->nodes.at[child_of[i]].first_member : own++] = before[i];
    free(before);
}

void calltree_expand(struct calltree *tree, uint32_t index)
{
    if (tree->nodes.at[index].expanded || !tree->nodes.at[index].has_children)
        return;
    uint32_t first_child = tree->nodes.count;
    uint32_t *child_of = memory_zeroed(tree->nodes.at[index].member_count, sizeof *child_of);
    make_children(tree, index, child_of);
    struct tree_node *node = &tree->nodes.at[index];
    node->expanded = true;
    node->first_child = first_child;
    node->child_count = tree->nodes.count - first_child;
    share_members(tree, node, child_of);
    qsort(tree->nodes.at + first_child, node->child_count, sizeof *node, heaviest_first);
    free(child_of);
}

struct call_path calltree_path(const struct calltree *tree, uint32_t node, struct arena *arena)
{
    uint32_t count = tree->nodes.at[node].depth;
    function_key *functions = arena_alloc(arena, count * sizeof *functions);
    for (; node; node = tree->nodes.at[node].parent)
        functions[tree->nodes.at[node].depth - 1] = tree->nodes.at[node].function;
    return (struct call_path){tree->direction, functions, count};
}

uint32_t calltree_follow(struct calltree *tree, const struct call_path *path)
{
    uint32_t node = 0;
    for (uint32_t step = 0; step < path->count && path->direction == tree->direction; step++) {
        calltree_expand(tree, node);
        uint32_t child = tree->nodes.at[node].first_child, end = child + tree->nodes.at[node].child_count;
        while (child < end && tree->nodes.at[child].function != path->functions[step])
            child++;
        if (child == end)
            break;
        node = child;
    }
    return node;
}

struct finder {
    struct calltree *tree;
    uint32_t *match_depths; /* by group: the depth of its first node that passes, or 0 */
    node_list *found;
};

static void find_below(struct finder *finder, uint32_t index)
{
    struct calltree *tree = finder->tree;
    const struct tree_node node = tree->nodes.at[index];
    bool deeper = false;
    for (uint32_t i = 0; i < node.member_count; i++) {
        uint32_t depth = finder->match_depths[tree->members.at[node.first_member + i]];
        if (depth && depth == node.depth) {
            array_push(finder->found, index);
            return;
        }
        deeper |= depth > node.depth;
    }
    if (!deeper)
        return;
    calltree_expand(tree, index);
    for (uint32_t i = 0; i < tree->nodes.at[index].child_count && finder->found->count < MAX_FOUND_NODES; i++)
        find_below(finder, tree->nodes.at[index].first_child + i);
}

void calltree_find(struct calltree *tree, bool (*test)(const struct call *, const void *), const void *context,
                   node_list *found)
{
    enum { UNTESTED, FAILS, PASSES };
    struct finder finder = {tree, memory_zeroed(tree->members.count, sizeof *finder.match_depths), found};
    struct map verdicts = {0};
    for (uint32_t group = 0; group < tree->members.count; group++) {
        call_id call;
        for (uint32_t depth = 0; !finder.match_depths[group] && (call = call_at(tree, group, depth)); depth++) {
            uint64_t *verdict = map_put(&verdicts, call);
            if (*verdict == UNTESTED)
                *verdict = test(run_call(tree->run, call), context) ? PASSES : FAILS;
            finder.match_depths[group] = *verdict == PASSES ? depth + 1 : 0;
        }
    }
    find_below(&finder, 0);
    map_free(&verdicts);
    free(finder.match_depths);
}

bool calltree_leads_through(struct calltree *tree, uint32_t group, const struct call_path *path)
{
    for (uint32_t depth = 0; depth < path->count; depth++) {
        call_id call = call_at(tree, group, depth);
        if (!call || function_of(tree, call) != path->functions[depth])
            return false;
    }
    return true;
}
