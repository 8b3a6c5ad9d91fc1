#include "recorder/probe/signal_stack.h"

#include "recorder/probe/thread.h"

enum { LENT_STACK_BYTES = 256 << 10 };

static __thread void *lent_stack;
/* With SS_AUTODISARM, the kernel forgets it while a handler runs on it. */
static __thread stack_t last_set;

static int real_sigaltstack(const stack_t *stack, stack_t *old)
{
    return (int)syscall(SYS_sigaltstack, stack, old);
}

static void tell_stack(struct thread *thread, const stack_t *stack)
{
    /* Any flag but this one means that there is no stack, or that handlers may switch away from it and come back. */
    uint64_t body[] = {(uintptr_t)stack->ss_sp, stack->ss_flags & ~SS_ONSTACK ? 0 : stack->ss_size};
    thread_send(thread, MESSAGE_SIGNAL_STACK, 0, body, sizeof body);
}

void signal_stack_lend(struct thread *thread)
{
    stack_t stack;
    if (real_sigaltstack(NULL, &stack))
        return;
    if (stack.ss_flags & SS_DISABLE) {
        lent_stack = thread->signal_stack = thread->signal_stack ?: probe_pages(LENT_STACK_BYTES);
        stack = (stack_t){.ss_sp = lent_stack, .ss_size = LENT_STACK_BYTES};
        if (!lent_stack || real_sigaltstack(&stack, NULL))
            return;
    }
    tell_stack(thread, &stack);
}

bool signal_stack_is_in_use(uintptr_t frame)
{
    stack_t current;
    return frame - (uintptr_t)last_set.ss_sp < last_set.ss_size ||
           (!real_sigaltstack(NULL, &current) && current.ss_flags & SS_ONSTACK);
}

EXPORT int sigaltstack(const stack_t *stack, stack_t *old)
{
    int result = real_sigaltstack(stack, old);
    if (!result && old && lent_stack && old->ss_sp == lent_stack)
        *old = (stack_t){.ss_flags = SS_DISABLE};
    struct thread *thread = !result && stack && *probe.recording && !probe_in_borrowed_memory() ? thread_enter() : NULL;
    if (thread) {
        real_sigaltstack(NULL, &last_set);
        tell_stack(thread, &last_set);
        thread_leave(thread);
    }
    return result;
}
