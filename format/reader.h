/* Reads a trace, trusting nothing in it. Opening loads the tables and none of the events or scan nodes. Every id
 * that the reader hands out is 0 or within its table, every enum is in range, and holders form no cycle. A trace
 * holds no descriptor between calls, so thousands can be open. One thread at a time may use a trace. */
#pragma once

#include "format/base/array.h"
#include "format/base/error.h"
#include "format/records.h"

enum trace_condition {
    TRACE_COMPLETE,
    TRACE_GROWING, /* its recorder is still running */
    TRACE_CUT,
    TRACE_DAMAGED, /* may be found out later than trace_open, by whichever call reads the damaged chunk */
};

struct trace_frame {
    struct frame frame;
    const struct symbol *symbols;
    uint32_t symbol_count; /* 0 while unnamed */
};

struct trace_process {
    struct process process;
    struct totals totals;         /* of the events that are in the file */
    ARRAY(struct thread) threads; /* indexed by id */
    ARRAY(struct sample) samples; /* in time order; a few thousand at most, however long the process ran */
};

/* Read-only for callers. Tables that are indexed by id begin with a zeroed row 0; string 0 is NULL. */
struct trace {
    const char *path;
    enum trace_condition condition;
    struct trace_info info;
    uint64_t duration;
    ARRAY(const char *) strings; /* raw bytes: not yet safe for a terminal */
    ARRAY(struct module) modules;
    ARRAY(struct trace_frame) frames;
    ARRAY(struct stack) stacks;
    ARRAY(struct site) sites;
    ARRAY(struct site_type) site_types; /* as many as sites */
    ARRAY(struct trace_process) processes;
    /* Plain lists, without a row 0. Only scans that are whole in the file are listed. */
    ARRAY(struct source) sources;
    ARRAY(struct mark) marks;
    ARRAY(struct note) notes;
    ARRAY(struct check) checks;
    ARRAY(struct scan) scans;
    struct trace_file *file;
};

typedef ARRAY(struct object) object_list;

struct scan_graph {
    ARRAY(struct scan_node) nodes;
    ARRAY(struct scan_edge) edges;
    bool severed; /* some node lost its holder to a filter */
};

struct event {
    uint64_t position; /* just after the event */
    uint64_t time;
    thread_id thread;
    bool death;
    stack_id death_stack;
    struct object object; /* whole, also for a death */
};

/* Long calls report through this now and then, and stop when it returns false. */
struct progress {
    bool (*report)(void *context, uint64_t done, uint64_t total);
    void *context;
};

struct trace *trace_open(const char *path, struct error *error);
/* Loads what a growing trace has gained, and returns whether there was anything. Tables may move; strings do not. */
bool trace_refresh(struct trace *trace);
/* Opening verifies only the beginning of a large trace. This reads the rest, and corrects `condition`. */
void trace_verify(struct trace *trace);
void trace_close(struct trace *trace);
/* Frees the rows of `stacks` and `frames`, the largest tables, of a trace that is not growing; their counts stay. The
 * first call also trims other tables, which may move. */
void trace_drop_stacks(struct trace *trace);
/* Reads them again. If the file has changed meanwhile, they are all empty and the trace is damaged. */
void trace_restore_stacks(struct trace *trace);

/* The calls below return false when cancelled, or when they met damage, which they note in `condition`. `progress`
 * may be NULL. */

/* Replaces the contents of `graph` with those of trace->scans.at[index]. Release with scan_graph_free. */
bool trace_read_scan(struct trace *trace, size_t index, struct scan_graph *graph);
/* The same for the nodes that `keep` returns true for, which alone take memory. They are numbered anew. */
typedef bool scan_filter(void *context, const struct scan_node *node);
bool trace_read_scan_part(struct trace *trace, size_t index, struct scan_graph *graph, scan_filter *keep,
                          void *context);
void scan_graph_free(struct scan_graph *graph);

/* Replaces the contents of `live` with the objects live at `position`, by ascending id. The cost follows the number
 * of live objects, not the position. */
bool trace_live_at(struct trace *trace, process_id process, uint64_t position, object_list *live,
                   const struct progress *progress);

/* Calls `visit` with batches of the events after position `from`, up to and including position `to`. It stops early,
 * and still succeeds, when `visit` returns false. */
typedef bool event_visitor(void *context, const struct event *events, size_t count);
bool trace_replay(struct trace *trace, process_id process, uint64_t from, uint64_t to, event_visitor *visit,
                  void *context, const struct progress *progress);

/* The position after the last event at or before `time`, and the time of the event that leads to `position`. */
uint64_t trace_position_at(struct trace *trace, process_id process, uint64_t time);
uint64_t trace_time_at(struct trace *trace, process_id process, uint64_t position);
/* How many objects had been born by `position`: later ones have higher ids. */
object_id trace_births_at(struct trace *trace, process_id process, uint64_t position);

/* Finds the birth and the death of one object. An event that is not in the trace gets position 0. */
bool trace_life_of(struct trace *trace, process_id process, object_id object, struct event *birth, struct event *death,
                   const struct progress *progress);
