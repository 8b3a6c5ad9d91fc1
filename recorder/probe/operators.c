/* The operators of a C++ runtime or an allocator only pass on to malloc and free, so the wrappers do that themselves.
 * Where the program has operators of its own, all are left alone, and the malloc within them is what gets recorded. */
#include "recorder/probe/operators.h"

#include "recorder/probe/allocator.h"
#include "recorder/probe/hooks.h"

typedef void *new_operator(size_t a, size_t b, size_t c);

/* The real operator knows the new handler, and how to throw. It runs as the program's code: it may not return. */
static __attribute__((noinline, cold)) void *retry(new_operator *real, size_t a, size_t b, size_t c)
{
    return real(a, b, c);
}

#define X(name, family, alignment)                                                                                    \
    static void *real_##name;                                                                                         \
    static void *wrap_##name(size_t a, size_t b, size_t c)                                                            \
    {                                                                                                                 \
        void *block = ALLOCATOR_CALL((alignment) ? allocator.memalign(alignment, a ?: 1) : allocator.malloc(a ?: 1)); \
        return heap_allocated(HEAP_FRAME(name), likely(block) ? block : retry(real_##name, a, b, c), a, false);       \
    }
NEW_OPERATORS(X)
#undef X

#define X(name, family)                  \
    static void wrap_##name(void *block) \
    {                                    \
        HEAP_FREE(name, block);          \
    }
DELETE_OPERATORS(X)
#undef X

static const struct hook hooks[] = {
#define X(name, ...) {#name, wrap_##name, &real_##name},
    NEW_OPERATORS(X)
#undef X
#define X(name, ...) {#name, wrap_##name, NULL},
        DELETE_OPERATORS(X)
#undef X
};

static bool defines_operators(const struct loaded_module *module)
{
    for (size_t i = 0; i < COUNT_OF(hooks); i++)
        if (dynamic_find(&module->dynamic, hooks[i].name))
            return true;
    return false;
}

static bool starts_with(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

static bool has_standard_operators(const struct loaded_module *module)
{
    const char *name = basename(module->path);
    return module->role == MODULE_ALLOCATOR || starts_with(name, "libstdc++.so") || starts_with(name, "libc++.so") ||
           starts_with(name, "libc++abi.so");
}

void operators_hook(const struct loaded_module *module)
{
    if (!defines_operators(module))
        return;
    bool replaced = allocator.kind == ALLOCATOR_IN_PROGRAM;
    modules_each(other)
        replaced |= !has_standard_operators(other) && defines_operators(other);
    if (replaced)
        thread_tell(MESSAGE_MIXED_OPERATORS, NULL, 0);
    else
        hooks_replace(module, hooks, COUNT_OF(hooks));
}
