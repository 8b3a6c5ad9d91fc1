/* Notices modules coming and going, and offers each new one to the families of wrappers. */
#include <dlfcn.h>

#include "recorder/handles/library.h"
#include "recorder/handles/mpi/library.h"
#include "recorder/handles/user.h"
#include "recorder/probe/allocator.h"
#include "recorder/probe/extensions.h"
#include "recorder/probe/hooks.h"
#include "recorder/probe/mappings.h"
#include "recorder/probe/operators.h"
#include "recorder/probe/thread.h"

static void (*const families[])(const struct loaded_module *module) = {
    extensions_hook, operators_hook, mappings_hook, ucx_hook, verbs_hook, user_hook, mpi_hook,
};

/* Set from this thread's dlopen until new modules have been hooked. */
static __thread bool awaits_start_up;

static bool catch_up(void)
{
    struct thread *thread = thread_enter();
    if (thread) {
        modules_refresh(thread);
        thread_leave(thread);
    }
    return thread;
}

/* Also the probe's constructor, in case no module's start-up code comes first. */
__attribute__((constructor)) static void hook_new_modules(void)
{
    KEEP_ERRNO();
    awaits_start_up = false;
    allocator_resolve();
    /* One that is only preloaded starts at its first call. */
    if (allocator.kind == ALLOCATOR_SANITIZER && !probe.sanitizer_is_ready)
        allocator.free(allocator.malloc(1));
    probe.sanitizer_is_ready = true;
    if (!catch_up())
        return;
    modules_each(module)
        for (size_t i = 0; i < COUNT_OF(families) && !module->hooked && module->role != MODULE_PROBE; i++)
            families[i](module);
    modules_each(module)
        module->hooked = true;
}

/* The start-up code of every module calls this profiling hook if it exists. That is after the relocation of all that
 * one dlopen loads and before any of its constructors, with the loader locked. */
EXPORT void __gmon_start__(void)
{
    hook_new_modules();
}

/* dlopen searches the RUNPATH of its caller, so the probe must not be the one who calls it. */
__attribute__((used)) static void *choose_dlopen(const char *path, int flags)
{
    (void)path;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    KEEP_ERRNO();
    awaits_start_up = true;
    if (flags & RTLD_DEEPBIND && probe_start()) {
        pthread_once(&once, hooks_replace_exported);
        /* The module will find glibc's allocator, and the wrappers call another. */
        if (!allocator.is_glibc)
            thread_tell(MESSAGE_UNSEEN_HEAP, NULL, 0);
    }
    return DYNAMIC_NEXT(dlopen);
}
ARCH_EXPORT_TAIL_CALL(dlopen, choose_dlopen);

/* Another namespace has a libc of its own. */
__attribute__((used)) static void *choose_dlmopen(Lmid_t space, const char *path, int flags)
{
    if (space == LM_ID_BASE)
        choose_dlopen(path, flags);
    else
        thread_tell(MESSAGE_UNSEEN_HEAP, NULL, 0);
    return DYNAMIC_NEXT(dlmopen);
}
ARCH_EXPORT_TAIL_CALL(dlmopen, choose_dlmopen);

/* dlsym runs the resolver of an indirect function with the loader locked, which nothing else lets the probe do. */
__attribute__((used)) static void (*resolve_under_lock(void))(void)
{
    hook_new_modules();
    return hook_new_modules;
}
EXPORT void leaktrail_hook_new_modules(void) __attribute__((ifunc("resolve_under_lock")));

/* A module linked without start-up code has not called __gmon_start__. It is hooked before its functions are handed
 * out. Like dlopen, these calls depend on who their caller is. */
#define LOOK_UP(name)                                                        \
    __attribute__((used)) static void *choose_##name(void)                   \
    {                                                                        \
        if (awaits_start_up)                                                 \
            DYNAMIC_NEXT(dlsym)(RTLD_DEFAULT, "leaktrail_hook_new_modules"); \
        return DYNAMIC_NEXT(name);                                           \
    }                                                                        \
    ARCH_EXPORT_TAIL_CALL(name, choose_##name)
LOOK_UP(dlsym);
LOOK_UP(dlvsym);

EXPORT int dlclose(void *handle)
{
    int result = DYNAMIC_NEXT(dlclose)(handle);
    catch_up();
    return result;
}

/* AddressSanitizer refuses to run after another preloaded library, in case that hides its malloc. The probe does not.
 */
EXPORT const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
