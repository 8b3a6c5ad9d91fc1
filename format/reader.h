/* Reads a trace, trusting nothing in it. Opening loads the small tables; stacks, sites, events and scans are read on
 * demand. Every id that the reader hands out is 0 or within its table, every enum is in range, and holders form no
 * cycle. A trace holds no descriptor between calls, so thousands can be open. One thread at a time may use a trace. */
#pragma once

#include "format/base/arena.h"
#include "format/base/array.h"
#include "format/base/error.h"
#include "format/base/map.h"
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

enum { DEFERRED_BLOCK = 256 };

/* A table whose rows are read when they are first asked for. Only `count` is for callers. */
struct deferred_rows {
    size_t count, capacity;
    void *at;
    ARRAY(bool) ready; /* for each DEFERRED_BLOCK rows */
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
    struct deferred_rows stacks, sites; /* see trace_stack and trace_site */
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
    bool severed;                  /* some node lost its holder to a filter */
    ARRAY(struct kept_nodes) kept; /* private: which nodes of the file passed the filter */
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
/* The same without verifying any data chunk before it is used. */
struct trace *trace_open_unverified(const char *path, struct error *error);
/* Loads what a growing trace has gained, and returns whether there was anything. Tables may move; strings do not. */
bool trace_refresh(struct trace *trace);
/* Opening verifies only the beginning of a large trace. This reads the rest, and corrects `condition`. */
void trace_verify(struct trace *trace);
void trace_close(struct trace *trace);

/* Strings that many traces have in common. Empty when zeroed; it must outlive them. */
struct string_pool {
    struct map by_hash;
    struct arena arena;
};

/* Moves the trace's strings to the pool, which keeps one copy of each. Earlier pointers to them become invalid. */
void trace_share_strings(struct trace *trace, struct string_pool *pool);
/* Frees the largest tables of a trace that is not growing; their counts stay. Stacks, sites and types come back when
 * they are asked for, but `frames` must not be read until trace_unshelve. */
void trace_shelve(struct trace *trace);
/* If the file has changed meanwhile, the frames are all empty and the trace is damaged. */
void trace_unshelve(struct trace *trace);

void trace_decode_rows(const struct trace *trace, const struct deferred_rows *rows, uint32_t id);

static inline const void *trace_rows(const struct trace *trace, const struct deferred_rows *rows, uint32_t id)
{
    size_t block = id / DEFERRED_BLOCK;
    if (__builtin_expect(block >= rows->ready.count || !rows->ready.at[block], 0))
        trace_decode_rows(trace, rows, id);
    return rows->at;
}

/* These three may read the file. A row that cannot be read is zeroed, and the trace is then damaged. */
static inline struct stack trace_stack(const struct trace *trace, stack_id stack)
{
    return ((const struct stack *)trace_rows(trace, &trace->stacks, stack))[stack];
}

static inline struct site trace_site(const struct trace *trace, site_id site)
{
    return ((const struct site *)trace_rows(trace, &trace->sites, site))[site];
}

struct site_type trace_site_type(const struct trace *trace, site_id site);

/* The calls below return false when cancelled, or when they met damage, which they note in `condition`. `progress`
 * may be NULL. */

typedef bool scan_filter(void *context, const struct scan_node *node);
/* Replaces the contents of `graph` with the nodes of trace->scans.at[index]. With `keep`, only those that it returns
 * true for take memory, and they are numbered anew. Release with scan_graph_free. */
bool trace_read_nodes(struct trace *trace, size_t index, struct scan_graph *graph, scan_filter *keep, void *context);
/* Fills in the edges between the nodes that were read from the same scan. */
bool trace_read_edges(struct trace *trace, size_t index, struct scan_graph *graph);
void scan_graph_free(struct scan_graph *graph);

/* Replaces the contents of `live` with the objects live at `position`, by ascending id. The cost follows the number
 * of live objects, not the position. */
bool trace_live_at(struct trace *trace, process_id process, uint64_t position, object_list *live,
                   const struct progress *progress);

/* The same in batches, which spares the list. After a failure, the batches so far mean nothing. */
typedef void object_visitor(void *context, const struct object *objects, size_t count);
bool trace_visit_live(struct trace *trace, process_id process, uint64_t position, object_visitor *visit, void *context,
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
