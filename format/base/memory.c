#include "format/base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *require(void *block)
{
    if (!block) {
        fputs("leaktrail: out of memory\n", stderr);
        exit(2);
    }
    return block;
}

void *memory_zeroed(size_t count, size_t size)
{
    return require(calloc(count ? count : 1, size));
}

void *memory_resize(void *block, size_t count, size_t size)
{
    return require(reallocarray(block, count ? count : 1, size));
}

char *memory_text(const char *text)
{
    return require(strdup(text));
}

char *memory_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return require(length < 0 ? NULL : text);
}
