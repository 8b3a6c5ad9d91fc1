/* The records of a report, which are groups and findings, in the order and the words that all formats share. */
#pragma once

#include "viewer/model/query.h"

/* Exactly one of the pointers is set. */
struct record {
    const struct group *group;
    const struct finding *finding;
    enum category category;
};

struct records {
    ARRAY(struct record) list; /* worst first; handles in order of creation */
    size_t left_out;           /* by `top` */
    uint64_t left_out_bytes;
};

/* `top` is the most to list, or 0 for all. Release with array_free(&records.list). */
struct records records_of(const struct result *result, size_t top);
struct record record_of_group(const struct group *group);
struct record record_of_finding(const struct finding *finding);

chain_id record_chain(const struct record *record);
const rank_shares *record_ranks(const struct record *record);
uint32_t record_process(const struct record *record);
const char *severity_name(enum severity severity);
/* "600 bytes in 1 block definitely lost: struct session". Not yet safe for a terminal. */
const char *record_headline(const struct run *run, const struct record *record, struct arena *arena);
/* What a group's objects are, or NULL if that is unknown. */
const char *group_title(const struct run *run, const struct group *group, struct arena *arena);
