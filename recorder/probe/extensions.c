#include "recorder/probe/extensions.h"

#include "recorder/probe/allocator.h"
#include "recorder/probe/hooks.h"

enum { MALLOCX_ZERO = 0x40 };

/* All of these calls take and return whole words. */
typedef uintptr_t extension(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d);

#define REAL(name) ALLOCATOR_CALL(((extension *)real_##name)(a, b, c, d))
#define WRAPPER(name)         \
    static void *real_##name; \
    static uintptr_t wrap_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d)

#define X(name, size, filled)                                                                 \
    WRAPPER(name)                                                                             \
    {                                                                                         \
        return (uintptr_t)heap_allocated(HEAP_FRAME(name), (void *)REAL(name), size, filled); \
    }
EXTENDED_ALLOCATIONS(X)
#undef X

#define X(name, is_new)                                                     \
    WRAPPER(name)                                                           \
    {                                                                       \
        char *text = (char *)REAL(name);                                    \
        if (text && (is_new))                                               \
            heap_allocated(HEAP_FRAME(name), text, strlen(text) + 1, true); \
        return (uintptr_t)text;                                             \
    }
EXTENDED_TEXT_COPIES(X)
#undef X

#define X(name, size)                                                              \
    WRAPPER(name)                                                                  \
    {                                                                              \
        struct heap_frame frame = HEAP_FRAME(name);                                \
        struct resize resize = heap_resizing(&frame, (void *)a);                   \
        return (uintptr_t)heap_resized(&frame, &resize, (void *)REAL(name), size); \
    }
EXTENDED_RESIZES(X)
#undef X

#define X(name)                                    \
    WRAPPER(name)                                  \
    {                                              \
        heap_freeing(HEAP_FRAME(name), (void *)a); \
        return REAL(name);                         \
    }
EXTENDED_FREES(X)
#undef X

#define X(name)                                   \
    WRAPPER(name)                                 \
    {                                             \
        return heap_told_usable_size(REAL(name)); \
    }
EXTENDED_SIZE_QUERIES(X)
#undef X

#define X(name)                                                      \
    WRAPPER(name)                                                    \
    {                                                                \
        int failure = (int)REAL(name);                               \
        if (!failure)                                                \
            heap_allocated(HEAP_FRAME(name), *(void **)a, c, false); \
        return failure;                                              \
    }
X(tc_posix_memalign)
X(mi_posix_memalign)
#undef X

/* Resizes in place, as far as it can, and returns the size that the block has then. */
WRAPPER(xallocx)
{
    struct heap_frame frame = HEAP_FRAME(xallocx);
    struct resize resize = heap_resizing(&frame, (void *)a);
    size_t usable = REAL(xallocx);
    heap_resized(&frame, &resize, usable >= b ? (void *)a : NULL, b);
    return heap_told_usable_size(usable);
}

void extensions_hook(const struct loaded_module *module)
{
    static const struct hook hooks[] = {
#define X(name, ...) {#name, wrap_##name, &real_##name},
        EXTENDED_ALLOCATIONS(X) EXTENDED_TEXT_COPIES(X) EXTENDED_RESIZES(X) EXTENDED_FREES(X) EXTENDED_SIZE_QUERIES(X)
            X(tc_posix_memalign) X(mi_posix_memalign) X(xallocx)
#undef X
    };
    if (module->role == MODULE_ALLOCATOR)
        hooks_replace(module, hooks, COUNT_OF(hooks));
}
