/* Turns the stacks that threads send into the trace's frames, stacks and sites.
 *
 * A stack is known by a running hash over its frames, each taken as a module and an offset. So finding a site is one
 * look-up however many frames changed, and processes share stacks despite address randomisation. */
#pragma once

#include "format/base/array.h"
#include "format/base/map.h"
#include "recorder/probe/channel.h"
#include "recorder/probe/messages.h"
#include "recorder/symbols/namer.h"

/* A frame's key is its offset with its module_id above it, and FRAME_WAS_INTERRUPTED above that. */
enum { KEY_MODULE_SHIFT = 40, FRAME_CALLERS_NOT_RECORDED = FRAME_NO_UNWIND_DATA + 1 };
enum { STACK_CAPACITY = MAX_STACK_FRAMES + 2 };

static inline module_id key_module(uint64_t key)
{
    return (key & ~FRAME_WAS_INTERRUPTED) >> KEY_MODULE_SHIFT;
}

/* A thread's stack, outermost first from index 1. */
struct thread_stack {
    uint32_t depth;
    uint32_t defined; /* how many of the frames have their stack's id in `ids` */
    uint64_t hashes[STACK_CAPACITY], keys[STACK_CAPACITY];
    stack_id ids[STACK_CAPACITY];
};

struct site_facts {
    struct site_sizes sizes;
    stack_id stack;
    module_id caller; /* the module that made the call */
    uint32_t call;    /* a hash of the stack below the entry frame */
    uint32_t within;  /* the `call` of the wrapped call whose library made this one, or 0 */
    uint8_t class;    /* enum object_class */
    bool of_library;  /* made by a library with handles of its own, and not in a callback of the program's */
    bool of_mpi;      /* the same, where the library is MPI, whose lost blocks no program can free */
    bool named;       /* by the program */
    bool sizes_changed;
};

/* The stacks form a tree, which is walked only for a site that is new. */
struct stack_node {
    uint64_t key;
    stack_id first_child, next_sibling;
};

enum { KNOWN_SIZE_BITS = 26, ONLY_THIS_SIZE = 63 /* as step_bits */ };

/* A site, with the sizes that tell nothing new about it: `size` plus any multiple of a power of two. */
union known_site {
    struct {
        uint64_t site : 32, size : KNOWN_SIZE_BITS, step_bits : 6;
    };
    uint64_t bits;
};

struct stacks {
    struct namer *namer;
    module_id probe_module; /* whose frames are left out */
    module_id last_module;
    struct map frames, named_frames, named_sites;
    ARRAY(struct stack_node) nodes; /* by stack_id */
    struct map sites;               /* from a stack's hash to a union known_site */
    ARRAY(struct site_facts) facts;
    ARRAY(site_id) resized;
    ARRAY(uint8_t) module_traits; /* by module_id */
};

static inline bool stacks_module_is(const struct stacks *stacks, module_id module, unsigned traits)
{
    return module < stacks->module_traits.count && stacks->module_traits.at[module] & traits;
}

void stacks_mark_module(struct stacks *stacks, module_id module, enum module_trait trait);

static inline void stack_clear(struct thread_stack *stack)
{
    stack->depth = stack->defined = stack->ids[0] = 0;
    stack->hashes[0] = stack->keys[0] = 0;
}

/* The caller sets `depth` afterwards. */
static inline void stack_set_frame(struct thread_stack *stack, uint32_t index, uint64_t key)
{
    stack->keys[index] = key;
    stack->hashes[index] = map_hash_pair(stack->hashes[index - 1], key);
}

/* The key of the innermost frame that is not the probe's. */
uint64_t stacks_caller(const struct stacks *stacks, const struct thread_stack *stack);
/* The frame of a recorded call, by linkage name. */
frame_id stacks_entry(struct stacks *stacks, module_id module, const char *name);
/* The stack under an entry frame, or by itself if that is none. */
stack_id stacks_define(struct stacks *stacks, struct thread_stack *stack, frame_id entry);
/* The same for a stack of which only the innermost frame is known. */
stack_id stacks_define_caller(struct stacks *stacks, uint64_t key, frame_id entry);
/* The site of a handle; `type` is its name in source. */
site_id stacks_site(struct stacks *stacks, struct thread_stack *stack, frame_id entry, enum object_class class,
                    const char *type);
/* The same, faster, for a text that never changes. */
site_id stacks_site_of_literal(struct stacks *stacks, struct thread_stack *stack, frame_id entry,
                               enum object_class class, const char *type);

static inline uint64_t stack_hash_under(uint64_t frames_hash, frame_id entry)
{
    return map_hash_pair(frames_hash, ~(uint64_t)entry);
}

static inline uint64_t stack_hash(const struct thread_stack *stack, frame_id entry)
{
    return stack_hash_under(stack->hashes[stack->depth], entry);
}

/* Whether the size tells nothing new about the site. */
static inline bool site_expects_size(union known_site known, uint64_t size)
{
    return !((size - known.size) & (1ULL << 63 | ((1ULL << known.step_bits) - 1)));
}

/* Finds or defines the site of an allocation, and notes its size. */
union known_site stacks_heap_site(struct stacks *stacks, struct thread_stack *stack, frame_id entry, uint64_t size);
union known_site stacks_note_size(struct stacks *stacks, site_id site, uint64_t size);

/* Tells the namer about the sites whose sizes have changed. */
void stacks_flush_sizes(struct stacks *stacks);
