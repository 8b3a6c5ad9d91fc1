/* Catches the program in the act of touching a lent buffer, with the CPU's watchpoints. A thread has four, of eight
 * bytes each, and they see only that thread. */
#pragma once

#include "recorder/handles/buffers/layout.h"

#pragma GCC visibility push(hidden)

struct watchpoint;

/* Watches the buffer's first bytes, or those that an earlier loan from this place taught. NULL if none is free. */
struct watchpoint *watch_begin(const struct buffer *buffer, uint64_t loan, uintptr_t posted_from);
/* From any thread. */
void watch_end(struct watchpoint *watch);
/* A buffer that was posted from this return address turned out changed at this offset. */
void watch_learn(uintptr_t posted_from, uint64_t offset);

#pragma GCC visibility pop
