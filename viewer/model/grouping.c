#include "viewer/model/grouping.h"

#include <string.h>

#include "viewer/model/ranks.h"

/* The nodes of a population that differ in nothing that a group tells. A visit only adds to its batch, and all that
 * needs names or stacks is done once for each batch. */
struct node_batch {
    struct tally tally, dragged;
    object_id lowest;
    uint32_t first;   /* the node with that id */
    uint32_t example; /* the node whose path would be shown */
    bool example_is_good;
    uint32_t group;
};

struct group_work {
    uint32_t last_process;
    uint64_t most_bytes; /* made by one stack */
    chain_id explained;  /* the stack of the block whose path is shown */
    bool has_path;
};

void grouper_visit(void *context, struct population *population, uint32_t index, uint64_t bytes)
{
    struct grouper *grouper = context;
    const struct scan_node *nodes = population->graph.nodes.at, *node = &nodes[index];
    const struct trace *trace = population->run->processes.at[population->process].trace;
    bool by_size = grouper->result->query.by == BY_TYPE && !trace_site_type(trace, node->site).name;
    uint64_t key =
        map_hash_pair((uint64_t)node->label << 32 | node->site, (by_size ? node->size : 0) * STATE_COUNT + node->state);
    uint64_t *number = map_put(&grouper->batch_numbers, key);
    if (!*number) {
        array_push(&grouper->batches, (struct node_batch){.lowest = node->object, .first = index});
        *number = grouper->batches.count;
    }
    struct node_batch *batch = &grouper->batches.at[*number - 1];
    tally_add(&batch->tally, (struct tally){1, bytes});
    if (node->state == STATE_DEFINITE)
        tally_add(&batch->dragged, population_burden(population, index).dragged);
    if (node->object < batch->lowest) {
        batch->lowest = node->object;
        batch->first = index;
    }
    /* The path into a list or tree says more than one from deep inside it. */
    if (grouper->result->query.paths && !batch->example_is_good) {
        batch->example = index;
        batch->example_is_good = node->holder == NO_HOLDER || nodes[node->holder].site != node->site;
    }
}

static uint32_t find_group(struct grouper *grouper, const struct population *population, const struct scan_node *node)
{
    const struct query *query = &grouper->result->query;
    type_id type = selection_type(query, population, node);
    uint64_t key = (uint64_t)(query->by == BY_STACK ? selection_chain(population, node) : 0) << 32 | type;
    uint64_t *number = map_put(&grouper->groups, map_hash_pair(key, query->merge_states ? 0 : node->state));
    if (!*number) {
        array_push(&grouper->result->groups, (struct group){.class = run_type(population->run, type)->class,
                                                            .state = node->state,
                                                            .type = type,
                                                            .first = {NO_PROCESS, NO_PROCESS, 0}});
        array_push(&grouper->work, (struct group_work){.last_process = NO_PROCESS});
        *number = grouper->result->groups.count;
    }
    return *number - 1;
}

static void note_stack(struct grouper *grouper, const struct population *population, const struct node_batch *batch)
{
    const struct scan_node *node = &population->graph.nodes.at[batch->first];
    struct group *group = &grouper->result->groups.at[batch->group];
    chain_id chain = selection_chain(population, node);
    uint64_t *sum = map_put(&grouper->stack_bytes, (uint64_t)batch->group << 32 | chain);
    group->chains += !*sum;
    *sum += batch->tally.bytes ?: batch->tally.count;
    if (*sum > grouper->work.at[batch->group].most_bytes) {
        grouper->work.at[batch->group].most_bytes = *sum;
        group->chain = chain;
        group->maker = run_maker_of(population->run, population->process, node->site);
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

static void add_batch(struct grouper *grouper, const struct population *population, struct node_batch *batch)
{
    struct result *result = grouper->result;
    const struct scan_node *object = &population->graph.nodes.at[batch->first];
    uint32_t process = population->process;
    batch->group = find_group(grouper, population, object);
    struct group *group = &result->groups.at[batch->group];

    tally_add(&result->shown, batch->tally);
    tally_add(&group->tally, batch->tally);
    tally_add(&group->dragged, batch->dragged);
    if (object->state == STATE_DEFINITE || object->state == STATE_INDIRECT || object->state == STATE_LEAKED)
        tally_add(&group->lost, batch->tally);
    if (state_rank(object->state) < state_rank(group->state))
        group->state = object->state;
    group->states |= 1U << object->state;
    group->processes += grouper->work.at[batch->group].last_process != process;
    grouper->work.at[batch->group].last_process = process;
    ranks_add(&group->ranks, population->run->processes.at[process].rank, batch->tally);

    const char *label = run_string(population->run, process, object->label);
    note_label(group, label, &result->arena);
    if (group->first.process == NO_PROCESS || (group->first.process == process && object->object < group->first.id)) {
        group->first = population_key(population, batch->first);
        group->site = object->site;
        group->label = label;
    }
    note_stack(grouper, population, batch);
}

/* A group's path is that of a block made by the stack that is shown with it. */
static void explain(struct grouper *grouper, struct population *population, const struct node_batch *batch)
{
    const struct scan_node *node = &population->graph.nodes.at[batch->example];
    struct group *group = &grouper->result->groups.at[batch->group];
    struct group_work *work = &grouper->work.at[batch->group];
    bool is_held = node->state == STATE_REACHABLE || node->state == STATE_POSSIBLE || node->state == STATE_INDIRECT;
    if (selection_chain(population, node) != group->chain || (work->has_path && work->explained == group->chain))
        return;
    group->retained_by =
        is_held ? population_retention(population, batch->example, &grouper->result->arena) : (struct retention){0};
    work->explained = group->chain;
    work->has_path = is_held;
}

void grouper_leave(void *context, struct population *population)
{
    struct grouper *grouper = context;
    array_each(batch, &grouper->batches)
        add_batch(grouper, population, batch);
    for (size_t i = 0; grouper->result->query.paths && i < grouper->batches.count; i++)
        explain(grouper, population, &grouper->batches.at[i]);
    array_free(&grouper->batches);
    map_free(&grouper->batch_numbers);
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
}
