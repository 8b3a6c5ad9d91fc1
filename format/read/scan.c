/* Reads the nodes and edges of a scan. */
#include "format/base/memory.h"
#include "format/read/file.h"

/* 64 nodes of the file: which of them are kept, and how many before them. */
struct kept {
    uint64_t bits;
    uint32_t before;
};

struct scan_reading {
    struct reading reading;
    const struct scan *scan;
    struct scan_graph *graph;
    scan_filter *keep;
    void *context;
    size_t nodes_read;
    ARRAY(struct kept) kept;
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
    array_resize(&in->kept, in->nodes_read / 64 + 1);
    graph->nodes.count = first;
    for (size_t node = first; node < end; node++, number++) {
        if (number % 64 == 0)
            in->kept.at[number / 64].before = graph->nodes.count;
        if (in->keep(in->context, &graph->nodes.at[node])) {
            in->kept.at[number / 64].bits |= 1ULL << number % 64;
            graph->nodes.at[graph->nodes.count++] = graph->nodes.at[node];
        }
    }
    return true;
}

static bool read_piece(struct scan_reading *in, chunk_id chunk)
{
    struct unpacker *unpacker = &in->reading.unpacker;
    bool sound = reading_fetch(&in->reading, chunk);
    unpack_begin(unpacker, CHUNK_DATA, &in->reading.payload);
    for (struct table table; sound && unpack_table(unpacker, &table);) {
        if (table.kind == TABLE_NODES)
            sound = read_nodes(in, &table);
        else if (table.kind == TABLE_EDGES)
            sound = table.rows <= in->scan->edge_count - in->graph->edges.count &&
                    schema_append(unpacker, &table, &in->reading.limits, &in->graph->edges);
    }
    return sound && !unpacker->malformed;
}

static uint32_t new_number(const struct scan_reading *in, uint32_t node)
{
    const struct kept *kept = &in->kept.at[node / 64];
    uint64_t bit = 1ULL << node % 64;
    return kept->bits & bit ? kept->before + __builtin_popcountll(kept->bits & (bit - 1)) : NO_HOLDER;
}

static void renumber(const struct scan_reading *in)
{
    struct scan_graph *graph = in->graph;
    array_each(node, &graph->nodes)
        if (node->holder != NO_HOLDER) {
            node->holder = new_number(in, node->holder);
            graph->severed |= node->holder == NO_HOLDER;
        }
    size_t count = 0;
    array_each(edge, &graph->edges) {
        struct scan_edge renumbered = {new_number(in, edge->from), new_number(in, edge->to)};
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

bool trace_read_scan_part(struct trace *trace, size_t index, struct scan_graph *graph, scan_filter *keep, void *context)
{
    const struct scan *scan = &trace->scans.at[index];
    const struct pieces *pieces = &trace->file->scans.at[index];
    struct scan_reading in = {reading_begin(trace, NULL), scan, graph, keep, .context = context};
    graph->nodes.count = graph->edges.count = 0;
    graph->severed = false;
    if (!keep)
        array_reserve(&graph->nodes, scan->node_count);
    bool sound = true;
    for (size_t piece = 0; sound && piece < pieces->count; piece++)
        sound = read_piece(&in, pieces->at[piece]);
    array_each(edge, &graph->edges)
        sound &= edge->from < scan->node_count && edge->to < scan->node_count;
    sound &= in.nodes_read == scan->node_count && graph->edges.count == scan->edge_count;
    if (sound && graph->nodes.count < scan->node_count)
        renumber(&in);
    if (!sound || has_holder_cycle(graph)) {
        graph->nodes.count = graph->edges.count = 0;
        sound = reading_fail(&in.reading);
    }
    array_free(&in.kept);
    reading_end(&in.reading);
    return sound;
}

bool trace_read_scan(struct trace *trace, size_t index, struct scan_graph *graph)
{
    return trace_read_scan_part(trace, index, graph, NULL, NULL);
}

void scan_graph_free(struct scan_graph *graph)
{
    array_free(&graph->nodes);
    array_free(&graph->edges);
}
