/* Every object made up to a query's moment, whether it was freed or not. These calls replay the events, and return
 * false when cancelled. Such objects have no verdict, so the query's `show` does not apply. */
#pragma once

#include "viewer/model/objects.h"

enum { MAX_MADE_LISTED = 100000 };

/* The state of a listed object that is gone by the moment. */
#define STATE_FREED STATE_COUNT

/* Like run_query, but fills in only the groups and their sum. */
bool run_query_made(struct run *run, const struct query *query, struct result *result, const struct progress *progress);
/* Like run_list_objects, for the first MAX_MADE_LISTED objects. `all` gets the sum of them and the others. */
bool run_list_made(struct run *run, const struct query *query, item_list *items, struct tally *all,
                   const struct progress *progress);
