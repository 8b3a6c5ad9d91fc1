/* Prints everything that the reader says about a trace, one row a line, and aborts if it breaks a promise. */
#pragma once

#include <inttypes.h>
#include <stdio.h>

#include "format/base/map.h"
#include "format/reader.h"

#define PROMISE(condition) ((condition) ? (void)0 : (fprintf(stderr, "broken promise: %s\n", #condition), abort()))
#define DUMP(name, ...) dump_row(name, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))
#define WITHIN(id, table) (PROMISE((id) < (table).count), (id))
#define TEXT(id) WITHIN(id, trace->strings)
#define BELOW(value, limit) (PROMISE((unsigned)(value) < (unsigned)(limit)), (value))

static FILE *dump_output; /* NULL only checks */

static void dump_row(const char *name, const uint64_t *numbers, size_t count)
{
    if (!dump_output)
        return;
    fputs(name, dump_output);
    for (size_t index = 0; index < count; index++)
        fprintf(dump_output, " %" PRIu64, numbers[index]);
    fputc('\n', dump_output);
}

static void dump_code(struct trace *trace)
{
    for (size_t id = 1; id < trace->strings.count; id++)
        DUMP("string", map_hash_text(trace->strings.at[id]));
    DUMP("info", trace->info.began, TEXT(trace->info.host), TEXT(trace->info.recorder_version),
         trace->info.free_stacks);
    array_each(module, &trace->modules)
        DUMP("module", TEXT(module->path), TEXT(module->build_id));
    array_each(frame, &trace->frames) {
        DUMP("frame", WITHIN(frame->frame.module, trace->modules), BELOW(frame->frame.kind, FRAME_CUT + 1),
             frame->frame.offset);
        for (uint32_t index = 0; index < frame->symbol_count; index++) {
            const struct symbol *symbol = &frame->symbols[index];
            DUMP("symbol", TEXT(symbol->function), TEXT(symbol->linkage), TEXT(symbol->aliases), TEXT(symbol->file),
                 symbol->line, symbol->column, symbol->function_line);
        }
    }
    array_each(source, &trace->sources)
        DUMP("source", TEXT(source->file), source->hash);
    for (size_t id = 1; id < trace->stacks.count; id++)
        DUMP("stack", BELOW(trace_stack(trace, id).caller, id), WITHIN(trace_stack(trace, id).frame, trace->frames));
    for (site_id id = 0; id < trace->sites.count; id++) {
        struct site site = trace_site(trace, id);
        struct site_type type = trace_site_type(trace, id);
        DUMP("site", WITHIN(site.stack, trace->stacks), BELOW(site.class, CLASS_COUNT), TEXT(type.name), type.wrappers,
             type.guessed);
    }
}

struct dumped_process {
    struct trace *trace;
    process_id id;
};

static void dump_object(const struct dumped_process *in, const struct object *object)
{
    struct trace *trace = in->trace;
    PROMISE(object->id);
    DUMP("object", object->id, object->size, object->born, WITHIN(object->site, trace->sites),
         WITHIN(object->thread, trace->processes.at[in->id].threads), TEXT(object->label));
}

static bool dump_events(void *context, const struct event *events, size_t count)
{
    const struct dumped_process *in = context;
    for (const struct event *event = events; event < events + count; event++) {
        DUMP("event", event->position, event->time, WITHIN(event->thread, in->trace->processes.at[in->id].threads),
             event->death, WITHIN(event->death_stack, in->trace->stacks));
        dump_object(in, &event->object);
    }
    return true;
}

static void dump_history(struct trace *trace, process_id id)
{
    struct dumped_process in = {trace, id};
    uint64_t events = trace->processes.at[id].totals.events;
    object_list live = {0};
    trace_replay(trace, id, 0, events, dump_events, &in, NULL);
    for (uint64_t quarter = 1; quarter <= 4; quarter++) {
        trace_live_at(trace, id, events * quarter / 4, &live, NULL);
        DUMP("live", events * quarter / 4, live.count);
        array_each(object, &live)
            dump_object(&in, object);
    }
    array_free(&live);
}

