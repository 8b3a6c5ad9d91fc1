/* Sums objects and checks up into a result. Private to the model. */
#pragma once

#include "viewer/model/selection.h"

enum { GROUPER_WAITING = 64 };

/* Start from {result}, whose query must be set. */
struct grouper {
    struct result *result;
    struct map groups;      /* by type, stack and state: the index, counted from 1 */
    struct map stack_bytes; /* by group and stack */
    ARRAY(struct group_work) work;
    ARRAY(struct node_batch) batches; /* of the current population */
    struct map batch_numbers;         /* counted from 1 */
    /* With many sites, finding a node's batch misses the cache twice. So nodes wait, to overlap their misses. */
    struct waiting_node {
        uint64_t key, bytes;
        uint32_t node;
    } waiting[GROUPER_WAITING];
    unsigned waiting_count;
};

/* These fit struct selection, with the grouper as the context. */
void grouper_visit(void *context, struct population *population, uint32_t node, uint64_t bytes);
void grouper_leave(void *context, struct population *population);
/* Sorts the groups and frees the grouper. */
void grouper_finish(struct grouper *grouper);

/* Adds the query's checks to the result, and to the selection's sums. */
void findings_collect(struct selection *selection, struct result *result);
