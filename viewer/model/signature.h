/* What identifies a group or a finding across a rebuild, from the strictest description to the loosest. Private to the
 * diff. */
#pragma once

#include "format/base/map.h"
#include "viewer/model/query.h"

/* One call, in terms that do not depend on the build folder, addresses or inlining. */
struct call_signature {
    uint64_t exact;    /* the call as it is printed */
    uint64_t name;     /* its function's bare name, or else its module's */
    uint64_t method;   /* the name with its class or namespace, or 0 without one */
    uint64_t function; /* identifies the function within one run */
    uint64_t place;    /* the line within the function, or else the offset within the module */
    uint32_t line, column;
    bool named;
    bool own; /* neither the recorded call nor the inside of a standard library */
};

/* Describes the stacks of one run. Start from {run}, and release with signer_free. */
struct signer {
    struct run *run;
    ARRAY(const struct call_signature *) steps; /* by call id */
    struct map orders;                          /* by function and line: see signer_order */
    struct map known;                           /* the names and methods of all its frames; filled with `orders` */
    struct map names;                           /* by the address of a function's name: the hash of its stable part */
    struct arena arena;
};

typedef ARRAY(const struct call_signature *) step_list;

/* Replaces the contents of `steps` with those of a stack, innermost first. A recursion counts as one call, since its
 * depth depends on the data and the optimiser. */
void signer_steps(struct signer *signer, chain_id chain, step_list *steps);

/* A call's place among the lines of its function that appear anywhere in the run, leaking or not. */
struct call_order {
    uint32_t index, count;
};

struct call_order signer_order(struct signer *signer, const struct call_signature *step);
/* Whether a step's `name` or `method`, of either run, appears anywhere in this one. */
bool signer_knows(struct signer *signer, uint64_t key);
void signer_free(struct signer *signer);

/* Whether nothing was rebuilt between two runs. */
bool same_builds(const struct run *a, const struct run *b);
