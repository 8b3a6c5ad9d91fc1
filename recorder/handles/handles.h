/* Records what wrapped calls do to handles. A wrapper makes a HANDLE_CALL, tells of uses and releases, makes the real
 * call and tells of acquisitions. The heap blocks made within it are known by their stacks, and go under the handle. */
#pragma once

#include "recorder/handles/kinds.h"
#include "recorder/probe/modules.h"
#include "recorder/probe/thread.h"

#pragma GCC visibility push(hidden)

struct handle_call {
    const char *name;     /* a literal, which becomes the stack's innermost frame */
    const void *function; /* gives that frame its module; may be NULL */
    struct caller caller;
    uintptr_t return_address; /* of the wrapper; on aarch64 `caller` lies within it */
    bool nested;              /* made by a library for itself: it makes no object and no finding */
    struct call_place {
        uintptr_t pc, sp;
    } outer;
    const struct thread *sent_to; /* the ring whose stack was this call's at `sent_head` */
    uint32_t sent_head;
};

/* Only in the wrapper's own function. */
#define HANDLE_CALL(name_, function_)                                               \
    ((struct handle_call){.name = (name_),                                          \
                          .function = (const void *)(function_),                    \
                          .caller = ARCH_CALLER(),                                  \
                          .return_address = (uintptr_t)__builtin_return_address(0), \
                          .nested = false})

/* Where the program called the library that this thread is in. */
extern __thread struct call_place handle_current_call;

/* Whether the caller lies in a claimed module. */
bool handle_call_is_from_library(const struct handle_call *call);
bool handle_call_is_from_allocator(const struct handle_call *call);
void handle_call_within(struct handle_call *call);

/* These go around a real call that may reach other wrappers, and set `nested`. Calls from the program's callbacks are
 * not nested. A call may be left by longjmp, by an exception or by a switch of stacks instead. */
static inline void handle_call_enter(struct handle_call *call)
{
    call->outer = handle_current_call;
    if (unlikely(call->outer.sp))
        handle_call_within(call);
    if (likely(!call->nested))
        handle_current_call = (struct call_place){call->return_address, call->caller.sp};
}

static inline void handle_call_leave(const struct handle_call *call)
{
    handle_current_call = call->outer;
}

/* All of these are optional. */
struct handle_details {
    const void *variable; /* that the handle was written to: tells equal values apart */
    const char *label;
    /* A handle is released with its parent. A descriptor is not, but takes its kind and label from it. */
    enum handle_kind parent_kind;
    uint64_t parent;
    uint64_t size;
    const void *memory; /* the heap block that it stands for, where that is not its value */
};

/* After the real call. `details` may be NULL. */
void handle_acquire(struct handle_call *call, enum handle_kind kind, uint64_t value,
                    const struct handle_details *details);
/* Before the real call; for a HANDLE_SHARED kind it may also come afterwards. Among equal values it takes the one that
 * was written to `variable`, or else the newest. A value that was never acquired is passed over. */
void handle_release(struct handle_call *call, enum handle_kind kind, uint64_t value, const void *variable);
/* Takes back the release of a call that then failed. */
void handle_restore(struct handle_call *call, enum handle_kind kind, uint64_t value, const void *variable);
/* Before the real call. */
void handle_use(struct handle_call *call, enum handle_kind kind, uint64_t value);
void handle_relabel(enum handle_kind kind, uint64_t value, const char *label);
/* Any of the above. `call` is NULL to relabel or to ignore. */
void handle_tell(struct handle_call *call, enum handle_verb verb, struct handle_message message, const char *label);

/* The name's address serves as its number. */
static inline uint32_t handle_call_number(const char *name)
{
    return (uint32_t)(uintptr_t)name;
}

/* For a family's own messages: makes the ring's stack that of the call, and returns the number under which the
 * collector's wrapped_find has its name. */
uint32_t handle_call_send(struct thread *thread, struct handle_call *call);

/* After such a message, so that the call's next one need not unwind again. */
static inline void handle_call_sent(const struct thread *thread, struct handle_call *call)
{
    call->sent_to = thread;
    call->sent_head = thread->head;
}

void handles_mark_module(const struct loaded_module *module, enum module_trait traits);

/* From a family's hook: the module is part of a library with handles of its own. The descriptors, mappings, threads
 * and handles that it makes for itself are no leaks of the program's. */
static inline void handles_claim_module(const struct loaded_module *module)
{
    handles_mark_module(module, MODULE_IS_LIBRARY);
}

#pragma GCC visibility pop
