/* The part of the calling thread's own stack that can be read at any time, whichever stack the thread runs on. It
 * begins empty, and grows downwards as far as it is asked for. A forked child has that of the thread that forked. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

struct own_stack {
    uintptr_t low, top; /* the word at the top can be read too, and never changes */
    uintptr_t floor;    /* below which it cannot grow */
};

extern __thread struct own_stack own_stack;

/* Does nothing the second time. */
void own_stack_begin(bool is_first_thread, size_t most_bytes);
/* Returns whether the address is on it then. */
bool own_stack_grow_to(uintptr_t address);
/* For memory that is about to be mapped anew or become unreadable. Returns whether that takes something away. */
bool own_stack_avoid(uintptr_t start, uintptr_t end);
/* The end of the stack that the program supplies for a new thread, or 0 if it leaves that to glibc. */
uintptr_t own_stack_supplied_end(const pthread_attr_t *attributes);
/* Before a thread is made. `attributes` may be NULL. */
void own_stack_expect_thread(const pthread_attr_t *attributes);

#pragma GCC visibility pop
