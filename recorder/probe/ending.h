/* Asks for the final scan as late as a process allows: after its last destructor, at _exit, or at a fatal signal. */
#pragma once

#include <ucontext.h>

#pragma GCC visibility push(hidden)

void ending_install(void);
void ending_by_signal(int signal, const ucontext_t *interrupted);

#pragma GCC visibility pop
