/* Asks for the final scan as late as a process allows: after its last destructor, at _exit, or at a fatal signal. */
#pragma once

#include <ucontext.h>

#pragma GCC visibility push(hidden)

void ending_install(void);
void ending_by_exit(int status);
void ending_by_signal(int signal, const ucontext_t *interrupted);
/* Before a call of abort. */
void ending_by_abort(void);
/* Ends nothing unless abort raised the signal. */
void ending_after_abort_handler(const ucontext_t *interrupted);

#pragma GCC visibility pop
