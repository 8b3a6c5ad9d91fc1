/* What suppressions hide in a population, and what hangs under its definite blocks and handles. */
#include "format/base/memory.h"
#include "viewer/model/matcher.h"
#include "viewer/model/population.h"
#include "viewer/model/suppressions.h"

typedef ARRAY(uint32_t) node_list;

/* The nodes that each node points at: those of node N are targets[starts[N]] to targets[starts[N + 1] - 1]. */
struct pointers {
    size_t *starts;
    uint32_t *targets;
};

static uint32_t own_match(const struct population *population, const struct scan_node *node)
{
    if (node->state == STATE_IGNORED)
        return HIDDEN_BY_PROGRAM;
    return node->state == STATE_HELD ? 0 : match_object(population->run, population->process, node->site, node->state);
}

/* The answers of own_match for the sites and states that were met last. */
struct recent_matches {
    struct population *population;
    struct recent_match {
        site_id site;
        uint32_t entry;
        uint8_t state;
        bool known;
    } * slots;
    size_t mask;
};

/* Free `slots` afterwards. There is one for every site where that is little beside the nodes. */
static struct recent_matches recent_begin(struct population *population, size_t nodes)
{
    enum { FEWEST_SLOTS = 256, NODES_PER_SLOT = 8 };
    size_t sites = population->run->processes.at[population->process].trace->sites.count, count = FEWEST_SLOTS;
    while (count < 2 * sites && count < nodes / NODES_PER_SLOT)
        count *= 2;
    return (struct recent_matches){population, memory_zeroed(count, sizeof(struct recent_match)), count - 1};
}

static inline uint32_t recent_match(struct recent_matches *recent, const struct scan_node *node)
{
    /* A site's objects in different states get slots far apart. */
    struct recent_match *slot =
        &recent->slots[(node->site + node->state * (recent->mask / STATE_COUNT)) & recent->mask];
    if (!slot->known || slot->site != node->site || slot->state != node->state)
        *slot = (struct recent_match){node->site, own_match(recent->population, node), node->state, true};
    return slot->entry;
}

static bool keep_unless_reachable(void *context, const struct scan_node *node)
{
    struct recent_matches *recent = context;
    struct population *population = recent->population;
    const struct trace *trace = population->run->processes.at[population->process].trace;
    if (node->state != STATE_REACHABLE || trace_site(trace, node->site).class != CLASS_HEAP)
        return true;
    if (!node->origin) {
        uint32_t entry = recent_match(recent, node);
        if (entry >= population->left_out.count)
            array_resize(&population->left_out, entry + 1);
        tally_add(&population->left_out.at[entry], (struct tally){1, node->size});
    }
    return false;
}

bool population_read_lean(struct population *population)
{
    struct trace *trace = population->run->processes.at[population->process].trace;
    int32_t scan = population->standing.scan;
    struct recent_matches recent = recent_begin(population, trace->scans.at[scan].node_count);
    bool read = trace_read_nodes(trace, scan, &population->graph, keep_unless_reachable, &recent);
    free(recent.slots);
    if (!read)
        population->left_out.count = 0;
    return read;
}

/* NULL for what the program asked to ignore. */
static const struct suppression *entry_numbered(const struct run *run, uint32_t entry)
{
    return entry == HIDDEN_BY_PROGRAM ? NULL : &run->suppressions->entries.at[entry - 1];
}

static bool hides_what_it_reaches(const struct run *run, uint32_t entry, enum object_state state)
{
    const struct suppression *suppression = entry_numbered(run, entry);
    /* A scan knows only one of the holders of a block that a reachable one points into. And the runtime's blocks, such
     * as thread-local storage, hold the program's. */
    return state != STATE_REACHABLE && !(suppression && suppression->built_in);
}

/* Hides what the entries match themselves, and lists those nodes that also hide what they reach. Returns whether any
 * node could lie under another. */
