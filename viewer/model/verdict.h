/* What a result means: whether it can be trusted, and whether it passes the gate. */
#pragma once

#include "viewer/model/query.h"

typedef ARRAY(const char *) sentences;

/* Appends each reason why the run cannot be called clean whatever it shows: cut traces, missing ranks, processes
 * without a scan. Processes with the same reason share a sentence. */
void verdict_doubts(const struct run *run, const struct query *query, sentences *doubts, struct arena *arena);
/* Appends the recorder's notes, each once. */
void verdict_notes(const struct run *run, const struct scope *scope, sentences *notes, struct arena *arena);
/* "600 bytes in 1 block definitely lost", "2 leaked handles", "1 check error". */
const char *verdict_phrase(enum category category, struct tally tally, struct arena *arena);
/* Why the result fails a gate on the categories in `fail_on`, or NULL when it passes. */
const char *verdict_failure(const struct run *run, const struct result *result, unsigned fail_on, struct arena *arena);
