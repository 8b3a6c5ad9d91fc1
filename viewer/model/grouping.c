#include "viewer/model/grouping.h"

#include <string.h>

#include "viewer/model/ranks.h"

struct group_work {
    uint32_t last_process;
    uint32_t example; /* the node whose path is shown, counted from 1 */
    bool example_is_good;
    uint64_t most_bytes; /* made by one stack */
};

static uint32_t find_group(struct grouper *grouper, const struct population *population, uint32_t index)
{
    const struct query *query = &grouper->result->query;
    const struct scan_node *node = &population->graph.nodes.at[index], *last = grouper->last.node;
    if (last && last->site == node->site && last->state == node->state &&
        (query->by == BY_STACK || last->size == node->size))
        return grouper->last.group;
    type_id type = selection_type(query, population, node);
    chain_id chain = selection_chain(population, node);
    uint64_t key = (uint64_t)(query->by == BY_STACK ? chain : 0) << 32 | type;
    uint64_t *number = map_put(&grouper->groups, map_hash_pair(key, query->merge_states ? 0 : node->state));
    if (!*number) {
        array_push(&grouper->result->groups, (struct group){.class = run_type(population->run, type)->class,
                                                            .state = node->state,
                                                            .type = type,
                                                            .chain = chain,
                                                            .chains = query->by == BY_STACK,
                                                            .first = {NO_PROCESS, NO_PROCESS, 0}});
        array_push(&grouper->work, (struct group_work){.last_process = NO_PROCESS});
        *number = grouper->result->groups.count;
    }
    grouper->last.node = node;
    grouper->last.chain = chain;
    return grouper->last.group = *number - 1;
}

static void note_stack(struct grouper *grouper, uint32_t index, uint64_t bytes)
{
    struct group *group = &grouper->result->groups.at[index];
    uint64_t *sum = map_put(&grouper->stack_bytes, (uint64_t)index << 32 | grouper->last.chain);
    group->chains += !*sum;
    *sum += bytes ?: 1;
    if (*sum > grouper->work.at[index].most_bytes) {
        grouper->work.at[index].most_bytes = *sum;
        group->chain = grouper->last.chain;
    }
}

static void note_label(struct group *group, const char *label, struct arena *arena)
{
    if (!label || group->label_count == GROUP_LABELS)
        return;
    if (!group->labels)
        group->labels = arena_alloc(arena, GROUP_LABELS * sizeof *group->labels);
    for (uint32_t i = 0; i < group->label_count; i++)
        if (strcmp(group->labels[i], label) == 0)
            return;
    group->labels[group->label_count++] = label;
}

/* The path into a list or tree says more than one from deep inside it. */
static void note_example(struct grouper *grouper, uint32_t index, const struct population *population, uint32_t node)
{
    struct group_work *work = &grouper->work.at[index];
    const struct scan_node *nodes = population->graph.nodes.at;
    enum object_state state = nodes[node].state;
    if (work->example_is_good || (state != STATE_REACHABLE && state != STATE_POSSIBLE && state != STATE_INDIRECT))
        return;
    if (!work->example)
        array_push(&grouper->unexplained, index);
    work->example = node + 1;
    work->example_is_good = nodes[node].holder == NO_HOLDER || nodes[nodes[node].holder].site != nodes[node].site;
}

void grouper_visit(void *context, struct population *population, uint32_t node, uint64_t bytes)
{
    struct grouper *grouper = context;
    struct result *result = grouper->result;
    const struct scan_node *object = &population->graph.nodes.at[node];
    uint32_t index = find_group(grouper, population, node), process = population->process;
    struct group *group = &result->groups.at[index];
    struct tally tally = {1, bytes};

    tally_add(&result->shown, tally);
    tally_add(&group->tally, tally);
    if (object->state == STATE_DEFINITE || object->state == STATE_INDIRECT || object->state == STATE_LEAKED)
        tally_add(&group->lost, tally);
    if (object->state == STATE_DEFINITE)
        tally_add(&group->dragged, population_burden(population, node).dragged);
    if (group->state != object->state && state_rank(object->state) < state_rank(group->state))
        group->state = object->state;
    group->states |= 1U << object->state;
    group->processes += grouper->work.at[index].last_process != process;
    grouper->work.at[index].last_process = process;
    ranks_add(&group->ranks, population->run->processes.at[process].rank, tally);

    const char *label = run_string(population->run, process, object->label);
    note_label(group, label, &result->arena);
    if (group->first.process == NO_PROCESS || (group->first.process == process && object->object < group->first.id)) {
        group->first = population_key(population, node);
        group->site = object->site;
        group->label = label;
    }
    if (result->query.by == BY_TYPE)
        note_stack(grouper, index, bytes);
    if (result->query.paths)
        note_example(grouper, index, population, node);
}

void grouper_leave(void *context, struct population *population)
{
    struct grouper *grouper = context;
    array_each(index, &grouper->unexplained) {
        struct group_work *work = &grouper->work.at[*index];
        grouper->result->groups.at[*index].retained_by =
            population_retention(population, work->example - 1, &grouper->result->arena);
        work->example_is_good = true;
    }
    grouper->unexplained.count = 0;
    grouper->last.node = NULL;
}

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    return ORDER(state_rank(a->state), state_rank(b->state))
               ?: ORDER(b->tally.bytes + b->dragged.bytes, a->tally.bytes + a->dragged.bytes)
               ?: ORDER(b->tally.count, a->tally.count) ?: ORDER(a->first.process, b->first.process)
               ?: ORDER(a->first.id, b->first.id);
}

void grouper_finish(struct grouper *grouper)
{
    array_each(group, &grouper->result->groups)
        ranks_settle(&group->ranks);
    array_sort(&grouper->result->groups, compare_groups);
    map_free(&grouper->groups);
    map_free(&grouper->stack_bytes);
    array_free(&grouper->work);
    array_free(&grouper->unexplained);
}
