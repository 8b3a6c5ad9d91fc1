/* Single objects: those of a group, and for one of them its life, what keeps it alive and what it keeps alive. The
 * calls that take `progress` return false when cancelled. */
#pragma once

#include "viewer/model/query.h"

struct item {
    struct object_key key;
    uint64_t size;
    uint64_t born;    /* in the run's time */
    uint64_t address; /* 0 unless a scan stored it */
    site_id site;     /* with run_type_of and the like, use key.process */
    thread_id thread; /* of key.maker */
    enum object_state state;
    const char *label;  /* or NULL */
    const char *via;    /* the member or root that points at it, or NULL */
    struct tally holds; /* everything whose retention path leads through it */
};

typedef ARRAY(struct item) item_list;

/* Replaces the contents of `items` with the objects behind `group`, which came from this query, oldest first. Without
 * a group, it lists all that the query shows. */
bool run_list_objects(struct run *run, const struct query *query, const struct group *group, item_list *items,
                      const struct progress *progress);

struct object_detail {
    bool live; /* at the moment; if not, `item` has only what the birth tells */
    struct item item;
    struct event birth, death; /* as from trace_life_of in key.maker: position 0 when absent, times the trace's */
    struct retention retained_by;
    item_list holders;          /* from its direct holder up to the block that a root holds, or to its definite head */
    item_list held;             /* the objects that it holds directly, heaviest first */
    ARRAY(struct check) checks; /* about this object, in the trace of key.process */
    struct arena arena;
};

/* `detail` must be zeroed or hold an earlier answer. */
bool run_inspect(struct run *run, const struct moment *at, struct object_key key, struct object_detail *detail,
                 const struct progress *progress);
void object_detail_free(struct object_detail *detail);

/* What the objects of a group drag along or hold, as groups by stack: a lost structure under its definite head. */
bool run_query_held(struct run *run, const struct query *query, const struct group *group, struct result *result,
                    const struct progress *progress);
