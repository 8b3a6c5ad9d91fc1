/* What a result means: whether it can be trusted, and whether it passes the gate. */
#pragma once

#include "viewer/model/query.h"
#include "viewer/model/suppressions.h"

typedef ARRAY(const char *) sentences;

/* Appends each reason why the run cannot be called clean whatever it shows: cut traces, missing ranks, processes
 * without a scan. Processes with the same reason share a sentence. */
void verdict_doubts(const struct run *run, const struct query *query, sentences *doubts, struct arena *arena);
/* Why a process has no verdict, or NULL if it has or needs none. */
const char *verdict_missing(const struct run *run, uint32_t process);
/* Appends the recorder's notes, each once. */
void verdict_notes(const struct run *run, const struct scope *scope, sentences *notes, struct arena *arena);

typedef ARRAY(const struct suppression *) suppression_list;
/* Appends the user's entries that could have hidden something and did not. */
void verdict_unused(const struct run *run, const struct result *result, suppression_list *unused);
/* For a query at a scan: the number of its process's previous scan, and the blocks that became lost between the two.
 * Returns false if there is no such scan. */
bool verdict_lost_since(struct run *run, const struct query *query, uint32_t *previous, struct tally *lost);

/* "block" and "definitely lost". */
const char *verdict_noun(enum category category);
const char *verdict_state(enum category category);
/* "600 bytes in 1 block", "2 handles". */
const char *verdict_amount(struct tally tally, const char *noun, struct arena *arena);
/* "600 bytes in 1 block definitely lost", "2 handles leaked", "1 error found by checks". */
const char *verdict_phrase(enum category category, struct tally tally, struct arena *arena);
/* Why the result fails a gate on the categories in `fail_on`, or NULL when it passes. */
const char *verdict_failure(const struct run *run, const struct result *result, unsigned fail_on, struct arena *arena);
