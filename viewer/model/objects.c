#include "viewer/model/objects.h"

#include "format/base/memory.h"
#include "viewer/model/grouping.h"

enum { LONG_LIST = 200000, AHEAD = 16 };

/* For each node, the sum of everything whose holders lead through it; NULL without a scan. The caller frees it. */
static struct tally *weigh_subtrees(const struct population *population)
{
    const struct scan_node *nodes = population->graph.nodes.at;
    size_t count = population->graph.nodes.count;
    if (!population->scanned)
        return NULL;
    struct tally *holds = memory_zeroed(count + 1, sizeof *holds);
    uint32_t *waiting = memory_zeroed(count + 1, sizeof *waiting);
    for (size_t i = 0; i < count; i++)
        if (nodes[i].holder != NO_HOLDER)
            waiting[nodes[i].holder]++;
    for (size_t i = 0; i < count; i++)
        for (uint32_t at = i; !waiting[at] && nodes[at].holder != NO_HOLDER; at = nodes[at].holder) {
            waiting[at] = UINT32_MAX;
            waiting[nodes[at].holder]--;
            tally_add(&holds[nodes[at].holder], (struct tally){holds[at].count + 1, holds[at].bytes + nodes[at].size});
        }
    free(waiting);
    return holds;
}

static struct item item_of(const struct population *population, uint32_t index, const struct tally *holds)
{
    const struct scan_node *node = &population->graph.nodes.at[index];
    const struct birth *birth = population_birth(population, index);
    const struct run *run = population->run;
    return (struct item){
        .key = population_key(population, index),
        .size = node->size,
        .born = birth ? run_time(run, population->process, birth->time) : run->processes.at[population->process].began,
        .address = node->address,
        .site = node->site,
        .thread = birth ? birth->thread : 0,
        .state = node->state,
        .label = run_string(run, population->process, node->label),
        .via = run_string(run, population->process, node->via),
        .holds = holds ? holds[index] : (struct tally){0},
    };
}

/* A scan's nodes are in no order, so listing them by birth misses the cache at each. */
static inline __attribute__((always_inline)) void prefetch_item(const struct population *population, uint32_t index,
                                                                const struct tally *holds)
{
    __builtin_prefetch(&population->graph.nodes.at[index].object);
    __builtin_prefetch(&population->graph.nodes.at[index].via);
    __builtin_prefetch(&population->births.at[index]);
    if (holds)
        __builtin_prefetch(&holds[index]);
}

static bool belongs(const struct query *query, const struct group *group, const struct population *population,
                    uint32_t index)
{
    const struct scan_node *node = &population->graph.nodes.at[index];
    return !group || ((query->merge_states || node->state == group->state) &&
                      selection_type(query, population, node) == group->type &&
                      (query->by == BY_TYPE || selection_chain(population, node) == group->chain));
}

struct listing {
    const struct query *query;
    const struct group *group;
    item_list items;
    /* The nodes to list in the current population. A birth's place holds its node, counted from 1. */
    ARRAY(uint32_t) inherited, by_birth;
    size_t count;
};

static void list_object(void *context, struct population *population, uint32_t node, uint64_t bytes)
{
    (void)bytes;
    struct listing *listing = context;
    if (!belongs(listing->query, listing->group, population, node))
        return;
    listing->count++;
    const struct birth *birth = population_birth(population, node);
    if (!birth) {
        array_push(&listing->inherited, node);
        return;
    }
    if (!listing->by_birth.count)
        array_resize(&listing->by_birth, population->births.count);
    listing->by_birth.at[birth->order - 1] = node + 1;
}

/* Listing in order of birth spares the objects of a single process any sorting. */
static void leave_listing(void *context, struct population *population)
{
    struct listing *listing = context;
    /* A long list takes more memory than the scan does, which must then make room as soon as it can. */
    bool is_long = listing->count > LONG_LIST;
    if (is_long && population->last)
        population_shed(population);
    struct tally *holds = listing->count ? weigh_subtrees(population) : NULL;
    array_reserve(&listing->items, listing->items.count + listing->count);
    array_each(node, &listing->inherited)
        array_push(&listing->items, item_of(population, *node, holds));
    const uint32_t *numbers = listing->by_birth.at;
    for (size_t i = 0, count = listing->by_birth.count; i < count; i++) {
        if (i + AHEAD < count && numbers[i + AHEAD])
            prefetch_item(population, numbers[i + AHEAD] - 1, holds);
        if (numbers[i])
            array_push(&listing->items, item_of(population, numbers[i] - 1, holds));
    }
    free(holds);
    array_free(&listing->inherited);
    array_free(&listing->by_birth);
    listing->count = 0;
    if (is_long)
        population_shed(population);
}

static int compare_ages(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    return ORDER(a->born, b->born) ?: ORDER(a->key.maker, b->key.maker) ?: ORDER(a->key.id, b->key.id);
}

bool run_list_objects(struct run *run, const struct query *query, const struct group *group, item_list *items,
                      const struct progress *progress)
{
    struct listing listing = {.query = query, .group = group};
    struct selection selection = {
        .run = run, .query = query, .visit = list_object, .leave = leave_listing, .context = &listing, .births = true};
    bool finished = selection_walk(&selection, progress);
    array_free(&selection.hidden);
    array_free(&listing.inherited);
    array_free(&listing.by_birth);
    array_free(finished ? items : &listing.items);
    size_t in_order = 1;
    while (in_order < listing.items.count &&
           compare_ages(&listing.items.at[in_order - 1], &listing.items.at[in_order]) <= 0)
        in_order++;
    if (in_order < listing.items.count)
        array_sort(&listing.items, compare_ages);
    if (finished)
        *items = listing.items;
    return finished;
}

