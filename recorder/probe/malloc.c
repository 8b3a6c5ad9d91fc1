/* The exported wrappers of the C allocation functions. */
#include <malloc.h>
#include <stdlib.h>

#include "recorder/probe/allocator.h"
#include "recorder/probe/dynamic.h"

EXPORT void *malloc(size_t size)
{
    return heap_allocated(HEAP_FRAME(malloc), ALLOCATOR_CALL(allocator.malloc(size)), size, false);
}

EXPORT void *calloc(size_t count, size_t size)
{
    return heap_allocated(HEAP_FRAME(calloc), ALLOCATOR_CALL(allocator.calloc(count, size)), count * size, true);
}

EXPORT void free(void *block)
{
    HEAP_FREE(free, block);
}

HEAP_INLINE void *resize_block(struct heap_frame frame, void *block, size_t size)
{
    if (!block)
        return heap_allocated(frame, ALLOCATOR_CALL(allocator.realloc(NULL, size)), size, false);
    struct resize resize = heap_resizing(&frame, block);
    return heap_resized(&frame, &resize, ALLOCATOR_CALL(allocator.realloc(block, size)), size);
}

EXPORT void *realloc(void *block, size_t size)
{
    return resize_block(HEAP_FRAME(realloc), block, size);
}

EXPORT void *reallocarray(void *block, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes)) {
        errno = ENOMEM;
        return NULL;
    }
    return resize_block(HEAP_FRAME(reallocarray), block, bytes);
}

EXPORT void *memalign(size_t alignment, size_t size)
{
    return heap_allocated(HEAP_FRAME(memalign), ALLOCATOR_CALL(allocator.memalign(alignment, size)), size, false);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
    void *block = ALLOCATOR_CALL(DYNAMIC_NEXT(aligned_alloc)(alignment, size));
    return heap_allocated(HEAP_FRAME(aligned_alloc), block, size, false);
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
    int failure = ALLOCATOR_CALL(DYNAMIC_NEXT(posix_memalign)(block, alignment, size));
    if (!failure)
        heap_allocated(HEAP_FRAME(posix_memalign), *block, size, false);
    return failure;
}

EXPORT void *valloc(size_t size)
{
    return heap_allocated(HEAP_FRAME(valloc), ALLOCATOR_CALL(DYNAMIC_NEXT(valloc)(size)), size, false);
}

/* The rounding up to whole pages is part of the request. */
EXPORT void *pvalloc(size_t size)
{
    size_t page = getpagesize();
    return heap_allocated(HEAP_FRAME(pvalloc), ALLOCATOR_CALL(DYNAMIC_NEXT(pvalloc)(size)), (size + page - 1) & -page,
                          false);
}

EXPORT size_t malloc_usable_size(void *block)
{
    return heap_told_usable_size(DYNAMIC_NEXT(malloc_usable_size)(block));
}

/* glibc's second names make blocks of the program's only where malloc is the same function. Beneath a library that
 * wraps malloc they have been recorded already, and beside another allocator they come from another heap. */
static bool second_names_are_recorded(void)
{
    void *__libc_malloc(size_t size);
    allocator_resolve();
    return allocator.malloc == DYNAMIC_NEXT(__libc_malloc);
}

/* The alias leads past an executable that defines the first name in order to call the second. */
#define SECOND_NAME(name)                                                              \
    static __typeof__(name) own_##name __attribute__((alias(#name)));                  \
    __attribute__((used)) static void *choose_##name(void)                             \
    {                                                                                  \
        __typeof__(name) __libc_##name;                                                \
        return second_names_are_recorded() ? own_##name : DYNAMIC_NEXT(__libc_##name); \
    }                                                                                  \
    ARCH_EXPORT_TAIL_CALL(__libc_##name, choose_##name);
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmissing-attributes"
#endif
SECOND_NAME(malloc)
SECOND_NAME(calloc)
SECOND_NAME(realloc)
SECOND_NAME(free)
SECOND_NAME(memalign)
SECOND_NAME(valloc)
SECOND_NAME(pvalloc)
#pragma GCC diagnostic pop

/* A program that asks for new blocks to be filled with a pattern keeps it. */
EXPORT int mallopt(int parameter, int value)
{
    allocator_resolve();
    if (parameter == M_PERTURB)
        allocator.clears_blocks = !value;
    return DYNAMIC_NEXT(mallopt)(parameter, value);
}
