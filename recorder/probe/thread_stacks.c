/* Tells the collector where new threads have their stacks. glibc keeps the stack of a finished thread for the next
 * one, and what is left in it keeps nothing alive. */
#include <threads.h>

#include "recorder/probe/dynamic.h"
#include "recorder/probe/thread.h"

static void tell_stack(pthread_t thread, const pthread_attr_t *attributes)
{
    KEEP_ERRNO();
    pthread_attr_t defaults;
    pthread_attr_init(&defaults);
    void *supplied;
    size_t size, page = getpagesize();
    pthread_attr_getstack(attributes ?: &defaults, &supplied, &size);
    /* Without a stack of the program's, the end of the reported range is 0. */
    struct thread_stack_message message = {.descriptor = thread, .end = (uintptr_t)supplied + size};
    message.supplied = message.end != 0;
    if (!message.supplied) {
        pthread_attr_getstacksize(attributes ?: &defaults, &size);
        message.end = (thread + ARCH_THREAD_DESCRIPTOR_BYTES + page - 1) & -page;
    }
    message.start = message.end - size;
    pthread_attr_destroy(&defaults);
    thread_tell(MESSAGE_THREAD_STACK, &message, sizeof message);
}

EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument)
{
    probe_start();
    int failure = DYNAMIC_NEXT(pthread_create)(thread, attributes, start, argument);
    if (!failure)
        tell_stack(*thread, attributes);
    return failure;
}

EXPORT int thrd_create(thrd_t *thread, thrd_start_t start, void *argument)
{
    probe_start();
    int result = DYNAMIC_NEXT(thrd_create)(thread, start, argument);
    if (result == thrd_success)
        tell_stack(*thread, NULL);
    return result;
}
