/* The calls of writer.h that add rows to the catalog. */
#include <string.h>

#include "format/write/output.h"

enum { MAX_STRING_BYTES = 1 << 20, SCAN_PIECE_ROWS = 1 << 14 };

/* Returns the id of the row, for the tables that have ids. */
static uint32_t add_row(struct writer *writer, enum table_kind kind, const void *row)
{
    rows_begin(writer);
    rows_add(writer, kind, row, 1);
    uint32_t id = ++writer->last_id[kind];
    rows_end(writer);
    return id;
}

string_id writer_string(struct writer *writer, const char *text)
{
    if (!text || !*text)
        return 0;
    size_t length = strnlen(text, MAX_STRING_BYTES);
    uint64_t hash = map_hash_bytes(text, length);
    rows_begin(writer);
    uint64_t *known = map_put(&writer->strings, hash);
    if (!*known) {
        *known = ++writer->last_id[TABLE_TEXT];
        rows_add(writer, TABLE_TEXT, text, length);
        rows_add(writer, TABLE_TEXT, "", 1);
    }
    string_id id = (string_id)*known;
    rows_end(writer);
    return id;
}

void writer_info(struct writer *writer, const struct trace_info *info)
{
    add_row(writer, TABLE_INFO, info);
}

module_id writer_module(struct writer *writer, const struct module *module)
{
    return add_row(writer, TABLE_MODULES, module);
}

frame_id writer_frame(struct writer *writer, const struct frame *frame)
{
    return add_row(writer, TABLE_FRAMES, frame);
}

void writer_symbols(struct writer *writer, frame_id frame, const struct symbol *symbols, size_t count)
{
    rows_begin(writer);
    rows_add(writer, TABLE_SYMBOLS, symbols, count);
    rows_add(writer, TABLE_NAMES, &(struct name_row){frame, count}, 1);
    rows_end(writer);
}

void writer_source(struct writer *writer, const struct source *source)
{
    add_row(writer, TABLE_SOURCES, source);
}

stack_id writer_stacks(struct writer *writer, stack_id caller, const frame_id *frames, size_t count)
{
    if (!count)
        return caller;
    rows_begin(writer);
    struct stack_row *rows = rows_extend(writer, TABLE_STACKS, count);
    stack_id first = writer->last_id[TABLE_STACKS] + 1, last = writer->last_id[TABLE_STACKS] += count;
    for (size_t index = 0; index < count; index++)
        rows[index] = (struct stack_row){index ? 1 : first - caller, frames[index]};
    rows_end(writer);
    return last;
}

site_id writer_site(struct writer *writer, const struct site *site)
{
    return add_row(writer, TABLE_SITES, site);
}

process_id writer_process(struct writer *writer, process_id id, const struct process *process)
{
    rows_begin(writer);
    id = id ? id : ++writer->last_id[TABLE_PROCESSES];
    rows_add(writer, TABLE_ARGUMENTS, process->arguments, process->argument_count);
    rows_add(writer, TABLE_PROCESSES, &(struct process_row){id, *process}, 1);
    rows_end(writer);
    return id;
}

void rows_reach_thread(struct writer *writer, process_id process, thread_id thread)
{
    for (uint64_t *highest = map_put(&writer->threads, process); *highest < thread;)
        rows_add(writer, TABLE_THREADS, &(struct thread){.process = process, .id = ++*highest}, 1);
}

void writer_thread(struct writer *writer, const struct thread *thread)
{
    rows_begin(writer);
    rows_reach_thread(writer, thread->process, thread->id ? thread->id - 1 : 0);
    uint64_t *highest = map_put(&writer->threads, thread->process);
    *highest = thread->id > *highest ? thread->id : *highest;
    rows_add(writer, TABLE_THREADS, thread, 1);
    rows_end(writer);
}

void writer_note(struct writer *writer, const struct note *note)
{
    add_row(writer, TABLE_NOTES, note);
}

void writer_mark(struct writer *writer, const struct mark *mark)
{
    add_row(writer, TABLE_MARKS, mark);
}

void writer_check(struct writer *writer, const struct check *check)
{
    rows_begin(writer);
    rows_reach_thread(writer, check->process, check->thread);
    rows_add(writer, TABLE_CHECKS, check, 1);
    rows_end(writer);
}

static size_t piece_rows(uint64_t left)
{
    return left < SCAN_PIECE_ROWS ? left : SCAN_PIECE_ROWS;
}

static chunk_id write_piece(struct writer *writer, struct packer *packer, enum table_kind kind, const void *rows,
                            size_t count)
{
    packer_clear(packer);
    schema_pack(packer, kind, rows, count);
    return output_data(writer, packer);
}

void writer_scan(struct writer *writer, const struct scan *scan, scan_node_source *source, void *context,
                 const struct scan_edge *edges)
{
    struct packer packer = {0};
    ARRAY(chunk_id) pieces = {0};
    ARRAY(struct scan_node) nodes = {0};
    for (uint32_t first = 0; first < scan->node_count; first += nodes.count) {
        nodes.count = 0;
        array_resize(&nodes, piece_rows(scan->node_count - first));
        source(context, first, nodes.count, nodes.at);
        array_each(node, &nodes)
            node->holder++; /* NO_HOLDER is stored as 0 */
        array_push(&pieces, write_piece(writer, &packer, TABLE_NODES, nodes.at, nodes.count));
    }
    for (uint64_t first = 0; first < scan->edge_count; first += SCAN_PIECE_ROWS)
        array_push(&pieces,
                   write_piece(writer, &packer, TABLE_EDGES, edges + first, piece_rows(scan->edge_count - first)));
    rows_begin(writer);
    rows_add(writer, TABLE_SCAN_PIECES, pieces.at, pieces.count);
    rows_add(writer, TABLE_SCANS, &(struct scan_row){*scan, pieces.count}, 1);
    rows_end(writer);
    array_free(&nodes);
    array_free(&pieces);
    packer_free(&packer);
}
