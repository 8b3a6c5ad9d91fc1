/* Stacks and types as the user sees them, numbered across the whole run: what prints the same has one id, whichever
 * trace or return address it came from. Rows are made on first use, so that only what is shown costs anything. */
#pragma once

#include "viewer/model/run.h"

typedef uint32_t call_id;  /* from 1 */
typedef uint32_t chain_id; /* from 1; 0 is the empty chain */
typedef uint32_t type_id;  /* from 1 */

/* One line of a printed stack. Any of the texts can be NULL. */
struct call {
    const char *function, *file;
    const char *module; /* without its folder */
    uint64_t offset;    /* within the module; only where there is no function name */
    uint32_t line;
    uint32_t column, function_line; /* where it was first seen; they do not tell calls apart */
    enum frame_kind kind;
    bool inlined;
    uint32_t trace_index; /* the first trace that had it */
};

/* A stack of calls: its innermost call, and the chain of that call's caller, whose id is lower. */
struct chain {
    chain_id caller;
    call_id call;
};

struct type {
    enum object_class class;
    const char *name;  /* as written in source, or NULL */
    const char *title; /* the name, or else such as "4096 B from inflateInit2_" */
    bool guessed;      /* at every site seen so far */
};

/* These pointers stay valid until the run is closed. */
const struct call *run_call(const struct run *run, call_id call);
const struct type *run_type(const struct run *run, type_id type);
struct chain run_chain(const struct run *run, chain_id chain);

/* The chain of a stack in the process's trace. It is whole, down to _start or clone, unless absurdly deep. */
chain_id run_chain_of(struct run *run, uint32_t process, stack_id stack);
chain_id run_chain_of_site(struct run *run, uint32_t process, site_id site);
/* How many of its innermost calls are worth showing: all but the start-up code below main or a thread's function. */
uint32_t run_chain_shown(const struct run *run, chain_id chain);
/* What a site makes. Without a name, blocks are told apart by size and by their first caller that is no wrapper. */
type_id run_type_of(struct run *run, uint32_t process, site_id site, uint64_t size);
/* The same without that distinction: all nameless objects of a class get one id. */
type_id run_named_type_of(struct run *run, uint32_t process, site_id site);
/* The first call above the allocator and its wrappers: the one to blame. 0 for an empty stack. */
call_id run_maker_of(struct run *run, uint32_t process, site_id site);

/* Whether a stack's innermost frame is start-up code below main or a thread's function. */
bool stack_is_startup(const struct trace *trace, stack_id stack);

/* The function's name, or else "libfoo.so+0x1234" or "???". */
const char *call_title(const struct call *call, struct arena *arena);
/* "session.c:41", or else the module's name or "". */
const char *call_place(const struct call *call, struct arena *arena);
/* The hash that the call's source file had while recording (see struct source); false if none was stored. */
bool run_source_hash(const struct run *run, const struct call *call, uint64_t *hash);
