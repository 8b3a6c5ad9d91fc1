/* Walks over the objects that a query selects, process by process. Private to the model. */
#pragma once

#include "viewer/model/population.h"

struct selection {
    struct run *run;
    const struct query *query;
    /* `bytes` includes what a handle holds. */
    void (*visit)(void *context, struct population *population, uint32_t node, uint64_t bytes);
    /* Optional: called after the visits in a population, unless they were cancelled. */
    void (*leave)(void *context, struct population *population);
    void *context;
    bool births;       /* load them for every population */
    bool members_only; /* the visitor looks at no nodes but those selected, and their holders if paths are asked for */

    /* Sums that selection_walk fills in, whatever is shown. */
    struct tally totals[CATEGORY_COUNT];
    struct tally live_handles;
    bool some_end_held;
    ARRAY(struct tally) hidden; /* by the entry's number; 0 is what the program asked to ignore */
};

/* Returns false when cancelled. The caller frees `hidden` either way. */
bool selection_walk(struct selection *selection, const struct progress *progress);
void selection_hide(struct selection *selection, uint32_t entry, struct tally tally);

/* The type and the stack by which the query files a node; by type, the stack plays no part. */
static inline type_id selection_type(const struct query *query, const struct population *population,
                                     const struct scan_node *node)
{
    return query->by == BY_TYPE ? run_type_of(population->run, population->process, node->site, node->size)
                                : run_named_type_of(population->run, population->process, node->site);
}

static inline chain_id selection_chain(const struct population *population, const struct scan_node *node)
{
    return run_chain_of_site(population->run, population->process, node->site);
}
