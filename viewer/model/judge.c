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
    struct answer {
        uint64_t key;
        uint32_t entry;
    } answers[1024];
};

static inline uint32_t recent_match(struct recent_matches *recent, const struct scan_node *node)
{
    uint64_t key = (uint64_t)node->site * (STATE_COUNT + 1) + node->state + 1;
    struct answer *answer = &recent->answers[key % (sizeof recent->answers / sizeof *answer)];
    if (answer->key != key)
        *answer = (struct answer){key, own_match(recent->population, node)};
    return answer->entry;
}

static bool keep_unless_reachable(void *context, const struct scan_node *node)
{
    struct recent_matches *recent = context;
    struct population *population = recent->population;
    const struct trace *trace = population->run->processes.at[population->process].trace;
    if (node->state != STATE_REACHABLE || trace->sites.at[node->site].class != CLASS_HEAP)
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
    struct recent_matches recent = {.population = population};
    struct trace *trace = population->run->processes.at[population->process].trace;
    if (trace_read_scan_part(trace, population->standing.scan, &population->graph, keep_unless_reachable, &recent))
        return true;
    population->left_out.count = 0;
    return false;
}

/* Hides what the entries match themselves, and lists it. Returns whether any node could lie under another. */
static bool hide_matches(struct population *population, node_list *hidden)
{
    struct recent_matches recent = {.population = population};
    unsigned states = 0;
    for (uint32_t i = 0; i < population->graph.nodes.count; i++) {
        const struct scan_node *node = &population->graph.nodes.at[i];
        uint32_t entry = recent_match(&recent, node);
        states |= 1U << node->state;
        if (entry)
            population->hidden[i] = entry;
        /* A scan knows only one of the holders of a block that a reachable one points into. */
        if (entry && node->state != STATE_REACHABLE)
            array_push(hidden, i);
    }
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
    const struct suppression *suppression =
        entry == HIDDEN_BY_PROGRAM ? NULL : &run->suppressions->entries.at[entry - 1];
    /* The runtime's blocks, such as thread-local storage, hold the program's. */
    if (suppression && suppression->built_in)
        return false;
    /* LeakSanitizer hides a whole lost ring for any member. Valgrind goes by the ring's definite head alone. */
    return state != STATE_DEFINITE || !suppression ||
           suppression->patterns[suppression->pattern_count - 1].kind == PATTERN_ANYWHERE;
}

static void hide_what_they_reach(struct population *population, node_list *pending)
{
    struct pointers pointers = index_pointers(&population->graph);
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
    node_list hidden = {0};
    population->hidden = memory_zeroed(population->graph.nodes.count + 1, sizeof *population->hidden);
    if (hide_matches(population, &hidden)) {
        if (hidden.count)
            hide_what_they_reach(population, &hidden);
        weigh_burdens(population);
    }
    array_free(&hidden);
}
