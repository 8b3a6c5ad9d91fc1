#include "viewer/model/grouping.h"

#include <string.h>

#include "format/base/memory.h"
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
    uint64_t own_bytes;  /* by stack, where there is only one */
    chain_id explained;  /* the stack of the block whose path is shown */
    bool has_path;
};

static void add_to_batch(struct node_batch *batch, const struct population *population,
                         const struct waiting_node *waiting, bool paths)
{
    const struct scan_node *nodes = population->graph.nodes.at, *node = &nodes[waiting->node];
    tally_add(&batch->tally, (struct tally){1, waiting->bytes});
    if (node->state == STATE_DEFINITE)
        tally_add(&batch->dragged, population_burden(population, waiting->node).dragged);
    if (node->object < batch->lowest) {
        batch->lowest = node->object;
        batch->first = waiting->node;
    }
    /* The path into a list or tree says more than one from deep inside it. */
    if (paths && !batch->example_is_good) {
        batch->example = waiting->node;
        batch->example_is_good = node->holder == NO_HOLDER || nodes[node->holder].site != node->site;
    }
}

static void batch_waiting_nodes(struct grouper *grouper, const struct population *population)
{
    uint32_t numbers[GROUPER_WAITING];
    for (unsigned i = 0; i < grouper->waiting_count; i++) {
        uint32_t node = grouper->waiting[i].node;
        uint64_t *number = map_put(&grouper->batch_numbers, grouper->waiting[i].key);
        if (!*number) {
            array_push(&grouper->batches,
                       (struct node_batch){.lowest = population->graph.nodes.at[node].object, .first = node});
            *number = grouper->batches.count;
        }
        numbers[i] = *number;
        __builtin_prefetch(&grouper->batches.at[*number - 1].tally);
        __builtin_prefetch(&grouper->batches.at[*number - 1].example_is_good);
    }
    for (unsigned i = 0; i < grouper->waiting_count; i++)
        add_to_batch(&grouper->batches.at[numbers[i] - 1], population, &grouper->waiting[i],
                     grouper->result->query.paths);
    grouper->waiting_count = 0;
}

void grouper_visit(void *context, struct population *population, uint32_t index, uint64_t bytes)
{
    struct grouper *grouper = context;
    const struct scan_node *node = &population->graph.nodes.at[index];
    const struct trace *trace = population->run->processes.at[population->process].trace;
    bool by_size = grouper->result->query.by == BY_TYPE && !trace_site_type(trace, node->site).name;
    uint64_t key =
        map_hash_pair((uint64_t)node->label << 32 | node->site, (by_size ? node->size : 0) * STATE_COUNT + node->state);
    map_prefetch(&grouper->batch_numbers, key);
    grouper->waiting[grouper->waiting_count++] = (struct waiting_node){key, bytes, index};
    if (grouper->waiting_count == GROUPER_WAITING)
        batch_waiting_nodes(grouper, population);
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
                                                            .first.process = NO_PROCESS});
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
    struct group_work *work = &grouper->work.at[batch->group];
    uint64_t *sum = grouper->result->query.by == BY_STACK
                        ? &work->own_bytes
                        : map_put(&grouper->stack_bytes, (uint64_t)batch->group << 32 | chain);
    group->chains += !*sum;
    *sum += batch->tally.bytes ?: batch->tally.count;
    if (*sum > work->most_bytes) {
        work->most_bytes = *sum;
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

    note_label(group, run_string(population->run, process, object->label), &result->arena);
    if (group->first.process == NO_PROCESS || (group->first.process == process && object->object < group->first.id)) {
        group->first = population_key(population, batch->first);
        group->site = object->site;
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
    enum { AHEAD = 8 };
    struct grouper *grouper = context;
    batch_waiting_nodes(grouper, population);
    const struct node_batch *batches = grouper->batches.at;
    size_t count = grouper->batches.count;
    if (grouper->result->query.by == BY_STACK)
        map_reserve(&grouper->groups, count);
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count)
            __builtin_prefetch(&population->graph.nodes.at[batches[i + AHEAD].first].site);
        add_batch(grouper, population, &grouper->batches.at[i]);
    }
    for (size_t i = 0; grouper->result->query.paths && i < count; i++)
        explain(grouper, population, &batches[i]);
    array_free(&grouper->batches);
    map_free(&grouper->batch_numbers);
}

/* What orders a group. These sort much faster than the groups themselves, which are large. */
struct group_place {
    uint64_t bytes, count;
    uint32_t group;
    int rank;
};

static int compare_places(const void *left, const void *right, void *context)
{
    const struct group_place *a = left, *b = right;
    const struct group *groups = context;
    return ORDER(a->rank, b->rank) ?: ORDER(b->bytes, a->bytes) ?: ORDER(b->count, a->count)
               ?: ORDER(groups[a->group].first.process, groups[b->group].first.process)
               ?: ORDER(groups[a->group].first.id, groups[b->group].first.id);
}

static void sort_groups(struct result *result)
{
    struct group *groups = result->groups.at;
    size_t count = result->groups.count;
    struct group_place *places = memory_resize(NULL, count, sizeof *places);
    for (uint32_t i = 0; i < count; i++)
        places[i] = (struct group_place){groups[i].tally.bytes + groups[i].dragged.bytes, groups[i].tally.count, i,
                                         state_rank(groups[i].state)};
    qsort_r(places, count, sizeof *places, compare_places, groups);
    /* Moves the groups round each cycle of the permutation, so that no second array of them is needed. */
    for (uint32_t start = 0; start < count; start++) {
        struct group displaced = groups[start];
        for (uint32_t to = start, from; (from = places[to].group) != to; to = from) {
            groups[to] = from == start ? displaced : groups[from];
            places[to].group = to;
        }
    }
    free(places);
}

void grouper_finish(struct grouper *grouper)
{
    array_each(group, &grouper->result->groups)
        ranks_settle(&group->ranks);
    sort_groups(grouper->result);
    map_free(&grouper->groups);
    map_free(&grouper->stack_bytes);
    array_free(&grouper->work);
    array_free(&grouper->batches);
    map_free(&grouper->batch_numbers);
}
