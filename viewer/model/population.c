#include "viewer/model/population.h"

#include "format/base/memory.h"
#include "viewer/model/caches.h"

/* Beyond this many objects, only the populations of the process that was asked for last are kept. */
enum { CACHED_OBJECTS = 2 << 20 };
enum { LIVE_SLOT, SCAN_SLOT, SLOTS };

struct population_cache {
    ARRAY(struct population *) slots; /* for each process: its live objects, and a scan */
    size_t objects;  /* that there is room for, which in a lean population can be far more than it has */
    uint32_t latest; /* the process that was asked for last */
};

static void forget_births(struct population *population)
{
    array_free(&population->births);
    population->has_births = false;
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
    array_free(&population->left_out);
    array_free(&population->roll);
    forget_births(population);
    free(population);
}

void populations_free(struct run *run)
{
    if (!run->populations)
        return;
    array_each(slot, &run->populations->slots)
        population_free(*slot);
    array_free(&run->populations->slots);
    free(run->populations);
    run->populations = NULL;
}

static struct population **slots_of(const struct run *run, uint32_t process)
{
    return &run->populations->slots.at[SLOTS * process];
}

/* Takes a population out of the cache; the caller frees it. */
static struct population *evict(struct run *run, uint32_t process, int slot)
{
    struct population *population = slots_of(run, process)[slot];
    run->populations->objects -= population ? population->room : 0;
    slots_of(run, process)[slot] = NULL;
    return population;
}

static const roll_list *roll_of(struct population *population)
{
    if (!population->roll.at)
        roll_build(&population->roll, &population->graph, population->hidden);
    return &population->roll;
}

static bool visit_live(struct population *population, object_visitor *visit, void *context, struct watch *watch)
{
    const struct run_process *process = &population->run->processes.at[population->process];
    return trace_visit_live(process->trace, process->id, population->standing.position, visit, context,
                            &watch->progress);
}

/* Joins the live objects with the nodes of a scan. */
struct birth_join {
    struct population *population;
    size_t cursor;
    uint32_t joined;
};

static void join_births(void *context, const struct object *objects, size_t count)
{
    struct birth_join *join = context;
    struct population *population = join->population;
    for (const struct object *object = objects; object < objects + count; object++) {
        const struct roll_entry *entry = roll_advance(&population->roll, &join->cursor, object->id);
        if (entry)
            population->births.at[entry->node] = (struct birth){object->born, object->thread, ++join->joined};
    }
}

/* To save memory, a process keeps only one list of births: its scan's, or that of its live objects. */
bool population_load_births(struct population *population, struct watch *watch)
{
    if (population->has_births)
        return true;
    population_free(evict(population->run, population->process, LIVE_SLOT));
    roll_of(population);
    array_resize(&population->births, population->graph.nodes.count);
    if (!visit_live(population, join_births, &(struct birth_join){.population = population}, watch))
        memset(population->births.at, 0, population->births.count * sizeof *population->births.at);
    return population->has_births = !watch->cancelled;
}

static void add_live_objects(void *context, const struct object *objects, size_t count)
{
    struct population *population = context;
    size_t first = population->births.count;
    array_reserve(&population->graph.nodes, first + count);
    array_reserve(&population->births, first + count);
    struct scan_node *nodes = population->graph.nodes.at + first;
    struct birth *births = population->births.at + first;
    for (size_t i = 0; i < count; i++) {
        const struct object *object = &objects[i];
        nodes[i] = (struct scan_node){.object = object->id,
                                      .size = object->size,
                                      .site = object->site,
                                      .label = object->label,
                                      .holder = NO_HOLDER};
        births[i] = (struct birth){object->born, object->thread, first + i + 1};
    }
    population->graph.nodes.count = population->births.count = first + count;
}

static bool read_live_objects(struct population *population, struct watch *watch)
{
    population->graph.nodes.count = population->births.count = 0;
    if (!visit_live(population, add_live_objects, population, watch))
        population->graph.nodes.count = population->births.count = 0;
    return population->has_births = !watch->cancelled;
}

static void apply_hindsight(struct population *population)
{
    const roll_list *roll = roll_of(population->last);
    for (size_t i = 0, cursor = 0; i < population->graph.nodes.count; i++) {
        struct scan_node *node = &population->graph.nodes.at[i];
        population_read_ahead(node);
        const struct roll_entry *entry = roll_advance(roll, &cursor, node->object);
        population->some_end_held |= entry && entry->state == STATE_HELD;
        if (entry && entry->state != STATE_HELD) {
            node->state = entry->state;
            /* Nearly all of `hidden` is 0, and its pages cost nothing until they are written. */
            if (entry->hidden || population->hidden[i])
                population->hidden[i] = entry->hidden ? population->last->hidden[entry->node] : 0;
        }
    }
}

