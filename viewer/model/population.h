/* The objects of one process at one moment, with what suppressions and holders make of them. Private to the model. */
#pragma once

#include "format/base/map.h"
#include "viewer/model/query.h"
#include "viewer/model/roll.h"
#include "viewer/model/watch.h"

/* In `hidden`: the program asked to ignore it. */
#define HIDDEN_BY_PROGRAM UINT32_MAX

/* What hangs under a definite block or a handle. */
struct burden {
    struct tally dragged; /* indirect blocks that are not hidden */
    uint64_t held_bytes;
};

struct birth {
    uint64_t time; /* in the trace's time */
    thread_id thread;
    uint32_t order; /* among the live objects, from 1; 0 for an inherited block */
};

typedef ARRAY(struct birth) birth_list;

struct population {
    struct run *run;
    uint32_t process;
    struct standing standing;
    bool scanned;                 /* the graph is that of a scan */
    bool lean;                    /* reachable heap blocks are left out of the graph, and only summed in `left_out` */
    ARRAY(struct tally) left_out; /* by the number of the entry that hides them, or 0 */
    struct scan_graph graph;      /* without a scan, the live objects by ascending id, and no holders */
    uint32_t *hidden;             /* by node: the number of the entry that hides it, or 0 */
    struct map burden_index;      /* by node, counted from 1 */
    ARRAY(struct burden) burdens;
    birth_list births; /* by node; see population_load_births */
    bool has_births;
    bool shed;               /* see population_shed */
    size_t room;             /* the objects that the cache counts for it */
    roll_list roll;          /* of a scan, made on first use */
    struct population *last; /* with hindsight, that of the final scan */
    bool some_end_held;      /* with hindsight; those blocks stay without a verdict */
    uint32_t *tops;          /* see population_top */
};

/* What objects between scans take from the final one. */
enum hindsight { NO_HINDSIGHT, HINDSIGHT_STATES, HINDSIGHT_STATES_AND_PATHS };

/* NULL when cancelled. The population lasts until the next call to this or to population_load_births on another. */
struct population *population_get(struct run *run, uint32_t process, struct standing standing, enum hindsight hindsight,
                                  struct watch *watch);
/* The same for a scan, of which the reachable heap blocks are not needed one by one. They are usually most of it. */
struct population *population_get_lean(struct run *run, uint32_t process, struct standing standing,
                                       struct watch *watch);
/* Scans do not store when and by which thread an object was made. Returns false when cancelled. */
bool population_load_births(struct population *population, struct watch *watch);
/* Frees the nodes of the scan that the population is or looks ahead to, until they are asked for again. */
void population_shed(struct population *population);
/* The node at which following holders ends. */
uint32_t population_top(struct population *population, uint32_t node);
struct object_key population_key(const struct population *population, uint32_t node);

/* For a pass over the nodes. The processor does not look ahead across pages by itself. */
static inline __attribute__((always_inline)) void population_read_ahead(const struct scan_node *node)
{
    enum { AHEAD_BYTES = 4096 };
    __builtin_prefetch((const void *)((uintptr_t)node + AHEAD_BYTES));
}

/* After population_load_births; NULL for an inherited block. */
static inline const struct birth *population_birth(const struct population *population, uint32_t node)
{
    return population->births.at[node].order ? &population->births.at[node] : NULL;
}

static inline struct burden population_burden(const struct population *population, uint32_t node)
{
    enum object_state state = population->graph.nodes.at[node].state;
    uint64_t index = state == STATE_INDIRECT ? 0 : map_get(&population->burden_index, node);
    return index ? population->burdens.at[index - 1] : (struct burden){0};
}

/* Reads the graph of a lean population, and fills in `left_out`. */
bool population_read_lean(struct population *population);
/* Fills in `hidden` and the burdens of a population whose graph was just read. */
void population_judge(struct population *population);
/* The path to a node, with hindsight as the final scan has it; empty if nothing holds it. */
struct retention population_retention(struct population *population, uint32_t node, struct arena *arena);
