/* Wraps a library from a table with rows X(name, before, after): what to record before the real call, and after it.
 * Both see the arguments as the words `a` to `h`, and `after` sees the `result` too. */
#pragma once

#include "recorder/handles/forward.h"
#include "recorder/probe/hooks.h"

#pragma GCC visibility push(hidden)

struct library {
    const char *symbol; /* by which to know it */
    const struct hook *hooks;
    size_t hook_count;
    const struct loaded_module *module;
    uint64_t path_hash;
    bool has_user; /* until the program calls it, calls from other libraries can be about none of its handles */
};

/* Hooks and claims the module if it is the library, unless another copy is hooked and still loaded. */
void library_hook(struct library *library, const struct loaded_module *module);

#define LIBRARY_WRAPPER(library, name, before, after)              \
    static word_function *real_##name;                             \
    static uintptr_t wrap_##name(WORDS, uintptr_t g, uintptr_t h)  \
    {                                                              \
        struct handle_call call = HANDLE_CALL(#name, real_##name); \
        call.nested = handle_call_is_from_library(&call);          \
        if (call.nested && !(library).has_user)                    \
            return real_##name(PASS_WORDS, g, h);                  \
        if (!(library).has_user)                                   \
            (library).has_user = true;                             \
        before;                                                    \
        uintptr_t result = real_##name(PASS_WORDS, g, h);          \
        after;                                                     \
        return result;                                             \
    }

#define LIBRARY_HOOK(name, ...) {#name, wrap_##name, (void **)&real_##name},

#define WORD_AT(pointer, index) (((const uintptr_t *)(pointer))[index])
#define USES(kind, value) handle_use(&call, HANDLE_##kind, value)
#define RELEASES(kind, value) handle_release(&call, HANDLE_##kind, value, NULL)
#define ACQUIRES(kind, value, ...) \
    handle_acquire(&call, HANDLE_##kind, value, &(struct handle_details){.variable = NULL, __VA_ARGS__})
/* For calls that return 0 on success. */
#define ON_SUCCESS(...) (int)result ? NOTHING : (__VA_ARGS__)
#define KEEPS_ON_FAILURE(kind, value) (int)result ? handle_restore(&call, HANDLE_##kind, value, NULL) : NOTHING

void ucx_hook(const struct loaded_module *module);
void verbs_hook(const struct loaded_module *module);

#pragma GCC visibility pop
