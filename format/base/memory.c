#include "format/base/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void *require(void *block)
{
    if (!block) {
        fputs("leaktrail: out of memory\n", stderr);
        exit(2);
    }
    return block;
}

/* Filling a large array costs more in page faults than in anything else. */
static void *prefer_huge_pages(void *block, size_t bytes)
{
    enum { LARGE_BYTES = 64 << 20 };
    if (bytes >= LARGE_BYTES) {
        size_t before = (uintptr_t)block % getpagesize();
        madvise((char *)block - before, before + malloc_usable_size(block), MADV_HUGEPAGE);
    }
    return block;
}

void *memory_zeroed(size_t count, size_t size)
{
    return prefer_huge_pages(require(calloc(count ? count : 1, size)), count * size);
}

void *memory_resize(void *block, size_t count, size_t size)
{
    return prefer_huge_pages(require(reallocarray(block, count ? count : 1, size)), count * size);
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
