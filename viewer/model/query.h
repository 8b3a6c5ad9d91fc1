/* The one question that the viewer, the reports and the diff all ask: which objects and checks are there at a moment,
 * grouped how. A result holds sums only; viewer/model/objects.h goes down to single objects. */
#pragma once

#include "viewer/model/calls.h"
#include "viewer/model/moment.h"

/* The words of --show and --fail-on. Heap blocks go by their state, and other objects by their class. */
enum category {
    CATEGORY_DEFINITE,
    CATEGORY_INDIRECT,
    CATEGORY_POSSIBLE,
    CATEGORY_REACHABLE,
    CATEGORY_LIVE, /* objects of any class without a verdict */
    CATEGORY_HANDLES,
    CATEGORY_FD,
    CATEGORY_MMAP,
    CATEGORY_THREAD,
    CATEGORY_ERRORS,
    CATEGORY_WARNINGS,
    CATEGORY_REPLACED, /* what an image held when exec replaced it; `live` includes it */
    CATEGORY_KEPT,     /* the mappings, descriptors and the like of a library such as MPI; `reachable` includes it */
    CATEGORY_LOANS,    /* part of no list below */
    CATEGORY_COUNT
};

#define SHOW(category) (1U << CATEGORY_##category)
#define SHOW_ALL (SHOW(LOANS) - 1)
#define SHOW_DEFAULT (SHOW_ALL & ~SHOW(REACHABLE) & ~SHOW(REPLACED) & ~SHOW(KEPT))
#define SHOW_LOST (SHOW_DEFAULT & ~SHOW(LIVE))
#define FAIL_ON_DEFAULT (SHOW(DEFINITE) | SHOW(INDIRECT) | SHOW(HANDLES) | SHOW(ERRORS))

const char *category_name(enum category category);
/* The category whose word selects this one. */
enum category category_word(enum category category);
enum category category_of(enum object_class class, enum object_state state);
enum category category_of_check(const struct check *check);
/* Reads a list of names with commas between, or `all`. A name outside `allowed` is an error. */
bool categories_parse(const char *text, unsigned allowed, unsigned *categories, struct error *error);

/* A zeroed field does not filter. Checks obey `scope`, `thread` and `text`. */
struct filter {
    struct scope scope;
    thread_id thread;            /* the thread that made it; meant for a scope of one process */
    unsigned classes;            /* bits by enum object_class */
    const char *text;            /* in the type, label or any function, file or module of the stack; ignores case */
    uint64_t min_size, max_size; /* inclusive */
    uint64_t min_age, max_age;   /* at the moment, in microseconds */
    bool ranged;                 /* only objects born after `born_after`, up to and including `born_until` */
    struct moment born_after, born_until;
    type_id type;   /* as given by run_type_of */
    chain_id chain; /* the whole stack */
};

enum grouping { BY_STACK, BY_TYPE };

struct query {
    struct moment at;
    unsigned show; /* SHOW bits */
    struct filter filter;
    enum grouping by;
    bool merge_states; /* one group for all states, rather than one for each */
    bool hindsight;    /* between scans, objects that last to the end get the state that they have there */
    bool paths;        /* fill in `retained_by` */
};

struct tally {
    uint64_t count, bytes;
};

static inline void tally_add(struct tally *sum, struct tally part)
{
    sum->count += part.count;
    sum->bytes += part.bytes;
}

/* Names one object. An inherited block is seen in `process` and was made by `maker`; otherwise the two are equal. */
struct object_key {
    uint32_t process, maker;
    object_id id;
};

struct rank_share {
    int32_t rank;
    struct tally tally;
};

typedef ARRAY(struct rank_share) rank_shares; /* by ascending rank; empty outside MPI jobs */

/* From a root to a block: "g_cache", ".buckets[]", "struct entry", ".value". The block itself is not a step. */
struct retention {
    const char **steps;
    uint32_t count;
};

enum { GROUP_LABELS = 8 };

struct group {
    enum object_class class;
    enum object_state state; /* the worst one, where states are merged */
    type_id type;            /* by type, from run_type_of; by stack, from run_named_type_of */
    chain_id chain;          /* by type, the stack that made the most bytes */
    call_id maker;           /* the first call of that stack above the allocator and its wrappers */
    uint32_t chains;         /* how many different stacks */
    uint32_t processes;      /* how many different processes */
    unsigned states;         /* bits by enum object_state */
    struct tally tally;      /* a handle's bytes include what it holds */
    struct tally lost;       /* the definite, indirect and leaked part */
    struct tally dragged;    /* the indirect blocks under its definite blocks */
    struct object_key first; /* the first made, in the first process that has any */
    site_id site;            /* of that object */
    const char **labels;     /* the first GROUP_LABELS different ones */
    uint32_t label_count;
    rank_shares ranks;
    struct retention retained_by; /* of one reachable, possible or indirect block, if the query asks for paths */
};

/* Equal checks, merged over processes. */
struct finding {
    struct check check; /* the earliest; its ids and time belong to the trace of `process` */
    uint32_t process;
    uint64_t time; /* of that check, in the run's time */
    uint64_t count;
    chain_id chain;
    rank_shares ranks;
};

struct hidden {
    const char *name;
    int32_t entry; /* an index into the suppressions' entries, or -1 for what the program asked to ignore */
    struct tally tally;
};

struct result {
    struct query query;
    ARRAY(struct group) groups;     /* worst first: by state, then by bytes with what they drag along */
    ARRAY(struct finding) findings; /* up to the moment: errors first, then by time */
    struct tally shown;             /* the sum of the groups */
    /* The rest obeys the moment and the scope, and neither `show` nor the other filters. */
    struct tally totals[CATEGORY_COUNT]; /* without what is suppressed */
    struct tally live_handles;           /* the part of CATEGORY_LIVE that is not on the heap */
    bool some_end_held;                  /* with hindsight: part of CATEGORY_LIVE is not freed, but held by handles */
    ARRAY(struct hidden) suppressed;     /* the entries that hid anything, most bytes first */
    struct arena arena;
};

/* Replaces the contents of `result`, which must be zeroed or hold an earlier result. Returns false when cancelled, and
 * leaves the earlier result alone then. Damage is no failure: the result has what survives, and run_condition tells.
 * `progress` may be NULL. Objects are cached, so asking again about the same moment is quick. */
bool run_query(struct run *run, const struct query *query, struct result *result, const struct progress *progress);
/* An empty result with its own copy of the query. */
struct result result_begin(const struct query *query);
void result_free(struct result *result);

/* Lower is worse. */
int state_rank(enum object_state state);
int category_rank(enum category category);
