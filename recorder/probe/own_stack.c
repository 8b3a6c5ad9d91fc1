#include "recorder/probe/own_stack.h"

#include "recorder/probe/environment.h"
#include "recorder/probe/probe.h"

__thread struct own_stack own_stack;

/* Below a stack without a guard page, any memory can pass for more of it. A thread cannot ask for its own size without
 * allocating, so all assume the smallest. */
static _Atomic size_t smallest_unguarded = SIZE_MAX;

uintptr_t own_stack_supplied_end(const pthread_attr_t *attributes)
{
    void *start;
    size_t size;
    /* glibc keeps the end, and reports a start even where that is 0. */
    pthread_attr_getstack(attributes, &start, &size);
    return (uintptr_t)start + size;
}

void own_stack_expect_thread(const pthread_attr_t *attributes)
{
    if (!attributes)
        return;
    size_t size, guard;
    pthread_attr_getguardsize(attributes, &guard);
    pthread_attr_getstacksize(attributes, &size);
    bool is_unguarded = !guard || own_stack_supplied_end(attributes);
    size_t smallest = smallest_unguarded;
    while (is_unguarded && size < smallest && !atomic_compare_exchange_weak(&smallest_unguarded, &smallest, size))
        ;
}

void own_stack_begin(bool is_first_thread, size_t most_bytes)
{
    /* glibc puts a thread's descriptor, which begins with a constant, this near to the end of its stack. */
    enum { ABOVE_DESCRIPTOR = 2 * PROBE_SMALLEST_PAGE };
    if (own_stack.top)
        return;
    size_t bytes = is_first_thread ? SIZE_MAX : smallest_unguarded;
    bytes = bytes > ABOVE_DESCRIPTOR ? bytes - ABOVE_DESCRIPTOR : 0;
    uintptr_t top = is_first_thread ? (uintptr_t)__libc_stack_end : (uintptr_t)pthread_self();
    own_stack = (struct own_stack){.low = top, .top = top, .floor = top - (bytes < most_bytes ? bytes : most_bytes)};
}

bool own_stack_grow_to(uintptr_t address)
{
    if (address < own_stack.floor || address >= own_stack.top)
        return false;
    for (uintptr_t readable = 0; address < own_stack.low;) {
        uintptr_t page = (own_stack.low - 1) & -(uintptr_t)PROBE_SMALLEST_PAGE;
        if (!probe_can_read((void *)page, &readable)) {
            own_stack.floor = own_stack.low;
            return false;
        }
        own_stack.low = page > own_stack.floor ? page : own_stack.floor;
    }
    return true;
}

/* Some coroutine libraries cut their stacks, with guard pages, from the thread's. */
bool own_stack_avoid(uintptr_t start, uintptr_t end)
{
    if (start >= own_stack.top || end <= own_stack.low)
        return false;
    own_stack.low = own_stack.floor = (end + getpagesize() - 1) & -(uintptr_t)getpagesize();
    return true;
}
