/* Catches the signals that would end the process, to have it scanned first. The program cannot see the handlers. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

void signals_install(void);
/* Gives the kernel the actions that the program set. */
void signals_withdraw(void);
/* Holds the thread while a fatal signal is on its way to another, so that an exit does not overtake it. */
void signals_await_death(void);

/* Returns whether the trap was the probe's own, which the program then never sees. */
typedef bool trap_filter(const siginfo_t *info, const ucontext_t *interrupted);
/* Returns false if the probe would not see every SIGTRAP. */
bool signals_filter_traps(trap_filter *filter);

#pragma GCC visibility pop
