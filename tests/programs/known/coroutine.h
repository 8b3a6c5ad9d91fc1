/* Runs a function to its end on a stack of the caller's. */
#pragma once

#include <ucontext.h>

static void run_coroutine(void (*function)(void), char *stack, size_t bytes)
{
    ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = bytes};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, function, 0);
    swapcontext(&caller, &coroutine);
}
