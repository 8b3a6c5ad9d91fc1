/* Records threads until they are joined or detached, with their names. Also tells the collector where they have their
 * stacks: glibc keeps that of a finished thread for the next one, and what is left in it keeps nothing alive. */
#include <sys/prctl.h>

#include "recorder/handles/forward.h"
#include "recorder/probe/own_stack.h"
#include "recorder/probe/sandbox.h"

static void tell_stack(pthread_t thread, const pthread_attr_t *attributes)
{
    KEEP_ERRNO();
    pthread_attr_t defaults;
    pthread_attr_init(&defaults);
    size_t size, page = getpagesize();
    pthread_attr_getstacksize(attributes ?: &defaults, &size);
    struct thread_stack_message message = {.descriptor = thread,
                                           .end = own_stack_supplied_end(attributes ?: &defaults)};
    message.supplied = message.end != 0;
    if (!message.supplied)
        message.end = (thread + ARCH_THREAD_DESCRIPTOR_BYTES + page - 1) & -page;
    message.start = message.end - size;
    pthread_attr_destroy(&defaults);
    thread_tell(MESSAGE_THREAD_STACK, &message, sizeof message);
}

static void started(struct handle_call *call, pthread_t thread, const pthread_attr_t *attributes)
{
    int state = PTHREAD_CREATE_JOINABLE;
    if (attributes)
        pthread_attr_getdetachstate(attributes, &state);
    tell_stack(thread, attributes);
    if (state == PTHREAD_CREATE_JOINABLE && !handle_call_is_from_allocator(call))
        handle_acquire(call, HANDLE_THREAD, thread, NULL);
}

static void tell_name(pthread_t thread, const char *name)
{
    struct thread_message message = {.tid = probe_tid_of(thread)};
    if (!message.tid)
        return;
    char label[sizeof message.name] = {0};
    memcpy(label, name, strnlen(name, sizeof label - 1));
    memcpy(message.name, label, sizeof label);
    thread_tell(MESSAGE_THREAD_NAME, &message, sizeof message);
    handle_relabel(HANDLE_THREAD, thread, label);
}

#define CREATES(name, attributes)                        \
    EXPORT_WRAPPER(name)                                 \
    {                                                    \
        FORWARD(name);                                   \
        own_stack_expect_thread(attributes);             \
        uint32_t creation = thread_creation_begin();     \
        uintptr_t result = real(PASS_WORDS);             \
        if (!(int)result)                                \
            started(&call, *(pthread_t *)a, attributes); \
        thread_creation_end(creation);                   \
        return result;                                   \
    }

CREATES(pthread_create, (const pthread_attr_t *)b)
CREATES(thrd_create, NULL)

#define RELEASE handle_release(&call, HANDLE_THREAD, a, NULL)

/* What follows a call that returned 0, which is success for all of them. */
#define THREAD_CALL(name, ...)               \
    EXPORT_WRAPPER(name)                     \
    {                                        \
        FORWARD(name);                       \
        probe_start();                       \
        uintptr_t result = real(PASS_WORDS); \
        if (!(int)result)                    \
            __VA_ARGS__;                     \
        return result;                       \
    }

THREAD_CALL(pthread_join, RELEASE)
THREAD_CALL(pthread_tryjoin_np, RELEASE)
THREAD_CALL(pthread_timedjoin_np, RELEASE)
THREAD_CALL(pthread_clockjoin_np, RELEASE)
THREAD_CALL(pthread_detach, RELEASE)
THREAD_CALL(thrd_join, RELEASE)
THREAD_CALL(thrd_detach, RELEASE)
THREAD_CALL(pthread_setname_np, tell_name(a, (const char *)b))

EXPORT_WRAPPER(prctl)
{
    FORWARD(prctl);
    if ((int)a == PR_SET_SECCOMP)
        sandbox_entering(b, c);
    uintptr_t result = real(PASS_WORDS);
    if ((int)a == PR_SET_NAME && !(int)result && probe_start() && !probe_in_borrowed_memory())
        tell_name(pthread_self(), (const char *)b);
    return result;
}
