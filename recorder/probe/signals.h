/* Catches the signals that would end the process, to have it scanned first. The program cannot see the handlers, nor
 * the alternate stack that lets them run after a stack overflow. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

struct thread;

void signals_install(void);
/* Gives the kernel the actions that the program set. */
void signals_withdraw(void);
/* Holds the thread while a fatal signal is on its way to another, so that an exit does not overtake it. */
void signals_await_death(void);
/* Gives the thread an alternate stack unless it has one. The ring keeps the stack for its next thread. */
void signals_lend_stack(struct thread *thread);
bool signals_on_alternate_stack(void);

/* Returns whether the trap was the probe's own, which the program then never sees. */
typedef bool trap_filter(const siginfo_t *info, const ucontext_t *interrupted);
/* Returns false if the probe would not see every SIGTRAP. */
bool signals_filter_traps(trap_filter *filter);

#pragma GCC visibility pop
