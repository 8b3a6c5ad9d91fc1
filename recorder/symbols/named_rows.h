/* The namer's copy of a trace's modules, frames, stacks and sites, and what it has written about each. One thread
 * uses it. Rows are added in the order of their ids, after the rows that they refer to. */
#pragma once

#include "format/writer.h"
#include "recorder/symbols/dwarf/members.h"
#include "recorder/symbols/inference/block_use.h"
#include "recorder/symbols/inference/roles.h"
#include "recorder/symbols/site_sizes.h"
#include "recorder/symbols/source_calls.h"
#include "recorder/symbols/stack_tree.h"

/* A type that some block or variable has, with what has been written and worked out about it. */
struct shape {
    struct binary *binary;
    struct source_type type;
    string_id names[2]; /* of one, and of an array */
    ARRAY(struct member_fold) folds;
    struct map members; /* what retention.c knows, by offset */
};

enum evidence { FROM_NOTHING, FROM_HOLDER, FROM_CODE, FROM_VTABLE };

struct type_verdict {
    struct shape *shape; /* NULL if the type is unknown */
    uint16_t header;     /* bytes of the block before the object */
    uint8_t evidence;    /* enum evidence */
    uint8_t wrappers;    /* how many of the innermost frames only pass the block on */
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
    const struct block_use *use; /* of a result, once asked for */
    module_id module;
    uint8_t kind, role; /* enum frame_kind, enum role */
};

/* What is known about the blocks of a site. Sites outnumber the distinct states by far, and share them. */
struct site_state {
    struct site_sizes sizes;
    struct type_verdict verdict;
    bool sized; /* false until the site has been judged */
};

struct site_row {
    stack_id stack;
    uint32_t state; /* an index of `states` */
};

struct named_rows {
    struct writer *writer;
    struct cache cache;
    ARRAY(struct module_row) modules;
    ARRAY(struct frame_row) frames;
    struct stack_tree stacks;
    ARRAY(struct site_row) sites;
    ARRAY(struct site_state) states;
    struct map state_indices;  /* by a hash of the state */
    struct map declared_types; /* by site: the program's own name, which no inference replaces */
    struct map shapes, sources_seen;
    struct shape text; /* `char`, for the functions that are known to make it */
    struct arena arena;
    bool hashes_sources;
};

void named_rows_open(struct named_rows *rows, struct writer *writer);
void named_rows_close(struct named_rows *rows);

/* Takes over the binary. */
void named_rows_add_module(struct named_rows *rows, module_id id, struct binary *binary, const char *path);
/* `function` is the frame's demangled name, if it has one already. */
void named_rows_add_frame(struct named_rows *rows, frame_id id, const struct frame *frame, const char *function);
void named_rows_add_site(struct named_rows *rows, site_id id, stack_id stack);

static inline struct site_state named_rows_site_state(const struct named_rows *rows, site_id id)
{
    return rows->states.at[rows->sites.at[id].state];
}

/* The calls at a frame of a module. */
const struct source_call *named_rows_calls(struct named_rows *rows, frame_id id, size_t *count);
/* Writes those calls to the trace. */
void named_rows_name_frame(struct named_rows *rows, frame_id id);
/* Sets the site's state, and writes the verdict to the trace if it differs from the last. */
void named_rows_judge(struct named_rows *rows, site_id id, struct site_sizes sizes, struct type_verdict verdict);
struct shape *named_rows_shape(struct named_rows *rows, struct binary *binary, const struct source_type *type);
void named_rows_declare(struct named_rows *rows, site_id id, string_id type);