static int compare_weights(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    return ORDER(b->size + b->holds.bytes, a->size + a->holds.bytes) ?: compare_ages(a, b);
}

static void describe_node(struct population *population, uint32_t index, struct object_detail *detail)
{
    const struct scan_node *nodes = population->graph.nodes.at;
    struct tally *holds = weigh_subtrees(population);
    detail->live = true;
    detail->item = item_of(population, index, holds);
    detail->retained_by = population_retention(population, index, &detail->arena);
    for (uint32_t at = nodes[index].holder; at != NO_HOLDER; at = nodes[at].holder)
        array_push(&detail->holders, item_of(population, at, holds));
    for (uint32_t at = 0; at < population->graph.nodes.count; at++)
        if (nodes[at].holder == index)
            array_push(&detail->held, item_of(population, at, holds));
    array_sort(&detail->held, compare_weights);
    free(holds);
}

static bool describe_standing(struct run *run, const struct moment *at, struct object_key key,
                              struct object_detail *detail, struct watch *watch)
{
    struct standing standing = moment_standing(run, at, key.process);
    if (!standing.present)
        return true;
    struct population *population = population_get(run, key.process, standing, NO_HINDSIGHT, watch);
    if (!population || !population_load_births(population, watch))
        return false;
    for (uint32_t i = 0; !detail->live && i < population->graph.nodes.count; i++)
        if (population->graph.nodes.at[i].object == key.id && population_key(population, i).maker == key.maker)
            describe_node(population, i, detail);
    return true;
}

static void describe_life(struct run *run, struct object_key key, struct object_detail *detail, struct watch *watch)
{
    const struct run_process *maker = &run->processes.at[key.maker];
    trace_life_of(maker->trace, maker->id, key.id, &detail->birth, &detail->death, &watch->progress);
    const struct object *object = &detail->birth.object;
    if (!detail->live)
        detail->item = (struct item){
            .key = key, .size = object->size, .site = object->site, .label = run_string(run, key.maker, object->label)};
    if (detail->birth.position) {
        detail->item.born = run_time(run, key.maker, object->born);
        detail->item.thread = object->thread;
    }
    array_each(check, &maker->trace->checks)
        if (check->process == maker->id && check->object == key.id)
            array_push(&detail->checks, *check);
}

bool run_inspect(struct run *run, const struct moment *at, struct object_key key, struct object_detail *detail,
                 const struct progress *progress)
{
    struct object_detail fresh = {0};
    struct watch watch;
    watch_start(&watch, progress);
    if (describe_standing(run, at, key, &fresh, &watch))
        describe_life(run, key, &fresh, &watch);
    object_detail_free(watch.cancelled ? &fresh : detail);
    if (!watch.cancelled)
        *detail = fresh;
    return !watch.cancelled;
}

void object_detail_free(struct object_detail *detail)
{
    array_free(&detail->holders);
    array_free(&detail->held);
    array_free(&detail->checks);
    arena_free(&detail->arena);
    *detail = (struct object_detail){0};
}

enum { UNDECIDED, MEMBER, UNDER_MEMBER, ELSEWHERE };

struct held_search {
    const struct query *query;
    const struct group *group;
    struct grouper grouper;
    uint8_t *places; /* by node of the current population */
};

static void mark_member(void *context, struct population *population, uint32_t node, uint64_t bytes)
{
    (void)bytes;
    struct held_search *search = context;
    if (!belongs(search->query, search->group, population, node))
        return;
    if (!search->places)
        search->places = memory_zeroed(population->graph.nodes.count, 1);
    search->places[node] = MEMBER;
}

static void group_what_members_hold(void *context, struct population *population)
{
    struct held_search *search = context;
    const struct scan_node *nodes = population->graph.nodes.at;
    uint8_t *places = search->places;
    for (uint32_t i = 0; places && i < population->graph.nodes.count; i++) {
        uint32_t known = i;
        while (known != NO_HOLDER && !places[known])
            known = nodes[known].holder;
        for (uint32_t at = i; at != known; at = nodes[at].holder)
            places[at] = known == NO_HOLDER || places[known] == ELSEWHERE ? ELSEWHERE : UNDER_MEMBER;
        if (places[i] == UNDER_MEMBER && !population->hidden[i])
            grouper_visit(&search->grouper, population, i, nodes[i].size);
    }
    grouper_leave(&search->grouper, population);
    free(places);
    search->places = NULL;
}

bool run_query_held(struct run *run, const struct query *query, const struct group *group, struct result *result,
                    const struct progress *progress)
{
    struct result fresh = {
        .query = {.at = query->at, .show = SHOW_ALL, .filter.scope = query->filter.scope, .paths = query->paths}};
    struct held_search search = {.query = query, .group = group, .grouper = {.result = &fresh}};
    struct selection selection = {
        .run = run, .query = query, .visit = mark_member, .leave = group_what_members_hold, .context = &search};
    bool finished = selection_walk(&selection, progress);
    array_free(&selection.hidden);
    free(search.places);
    grouper_finish(&search.grouper);
    result_free(finished ? result : &fresh);
    if (finished)
        *result = fresh;
    return finished;
}
