/* The alternate stacks of signal handlers. A thread that has none is lent one, which the program cannot see, so that it
 * can be scanned after a stack overflow. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

struct thread;

/* The ring keeps the stack for its next thread. */
void signal_stack_lend(struct thread *thread);
/* Whether the calling thread, whose frame this is, runs on its alternate stack. */
bool signal_stack_is_in_use(uintptr_t frame);

#pragma GCC visibility pop
