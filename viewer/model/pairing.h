/* Decides which records of two results are the same leak. Private to the diff. */
#pragma once

#include "viewer/model/signature.h"

/* Records of one side that nothing tells apart. */
struct suspect {
    uint64_t kind;  /* class, state and the like, which must be equal in a pair */
    uint64_t exact; /* the kind and the whole description */
    uint64_t type;  /* 0 when unknown */
    chain_id chain; /* none where stacks play no part */
    struct tally tally;
    enum category category;
    bool is_check;
    bool counts_only; /* its bytes are a library's business, and vary */
    ARRAY(uint32_t) members;
    struct suspect *partner;
    bool absorbed; /* by another of its side, with which it has one partner */
    /* Filled in by pair_suspects after a rebuild. */
    const struct call_signature **steps;
    uint32_t step_count;
    uint64_t names, places, orders;
};

struct lineup {
    struct signer signer;
    ARRAY(struct suspect) suspects;
    struct map by_exact; /* the index, counted from 1 */
};

/* Sets the partners. */
void pair_suspects(struct lineup *old, struct lineup *new);
