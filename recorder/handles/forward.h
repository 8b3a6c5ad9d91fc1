/* Lets one table row stand for a wrapper. These calls take at most six integers or pointers and return one, so all
 * can be passed on as words, without their headers. */
#pragma once

#include "recorder/handles/handles.h"

#define WORDS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f
#define PASS_WORDS a, b, c, d, e, f
#define NOTHING (void)0

/* Variadic, as some of the real ones are. */
typedef uintptr_t word_function(uintptr_t first, ...);

/* Begins the definition of a wrapper that is exported under `name`. */
#define EXPORT_WRAPPER(name)                            \
    EXPORT uintptr_t wrap_##name(WORDS) __asm__(#name); \
    uintptr_t wrap_##name(WORDS)

/* Stands in for a call that this libc is too old to have. */
static inline uintptr_t forward_missing(uintptr_t first, ...)
{
    (void)first;
    errno = ENOSYS;
    return -1;
}

/* Declares `real` and `call` in an exported wrapper. */
#define FORWARD(name)                                                              \
    static word_function *next;                                                    \
    word_function *real = next ?: (next = dynamic_next(#name)) ?: forward_missing; \
    struct handle_call call __attribute__((unused)) = HANDLE_CALL(#name, real)