static bool read_population(struct population *population, struct watch *watch)
{
    struct trace *trace = population->run->processes.at[population->process].trace;
    int32_t scan = population->standing.scan;
    bool scanned = scan >= 0 && (population->lean ? population_read_lean(population)
                                                  : trace_read_nodes(trace, scan, &population->graph, NULL, NULL));
    /* A damaged scan leaves the objects without a verdict. */
    population->scanned = scanned;
    if (!scanned && !read_live_objects(population, watch))
        return false;
    population_judge(population);
    if (population->last)
        apply_hindsight(population);
    return true;
}

/* Takes over the large arrays of the population that it replaces, which saves a seek their page faults. */
static struct population *replace_population(const struct population *wanted, int slot)
{
    struct run *run = wanted->run;
    struct population **slots = slots_of(run, wanted->process), *old = evict(run, wanted->process, slot);
    struct population *population = memory_zeroed(1, sizeof *population);
    *population = *wanted;
    population->shed = false;
    if (old && slot == LIVE_SLOT) {
        population->graph = old->graph;
        population->births = old->births;
        old->graph = (struct scan_graph){0};
        old->births = (birth_list){0};
    }
    if (slot == LIVE_SLOT && slots[SCAN_SLOT])
        forget_births(slots[SCAN_SLOT]);
    if (old && slot == SCAN_SLOT && slots[LIVE_SLOT] && slots[LIVE_SLOT]->last)
        population_free(evict(run, wanted->process, LIVE_SLOT));
    population_free(old);
    return population;
}

static void turn_to(struct run *run, uint32_t process)
{
    if (!run->populations) {
        run->populations = memory_zeroed(1, sizeof *run->populations);
        array_resize(&run->populations->slots, SLOTS * run->processes.count);
    }
    struct population_cache *cache = run->populations;
    bool overflows = cache->latest != process && cache->objects > CACHED_OBJECTS;
    for (int slot = 0; overflows && slot < SLOTS; slot++)
        population_free(evict(run, cache->latest, slot));
    cache->latest = process;
}

void population_shed(struct population *population)
{
    struct population *scan = population->last ?: population;
    if (!scan->scanned || scan->lean)
        return;
    roll_of(scan);
    array_free(&scan->graph.nodes);
    scan->shed = true;
}

/* Reads again what was shed. */
static bool restore_nodes(struct population *population)
{
    struct trace *trace = population->run->processes.at[population->process].trace;
    if (population->shed && trace_read_nodes(trace, population->standing.scan, &population->graph, NULL, NULL))
        population->shed = false;
    return !population->shed;
}

/* If `wanted` is lean or shed, the answer may be, but need not. */
static struct population *find_or_read(const struct population *wanted, struct watch *watch)
{
    struct run *run = wanted->run;
    int slot = wanted->standing.scan < 0 ? LIVE_SLOT : SCAN_SLOT;
    turn_to(run, wanted->process);
    struct population *population = slots_of(run, wanted->process)[slot];
    if (population && population->standing.position == wanted->standing.position &&
        population->standing.scan == wanted->standing.scan && population->last == wanted->last &&
        (wanted->lean || !population->lean) && (wanted->shed || restore_nodes(population)))
        return population;
    population = replace_population(wanted, slot);
    if (!read_population(population, watch)) {
        population_free(population);
        return NULL;
    }
    population->room = population->graph.nodes.capacity;
    run->populations->objects += population->room;
    return slots_of(run, wanted->process)[slot] = population;
}

struct population *population_get(struct run *run, uint32_t process, struct standing standing, enum hindsight hindsight,
                                  struct watch *watch)
{
    struct standing end = moment_standing(run, &(struct moment){0}, process);
    struct population wanted = {.run = run, .process = process, .standing = standing};
    if (hindsight != NO_HINDSIGHT && standing.scan < 0 && end.scan >= 0) {
        struct population last = {
            .run = run, .process = process, .standing = end, .shed = hindsight == HINDSIGHT_STATES};
        wanted.last = find_or_read(&last, watch);
        if (!wanted.last)
            return NULL;
    }
    return find_or_read(&wanted, watch);
}

struct population *population_get_lean(struct run *run, uint32_t process, struct standing standing, struct watch *watch)
{
    return find_or_read(&(struct population){.run = run, .process = process, .standing = standing, .lean = true},
                        watch);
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