static bool hide_matches(struct population *population, node_list *spreading)
{
    struct recent_matches recent = recent_begin(population, population->graph.nodes.count);
    unsigned states = 0;
    for (uint32_t i = 0; i < population->graph.nodes.count; i++) {
        const struct scan_node *node = &population->graph.nodes.at[i];
        population_read_ahead(node);
        uint32_t entry = recent_match(&recent, node);
        states |= 1U << node->state;
        if (!entry)
            continue;
        population->hidden[i] = entry;
        if (hides_what_it_reaches(population->run, entry, node->state))
            array_push(spreading, i);
    }
    free(recent.slots);
    return states & (1U << STATE_INDIRECT | 1U << STATE_POSSIBLE | 1U << STATE_HELD);
}

static bool has_lost_holder_edge(const struct scan_node *node)
{
    return node->holder != NO_HOLDER && (node->state == STATE_INDIRECT || node->state == STATE_POSSIBLE);
}

static struct pointers index_pointers(const struct scan_graph *graph)
{
    /* Counted two places ahead, so that filling in moves each start to where it belongs. */
    size_t *starts = memory_zeroed(graph->nodes.count + 2, sizeof *starts);
    array_each(node, &graph->nodes)
        if (has_lost_holder_edge(node))
            starts[node->holder + 2]++;
    array_each(edge, &graph->edges)
        starts[edge->from + 2]++;
    for (size_t i = 2; i < graph->nodes.count + 2; i++)
        starts[i] += starts[i - 1];
    uint32_t *targets = memory_zeroed(starts[graph->nodes.count + 1] + 1, sizeof *targets);
    array_each(node, &graph->nodes)
        if (has_lost_holder_edge(node))
            targets[starts[node->holder + 1]++] = node - graph->nodes.at;
    array_each(edge, &graph->edges)
        targets[starts[edge->from + 1]++] = edge->to;
    return (struct pointers){starts, targets};
}

static bool spreads_to(const struct run *run, uint32_t entry, enum object_state state)
{
    const struct suppression *suppression = entry_numbered(run, entry);
    /* LeakSanitizer hides a whole lost ring for any member. Valgrind goes by the ring's definite head alone. */
    return state != STATE_DEFINITE || !suppression ||
           suppression->patterns[suppression->pattern_count - 1].kind == PATTERN_ANYWHERE;
}

static void hide_what_they_reach(struct population *population, node_list *pending)
{
    struct trace *trace = population->run->processes.at[population->process].trace;
    trace_read_edges(trace, population->standing.scan, &population->graph);
    struct pointers pointers = index_pointers(&population->graph);
    array_free(&population->graph.edges);
    while (pending->count) {
        uint32_t from = pending->at[--pending->count], entry = population->hidden[from];
        for (size_t i = pointers.starts[from]; i < pointers.starts[from + 1]; i++) {
            uint32_t to = pointers.targets[i];
            if (!population->hidden[to] && spreads_to(population->run, entry, population->graph.nodes.at[to].state)) {
                population->hidden[to] = entry;
                array_push(pending, to);
            }
        }
    }
    free(pointers.starts);
    free(pointers.targets);
}

static void weigh_burdens(struct population *population)
{
    for (uint32_t i = 0; i < population->graph.nodes.count; i++) {
        const struct scan_node *node = &population->graph.nodes.at[i];
        if (node->state != STATE_HELD && (node->state != STATE_INDIRECT || population->hidden[i]))
            continue;
        uint64_t *index = map_put(&population->burden_index, population_top(population, i));
        if (!*index) {
            array_push(&population->burdens, (struct burden){0});
            *index = population->burdens.count;
        }
        struct burden *burden = &population->burdens.at[*index - 1];
        if (node->state == STATE_HELD)
            burden->held_bytes += node->size;
        else
            tally_add(&burden->dragged, (struct tally){1, node->size});
    }
}

void population_judge(struct population *population)
{
    node_list spreading = {0};
    population->hidden = memory_zeroed(population->graph.nodes.count + 1, sizeof *population->hidden);
    if (hide_matches(population, &spreading)) {
        if (spreading.count)
            hide_what_they_reach(population, &spreading);
        weigh_burdens(population);
    }
    array_free(&spreading);
}
