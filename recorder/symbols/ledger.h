/* The namer's copy of a trace's modules, frames, stacks and sites, and what it has written about each. One thread
 * uses it. Rows are added in the order of their ids, after the rows that they refer to. */
#pragma once

#include "format/writer.h"
#include "recorder/symbols/calls.h"
#include "recorder/symbols/fate.h"
#include "recorder/symbols/members.h"
#include "recorder/symbols/roles.h"
#include "recorder/symbols/sizes.h"

/* A type that some block or variable has. */
struct shape {
    struct binary *binary;
    struct type type;
    string_id names[2]; /* of one, and of an array */
    ARRAY(struct member_fold) folds;
    struct map members; /* what retention.c knows, by offset */
};

enum evidence { FROM_NOTHING, FROM_HOLDER, FROM_CODE, FROM_VTABLE };

struct type_verdict {
    struct shape *shape; /* NULL if the type is unknown */
    uint16_t header;     /* bytes of the block before the object */
    uint8_t evidence, wrappers;
    bool array, guessed;
};

struct module_row {
    struct binary *binary;
    const char *path;
    string_id data_name;
    struct map strings; /* ids by text_key */
    struct map globals; /* what retention.c knows */
};

struct frame_row {
    uint64_t offset;
    const struct fate *fate; /* of a result, once asked for */
    module_id module;
    uint8_t kind, role;
};

struct site_row {
    struct site_sizes sizes;
    struct type_verdict verdict;
    stack_id stack;
    string_id declared; /* by the program, which settles the type's name */
    bool sized;
};

struct ledger {
    struct writer *writer;
    struct cache cache;
    ARRAY(struct module_row) modules;
    ARRAY(struct frame_row) frames;
    ARRAY(struct stack) stacks;
    ARRAY(struct site_row) sites;
    struct map shapes, sources_seen;
    struct shape text; /* `char`, for the functions that are known to make it */
    struct arena arena;
    bool hashes_sources;
};

void ledger_open(struct ledger *ledger, struct writer *writer);
void ledger_close(struct ledger *ledger);

/* Takes over the binary. */
void ledger_add_module(struct ledger *ledger, module_id id, struct binary *binary, const char *path);
/* `function` is the frame's demangled name, if it has one already. */
void ledger_add_frame(struct ledger *ledger, frame_id id, const struct frame *frame, const char *function);
void ledger_add_stacks(struct ledger *ledger, stack_id last, stack_id caller, const frame_id *frames, size_t count);
void ledger_add_site(struct ledger *ledger, site_id id, stack_id stack);

/* The calls at a frame of a module. */
const struct source_call *ledger_calls(struct ledger *ledger, frame_id id, size_t *count);
/* Writes those calls to the trace. */
void ledger_name_frame(struct ledger *ledger, frame_id id);
/* Writes the verdict to the trace if it differs from the site's last. */
void ledger_judge(struct ledger *ledger, site_id id, struct type_verdict verdict);
struct shape *ledger_shape(struct ledger *ledger, struct binary *binary, const struct type *type);
void ledger_declare(struct ledger *ledger, site_id id, string_id type);
