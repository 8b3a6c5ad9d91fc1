/* Allocation that cannot fail. Running out of memory ends the process with one line and status 2, so whoever
 * sizes an allocation from untrusted input checks it against a stated limit first. Release with free(). */
#pragma once

#include <stddef.h>

void *memory_zeroed(size_t count, size_t size);
void *memory_resize(void *block, size_t count, size_t size);
char *memory_text(const char *text);
char *memory_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
