/* Phrases and text matching that several views share. Results are raw text in `arena`. */
#pragma once

#include "viewer/tui/page.h"

/* "run.trail" or "16 traces". */
const char *words_traces(const struct run *run, struct arena *arena);
/* "rank 3", or else "webd (pid 7)". */
const char *words_process(const struct run *run, uint32_t process, struct arena *arena);
/* Its number, and its name if it has one. */
const char *words_thread(const struct run *run, uint32_t process, thread_id thread, struct arena *arena);
/* "All", or the process, rank or thread that is picked. */
const char *words_scope(const struct lens *lens, struct arena *arena);
const char *words_moment(const struct lens *lens, const struct moment *moment, struct arena *arena);
/* "definitely lost", "reachable", "freed later". */
const char *words_state(const struct lens *lens, enum object_state state);
/* "12.0 MiB in 49,152 blocks" or "4 handles". */
const char *words_tally(struct tally tally, bool heap, struct arena *arena);
/* Joins two phrases with a semicolon; either may be NULL or empty. */
const char *words_join(const char *first, const char *second, struct arena *arena);
/* How much of the whole a page shows, and why it may show nothing. */
const char *words_shown(const struct page *page, struct arena *arena);
const char *words_emptiness(struct page *page);

/* These ignore case. `text` may be NULL. */
bool words_contain(const char *text, const char *wanted);
bool words_call_contains(const struct call *call, const void *wanted);
bool words_chain_contains(const struct run *run, chain_id chain, const char *wanted);
