/* The path from a root to a block, in words. */
#include <string.h>

#include "viewer/model/population.h"

/* A path through a long list is cut in the middle. */
enum { MOST_HOPS = 32 };

struct retention_path {
    struct population *population;
    const char **steps;
    uint32_t count;
    struct arena *arena;
};

static const char *pointer_name(const struct retention_path *path, const struct scan_node *node)
{
    const char *via = run_string(path->population->run, path->population->process, node->via);
    if (via || node->holder == NO_HOLDER)
        return via;
    return arena_format(path->arena, "+%u", node->offset);
}

static const char *type_title(const struct retention_path *path, const struct scan_node *node)
{
    struct run *run = path->population->run;
    return run_type(run, run_type_of(run, path->population->process, node->site, node->size))->title;
}

static void add_step(struct retention_path *path, const char *step)
{
    if (step)
        path->steps[path->count++] = step;
}

/* `hops` ends with the node nearest to the root. Each adds its holder's type and the pointer; repeats are counted. */
static void add_hops(struct retention_path *path, const struct scan_node *const *hops, size_t count)
{
    const struct scan_node *nodes = path->population->graph.nodes.at;
    while (count--) {
        const char *type = type_title(path, &nodes[hops[count]->holder]), *pointer = pointer_name(path, hops[count]);
        /* An array says no more than its index does: `.buckets[]`, not `.buckets > struct entry *[] > []`. */
        if (*pointer == '[' && path->count && nodes[hops[count]->holder].via &&
            path->steps[path->count - 1] == pointer_name(path, &nodes[hops[count]->holder])) {
            path->steps[path->count - 1] = arena_format(path->arena, "%s%s", path->steps[path->count - 1], pointer);
            continue;
        }
        unsigned times = 1;
        for (; count && type_title(path, &nodes[hops[count - 1]->holder]) == type &&
               strcmp(pointer_name(path, hops[count - 1]), pointer) == 0;
             count--)
            times++;
        add_step(path, type);
        add_step(path, times > 1 ? arena_format(path->arena, "%s (%u times)", pointer, times) : pointer);
    }
}

struct retention population_retention(struct population *population, uint32_t node, struct arena *arena)
{
    if (population->last) {
        const struct roll_entry *entry = roll_find(&population->last->roll, population->graph.nodes.at[node].object);
        return entry ? population_retention(population->last, entry->node, arena) : (struct retention){0};
    }
    const struct scan_node *nodes = population->graph.nodes.at, *hops[MOST_HOPS];
    size_t count = 0;
    for (; count < MOST_HOPS && nodes[node].holder != NO_HOLDER; node = nodes[node].holder)
        hops[count++] = &nodes[node];
    uint32_t top = nodes[node].holder == NO_HOLDER ? node : population_top(population, node);
    struct retention_path path = {population, arena_alloc(arena, (2 * count + 3) * sizeof *path.steps), 0, arena};
    bool rooted = nodes[top].state == STATE_REACHABLE || nodes[top].state == STATE_POSSIBLE;
    add_step(&path, pointer_name(&path, &nodes[top]) ?: rooted ? "a root" : NULL);
    if (top != node) {
        add_step(&path, type_title(&path, &nodes[top]));
        add_step(&path, "...");
    }
    add_hops(&path, hops, count);
    return (struct retention){path.steps, path.count};
}
