/* Allocation that cannot fail. Running out of memory ends the process with one line and status 2, so whoever
 * sizes an allocation from untrusted input checks it against a stated limit first. Release with free(). */
#pragma once

#include <stddef.h>
#include <string.h>

void *memory_zeroed(size_t count, size_t size);
void *memory_resize(void *block, size_t count, size_t size);
char *memory_text(const char *text);
char *memory_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For hot paths. gcc clears over 64 bytes with a string instruction that takes longer to start than these stores. */
static inline void memory_clear(void *start, size_t bytes)
{
#ifdef __clang__
    memset(start, 0, bytes);
#else
#pragma GCC unroll 8
    for (size_t done = 0; done < bytes; done += 64) {
        __asm__("" : "+r"(start));
        memset((char *)start + done, 0, bytes - done < 64 ? bytes - done : 64);
    }
#endif
}
