/* Writes the messages about loans. */
#pragma once

#include "recorder/handles/buffers/messages.h"
#include "recorder/handles/buffers/overlap.h"
#include "recorder/handles/handles.h"

#pragma GCC visibility push(hidden)

/* Returns the base of the stack that the buffer lies on, or 0. */
uintptr_t tell_begin(struct handle_call *call, uint64_t number, const struct buffer *buffer, enum loan_role role,
                     uint64_t request);
/* Returns the base of the thread's stack, or 0 if that is unknown. */
uintptr_t tell_stack_base(struct handle_call *call);
void tell_end(struct handle_call *call, uint64_t number, const struct buffer *buffer);
/* `message` has its key, number, fault and other loan. Without a call the thread's stack is left as it is. */
void tell_fault(struct handle_call *call, struct loan_message message, struct stretch bytes);

void tell_skipped(enum loan_obstacle obstacle);

#pragma GCC visibility pop
