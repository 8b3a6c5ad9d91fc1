/* How a finding is spread over the ranks of a job. */
#pragma once

#include "viewer/model/query.h"

/* Adds to a rank's share; a negative rank is ignored. Call ranks_settle after the last. */
void ranks_add(rank_shares *shares, int32_t rank, struct tally tally);
void ranks_settle(rank_shares *shares);

struct rank_spread {
    struct tally least, most; /* counts and bytes may be of different ranks */
};

struct rank_spread ranks_spread(const rank_shares *shares);
/* "rank 3" or "ranks 0-3,7". */
const char *ranks_list(const rank_shares *shares, struct arena *arena);
/* The list, with the least and most per rank and the ranks that stand out; "" outside MPI jobs. */
const char *ranks_describe(const rank_shares *shares, struct arena *arena);
/* Replaces the contents of `outliers` with the shares that are far above the others. */
void ranks_outliers(const rank_shares *shares, rank_shares *outliers);
/* Replaces the contents of `missing` with the ranks that the job had and the run has not. */
void ranks_missing(const struct run *run, rank_shares *missing);
