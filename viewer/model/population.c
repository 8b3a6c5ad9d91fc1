#include "viewer/model/population.h"

#include "format/base/memory.h"
#include "viewer/model/caches.h"

/* Beyond this many objects, only the population that was asked for last is kept. */
enum { CACHED_OBJECTS = 2 << 20 };

struct population_cache {
    ARRAY(struct population *) slots; /* two for each process: its live objects, and a scan */
    size_t objects;
    struct population *overflow;
};

static bool pass_on(void *context, uint64_t done, uint64_t total)
{
    enum { PARTS = 1000 };
    struct watch *watch = context;
    uint64_t part = total && done < total ? (uint64_t)((double)done / total * PARTS) : 0;
    if (watch->user && !watch->cancelled)
        watch->cancelled = !watch->user->report(watch->user->context, watch->done * PARTS + part, watch->total * PARTS);
    return !watch->cancelled;
}

void watch_start(struct watch *watch, const struct progress *user)
{
    *watch = (struct watch){.progress = {pass_on, watch}, .user = user, .total = 1};
}

bool watch_report(struct watch *watch, uint64_t done, uint64_t total)
{
    watch->done = done;
    watch->total = total;
    return pass_on(watch, 0, 0);
}

static void population_free(struct population *population)
{
    if (!population)
        return;
    scan_graph_free(&population->graph);
    free(population->hidden);
    free(population->tops);
    map_free(&population->burden_index);
    array_free(&population->burdens);
    array_free(&population->births);
    free(population);
}

void populations_free(struct run *run)
{
    if (!run->populations)
        return;
    array_each(slot, &run->populations->slots)
        population_free(*slot);
    array_free(&run->populations->slots);
    population_free(run->populations->overflow);
    free(run->populations);
    run->populations = NULL;
}

bool population_load_births(struct population *population, struct watch *watch)
{
    const struct run_process *process = &population->run->processes.at[population->process];
    if (!population->has_births)
        trace_live_at(process->trace, process->id, population->standing.position, &population->births,
                      &watch->progress);
    population->has_births |= !watch->cancelled;
    return population->has_births;
}

static int compare_births(const void *id, const void *object)
{
    return ORDER(*(const object_id *)id, ((const struct object *)object)->id);
}

static const struct object *find_birth(const struct population *population, const struct scan_node *node)
{
    const object_list *births = &population->births;
    if (node->origin || !births->count)
        return NULL;
    return bsearch(&node->object, births->at, births->count, sizeof *births->at, compare_births);
}

const struct object *population_birth(const struct population *population, uint32_t node)
{
    const struct scan_node *wanted = &population->graph.nodes.at[node];
    if (node < population->births.count && !wanted->origin && population->births.at[node].id == wanted->object)
        return &population->births.at[node];
    return find_birth(population, wanted);
}

static bool read_live_objects(struct population *population, struct watch *watch)
{
    if (!population_load_births(population, watch))
        return false;
    population->graph.nodes.count = population->graph.edges.count = 0;
    array_reserve(&population->graph.nodes, population->births.count);
    array_each(object, &population->births)
        array_push(&population->graph.nodes, (struct scan_node){.object = object->id,
                                                                .size = object->size,
                                                                .site = object->site,
                                                                .label = object->label,
                                                                .state = STATE_LIVE,
                                                                .holder = NO_HOLDER});
    return true;
}

static bool apply_hindsight(struct population *population, struct watch *watch)
{
    struct standing end = moment_standing(population->run, &(struct moment){0}, population->process);
    if (end.scan < 0)
        return true;
    const struct population *last = population_get(population->run, population->process, end, false, watch);
    for (size_t i = 0; last && i < last->graph.nodes.count; i++) {
        const struct scan_node *node = &last->graph.nodes.at[i];
        const struct object *object = node->state == STATE_HELD ? NULL : find_birth(population, node);
        if (object) {
            population->graph.nodes.at[object - population->births.at].state = node->state;
            population->hidden[object - population->births.at] = last->hidden[i];
        }
    }
    return last;
}

static bool read_population(struct population *population, struct watch *watch)
{
    struct trace *trace = population->run->processes.at[population->process].trace;
    int32_t scan = population->standing.scan;
    /* A damaged scan leaves the objects without a verdict. */
    if ((scan < 0 || !trace_read_scan(trace, scan, &population->graph)) && !read_live_objects(population, watch))
        return false;
    population_judge(population);
    return !population->hindsight || apply_hindsight(population, watch);
}

static bool is_same(const struct population *have, const struct population *wanted)
{
    return have && have->process == wanted->process && have->standing.position == wanted->standing.position &&
           have->standing.scan == wanted->standing.scan && have->hindsight == wanted->hindsight;
}

static void drop_overflow(struct population_cache *cache)
{
    population_free(cache->overflow);
    cache->overflow = NULL;
}

struct population *population_get(struct run *run, uint32_t process, struct standing standing, bool hindsight,
                                  struct watch *watch)
{
    if (!run->populations) {
        run->populations = memory_zeroed(1, sizeof *run->populations);
        array_resize(&run->populations->slots, 2 * run->processes.count);
    }
    struct population_cache *cache = run->populations;
    struct population wanted = {run, process, standing, .hindsight = hindsight && standing.scan < 0};
    struct population **slot = &cache->slots.at[2 * process + (standing.scan >= 0)];
    if (is_same(*slot, &wanted))
        return *slot;
    if (is_same(cache->overflow, &wanted))
        return cache->overflow;
    cache->objects -= *slot ? (*slot)->graph.nodes.count : 0;
    population_free(*slot);
    *slot = NULL;
    drop_overflow(cache);

    struct population *population = memory_zeroed(1, sizeof *population);
    *population = wanted;
    if (!read_population(population, watch)) {
        population_free(population);
        return NULL;
    }
    if (cache->objects + population->graph.nodes.count > CACHED_OBJECTS) {
        drop_overflow(cache);
        return cache->overflow = population;
    }
    cache->objects += population->graph.nodes.count;
    return *slot = population;
}

uint32_t population_top(struct population *population, uint32_t node)
{
    const struct scan_node *nodes = population->graph.nodes.at;
    if (!population->tops)
        population->tops = memory_zeroed(population->graph.nodes.count, sizeof *population->tops);
    uint32_t *tops = population->tops, known = node;
    while (!tops[known] && nodes[known].holder != NO_HOLDER)
        known = nodes[known].holder;
    uint32_t top = tops[known] ? tops[known] - 1 : known;
    for (; node != known; node = nodes[node].holder)
        tops[node] = top + 1;
    return top;
}

struct object_key population_key(const struct population *population, uint32_t node)
{
    const struct scan_node *found = &population->graph.nodes.at[node];
    uint32_t process = population->process;
    return (struct object_key){process, found->origin ? run_relative(population->run, process, found->origin) : process,
                               found->object};
}
