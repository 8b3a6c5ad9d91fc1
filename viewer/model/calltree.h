/* The groups of a result by stack, merged into a tree of functions. Each stack ends at the call to blame. A
 * node gets its children when they are first asked for, so a tree costs what is looked at. */
#pragma once

#include "format/base/map.h"
#include "viewer/model/query.h"

enum direction {
    TO_CALLEES, /* from main down */
    TO_CALLERS, /* from the functions that allocate up */
};

/* Names a function in any tree of a run. */
typedef uint64_t function_key;

enum { MAX_FOUND_NODES = 1000 };

/* Leads from the root to a node. */
struct call_path {
    enum direction direction;
    const function_key *functions;
    uint32_t count;
};

struct tree_node {
    uint64_t key; /* the same for the same path in any tree */
    function_key function;
    call_id call;   /* of the heaviest stack through the node; none at the root */
    uint32_t group; /* that stack */
    struct tally tally;
    struct tally lost;
    uint32_t parent, depth;
    uint32_t first_member, member_count;
    uint32_t first_child, child_count; /* heaviest first; set by calltree_expand */
    bool has_children, expanded;
};

typedef ARRAY(uint32_t) node_list;

/* Node 0 is the root, which stands for everything. Nodes move as the tree grows. */
struct calltree {
    struct run *run;
    const struct result *result;
    enum direction direction;
    ARRAY(struct tree_node) nodes;
    ARRAY(uint32_t) members; /* indexes of groups, so that each node's are together */
    /* Private. */
    ARRAY(call_id) calls; /* every group's path, one after the other */
    ARRAY(size_t) path_starts;
    ARRAY(function_key) functions; /* by call */
};

/* `tree` must be zeroed or hold an earlier tree. It refers to `result`. */
void calltree_build(struct calltree *tree, struct run *run, const struct result *result, enum direction direction);
void calltree_free(struct calltree *tree);
void calltree_expand(struct calltree *tree, uint32_t node);

struct call_path calltree_path(const struct calltree *tree, uint32_t node, struct arena *arena);
/* The node that the path leads to, or the last one on the way that exists. */
uint32_t calltree_follow(struct calltree *tree, const struct call_path *path);
/* Appends the nodes nearest to the root whose calls pass the test, heaviest branch first, up to MAX_FOUND_NODES. */
void calltree_find(struct calltree *tree, bool (*test)(const struct call *, const void *), const void *context,
                   node_list *found);
/* Whether the path leads through the stack of a group. */
bool calltree_leads_through(struct calltree *tree, uint32_t group, const struct call_path *path);
