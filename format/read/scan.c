/* Reads the nodes and edges of a scan. */
#include "format/base/memory.h"
#include "format/read/file.h"

static bool read_piece(struct reading *reading, chunk_id chunk, const struct scan *scan, struct scan_graph *graph)
{
    struct unpacker *unpacker = &reading->unpacker;
    bool sound = reading_fetch(reading, chunk);
    unpack_begin(unpacker, CHUNK_DATA, &reading->payload);
    for (struct table table; sound && unpack_table(unpacker, &table);) {
        size_t first = graph->nodes.count;
        if (table.kind == TABLE_NODES)
            sound = table.rows <= scan->node_count - first &&
                    schema_append(unpacker, &table, &reading->limits, &graph->nodes);
        else if (table.kind == TABLE_EDGES)
            sound = table.rows <= scan->edge_count - graph->edges.count &&
                    schema_append(unpacker, &table, &reading->limits, &graph->edges);
        for (size_t node = first; node < graph->nodes.count; node++)
            sound &= graph->nodes.at[node].holder-- <= scan->node_count;
    }
    return sound && !unpacker->malformed;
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

bool trace_read_scan(struct trace *trace, size_t index, struct scan_graph *graph)
{
    const struct scan *scan = &trace->scans.at[index];
    const struct pieces *pieces = &trace->file->scans.at[index];
    struct reading reading = reading_begin(trace, NULL);
    graph->nodes.count = graph->edges.count = 0;
    array_reserve(&graph->nodes, scan->node_count);
    bool sound = true;
    for (size_t piece = 0; sound && piece < pieces->count; piece++)
        sound = read_piece(&reading, pieces->at[piece], scan, graph);
    array_each(edge, &graph->edges)
        sound &= edge->from < scan->node_count && edge->to < scan->node_count;
    if (!sound || graph->nodes.count != scan->node_count || graph->edges.count != scan->edge_count ||
        has_holder_cycle(graph)) {
        graph->nodes.count = graph->edges.count = 0;
        sound = reading_fail(&reading);
    }
    reading_end(&reading);
    return sound;
}

void scan_graph_free(struct scan_graph *graph)
{
    array_free(&graph->nodes);
    array_free(&graph->edges);
}
