/* Reads the nodes and edges of a scan. */
#include "format/base/memory.h"
#include "format/read/file.h"

/* 64 nodes of the file: which of them are kept, and how many before them. */
struct kept_nodes {
    uint64_t bits;
    uint32_t before;
};

struct scan_reading {
    struct trace_reading reading;
    const struct scan *scan;
    struct scan_graph *graph;
    scan_filter *keep;
    void *context;
    size_t nodes_read;
};

static bool read_nodes(struct scan_reading *in, const struct table *table)
{
    struct scan_graph *graph = in->graph;
    size_t first = graph->nodes.count, end = first + table->rows;
    if (table->rows > in->scan->node_count - in->nodes_read ||
        !schema_append(&in->reading.unpacker, table, &in->reading.limits, &graph->nodes))
        return false;
    for (size_t node = first; node < end; node++)
        if (graph->nodes.at[node].holder-- > in->scan->node_count)
            return false;
    size_t number = in->nodes_read;
    in->nodes_read += table->rows;
    if (!in->keep)
        return true;
    array_resize(&graph->kept, in->nodes_read / 64 + 1);
    graph->nodes.count = first;
    for (size_t node = first; node < end; node++, number++) {
        if (number % 64 == 0)
            graph->kept.at[number / 64].before = graph->nodes.count;
        if (in->keep(in->context, &graph->nodes.at[node])) {
            graph->kept.at[number / 64].bits |= 1ULL << number % 64;
            graph->nodes.at[graph->nodes.count++] = graph->nodes.at[node];
        }
    }
    return true;
}

static bool read_edges(struct scan_reading *in, const struct table *table)
{
    return table->rows <= in->scan->edge_count - in->graph->edges.count &&
           schema_append(&in->reading.unpacker, table, &in->reading.limits, &in->graph->edges);
}

/* Reads the tables of one kind, nodes or edges, that a piece has. */
static bool read_piece(struct scan_reading *in, chunk_id chunk, enum table_kind kind)
{
    struct unpacker *unpacker = &in->reading.unpacker;
    bool sound = reading_fetch(&in->reading, chunk);
    unpack_begin(unpacker, CHUNK_DATA, &in->reading.payload);
    for (struct table table; sound && unpack_table(unpacker, &table);)
        if (table.kind == kind)
            sound = kind == TABLE_NODES ? read_nodes(in, &table) : read_edges(in, &table);
    return sound && !unpacker->malformed;
}

static uint32_t new_number(const struct scan_graph *graph, uint32_t node)
{
    const struct kept_nodes *kept = &graph->kept.at[node / 64];
    uint64_t bit = 1ULL << node % 64;
    return kept->bits & bit ? kept->before + __builtin_popcountll(kept->bits & (bit - 1)) : NO_HOLDER;
}

static void renumber_holders(struct scan_graph *graph)
{
    array_each(node, &graph->nodes)
        if (node->holder != NO_HOLDER) {
            node->holder = new_number(graph, node->holder);
            graph->severed |= node->holder == NO_HOLDER;
        }
}

static void renumber_edges(struct scan_graph *graph)
{
    size_t count = 0;
    array_each(edge, &graph->edges) {
        struct scan_edge renumbered = {new_number(graph, edge->from), new_number(graph, edge->to)};
        if (renumbered.from != NO_HOLDER && renumbered.to != NO_HOLDER)
            graph->edges.at[count++] = renumbered;
    }
    graph->edges.count = count;
}

/* Climbs from each node until it meets a root, or a node from which an earlier climb went on to one. */
static bool has_holder_cycle(const struct scan_graph *graph)
{
    const struct scan_node *nodes = graph->nodes.at;
    uint32_t *climbs = memory_zeroed(graph->nodes.count, sizeof *climbs);
    bool cycle = false;
    for (uint32_t start = 0; start < graph->nodes.count && !cycle; start++) {
        uint32_t node = start;
        for (; node != NO_HOLDER && !climbs[node]; node = nodes[node].holder)
            climbs[node] = start + 1;
        cycle = node != NO_HOLDER && climbs[node] == start + 1;
    }
    free(climbs);
    return cycle;
}

bool trace_read_nodes(struct trace *trace, size_t index, struct scan_graph *graph, scan_filter *keep, void *context)
{
    const struct scan *scan = &trace->scans.at[index];
    const struct pieces *pieces = &trace->file->scans.at[index];
    struct scan_reading in = {
        .reading = reading_begin(trace, NULL), .scan = scan, .graph = graph, .keep = keep, .context = context};
    graph->nodes.count = graph->edges.count = graph->kept.count = 0;
    graph->severed = false;
    if (!keep)
        array_reserve(&graph->nodes, scan->node_count);
    bool sound = true;
    /* Edges follow the nodes, so a piece of only edges ends the reading once the nodes are all there. */
    bool more = true;
    for (size_t piece = 0; sound && more && piece < pieces->count; piece++) {
        size_t before = in.nodes_read;
        sound = read_piece(&in, pieces->at[piece], TABLE_NODES);
        more = in.nodes_read > before || in.nodes_read < scan->node_count;
    }
    sound &= in.nodes_read == scan->node_count;
    if (sound && graph->nodes.count < scan->node_count)
        renumber_holders(graph);
    if (!sound || has_holder_cycle(graph)) {
        graph->nodes.count = 0;
        sound = reading_fail(&in.reading);
    }
    reading_end(&in.reading);
    return sound;
}

bool trace_read_edges(struct trace *trace, size_t index, struct scan_graph *graph)
{
    const struct scan *scan = &trace->scans.at[index];
    const struct pieces *pieces = &trace->file->scans.at[index];
    struct scan_reading in = {.reading = reading_begin(trace, NULL), .scan = scan, .graph = graph};
    graph->edges.count = 0;
    bool sound = true;
    for (size_t piece = 0; sound && piece < pieces->count; piece++)
        sound = read_piece(&in, pieces->at[piece], TABLE_EDGES);
    array_each(edge, &graph->edges)
        sound &= edge->from < scan->node_count && edge->to < scan->node_count;
    if (!sound || graph->edges.count != scan->edge_count) {
        graph->edges.count = 0;
        sound = reading_fail(&in.reading);
    }
    if (graph->nodes.count < scan->node_count)
        renumber_edges(graph);
    reading_end(&in.reading);
    return sound;
}

void scan_graph_free(struct scan_graph *graph)
{
    array_free(&graph->nodes);
    array_free(&graph->edges);
    array_free(&graph->kept);
}