static void dump_process(struct trace *trace, process_id id)
{
    struct trace_process *entry = &trace->processes.at[id];
    const struct process *process = &entry->process;
    DUMP("process", process->pid, BELOW(process->parent, id), BELOW(process->origin, ORIGIN_EXEC + 1),
         (uint32_t)process->rank, (uint32_t)process->ranks, TEXT(process->executable), TEXT(process->directory),
         process->argument_count, process->began, process->ended, process->finished, BELOW(process->end, END_EXEC + 1),
         (uint32_t)process->status, TEXT(process->no_verdict));
    for (uint32_t index = 0; index < process->argument_count; index++)
        DUMP("argument", TEXT(process->arguments[index]));
    array_each(thread, &entry->threads)
        DUMP("thread", WITHIN(thread->process, trace->processes), thread->id, thread->tid, TEXT(thread->name));
    array_each(sample, &entry->samples)
        DUMP("sample", sample->time, sample->position, sample->heap_bytes, sample->heap_blocks, sample->handles,
             sample->loans, sample->resident_bytes, sample->highest_bytes);
    const struct totals *totals = &entry->totals;
    DUMP("totals", totals->allocations, totals->frees, totals->allocated_bytes, totals->peak_bytes,
         totals->peak_position, totals->peak_time, totals->largest_size, WITHIN(totals->largest_site, trace->sites));
    dump_history(trace, id);
}

static void dump_scan(struct trace *trace, size_t index)
{
    const struct scan *scan = &trace->scans.at[index];
    struct scan_graph graph = {0};
    DUMP("scan", WITHIN(scan->process, trace->processes), scan->position, scan->time, scan->pause, scan->final,
         scan->node_count, scan->edge_count);
    if (trace_read_nodes(trace, index, &graph, NULL, NULL))
        trace_read_edges(trace, index, &graph);
    array_each(node, &graph.nodes)
        DUMP("node", node->object, node->size, node->address, WITHIN(node->origin, trace->processes),
             WITHIN(node->site, trace->sites), TEXT(node->label), BELOW(node->state, STATE_COUNT),
             BELOW(node->holder + 1, graph.nodes.count + 1), node->offset, TEXT(node->via));
    array_each(edge, &graph.edges)
        DUMP("edge", WITHIN(edge->from, graph.nodes), WITHIN(edge->to, graph.nodes));
    scan_graph_free(&graph);
}

static void dump_check(struct trace *trace, const struct check *check)
{
    DUMP("check", check->number, WITHIN(check->process, trace->processes), BELOW(check->kind, CHECK_COUNT),
         BELOW(check->severity, SEVERITY_WARNING + 1), check->count, check->position, check->time,
         WITHIN(check->thread, trace->processes.at[check->process].threads), TEXT(check->call), TEXT(check->message),
         WITHIN(check->stack, trace->stacks), check->object, WITHIN(check->object_site, trace->sites),
         check->object_size, BELOW(check->related_count, CHECK_MAX_RELATED + 1));
    for (uint32_t index = 0; index < check->related_count; index++)
        DUMP("related", TEXT(check->related[index].role), WITHIN(check->related[index].stack, trace->stacks));
}

static void dump_trace(struct trace *trace, FILE *output)
{
    dump_output = output;
    dump_code(trace);
    for (process_id id = 1; id < trace->processes.count; id++)
        dump_process(trace, id);
    array_each(note, &trace->notes)
        DUMP("note", WITHIN(note->process, trace->processes), TEXT(note->text));
    array_each(mark, &trace->marks)
        DUMP("mark", WITHIN(mark->process, trace->processes), mark->position, mark->time, TEXT(mark->name));
    array_each(check, &trace->checks)
        dump_check(trace, check);
    for (size_t index = 0; index < trace->scans.count; index++)
        dump_scan(trace, index);
    DUMP("complete", trace->condition == TRACE_COMPLETE);
}
