/* Catches the signals that would end the process, to have it scanned first. The program cannot see the handlers, nor
 * the alternate stack that lets them run after a stack overflow. */
#pragma once

#include <stdbool.h>

#pragma GCC visibility push(hidden)

void signals_install(void);
/* Gives the thread an alternate stack unless it has one. `*memory` keeps the stack for the ring's next thread. */
void signals_lend_stack(void **memory);
bool signals_on_alternate_stack(void);

#pragma GCC visibility pop
