#include "recorder/probe/mappings.h"

#include <sys/mman.h>
#include <sys/shm.h>

#include "recorder/handles/posix/raw_calls.h"
#include "recorder/probe/allocator.h"
#include "recorder/probe/hooks.h"
#include "recorder/probe/order.h"
#include "recorder/probe/own_stack.h"

/* What was known to be readable there may no longer be. */
static void note_change(uintptr_t start, uintptr_t end)
{
    probe_memory_changes();
    if (own_stack_avoid(start, end))
        threads_forget_stacks();
}

static void send_range(enum message_kind kind, enum map_call call, struct caller caller, const void *return_address,
                       const void *start, uintptr_t end, int fd)
{
    note_change((uintptr_t)start, end);
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    struct map_message message = {
        .start = (uintptr_t)start,
        .end = end,
        .fd = fd,
        .for_allocator =
            allocator_depth || modules[modules_slot_at((uintptr_t)return_address)].role == MODULE_ALLOCATOR,
    };
    if (!message.for_allocator && (kind == MESSAGE_MAP || probe.free_stacks))
        unwind(thread, caller);
    order_send(thread, kind, call, &message, sizeof message);
    thread_leave(thread);
}

#define SEND_FILE(kind, call, start, end, fd) \
    send_range(kind, call, ARCH_CALLER(), __builtin_return_address(0), start, end, fd)
#define SEND(kind, call, start, end) SEND_FILE(kind, call, start, end, -1)

/* A program may replace either name, and call the other. */
#define WRAP_MMAP(name)                                                                                               \
    static void *wrap_##name(void *hint, size_t length, int protection, int flags, int fd, off_t offset)              \
    {                                                                                                                 \
        void *start = DYNAMIC_FIRST(name)(hint, length, protection, flags, fd, offset);                               \
        if (start != MAP_FAILED)                                                                                      \
            SEND_FILE(MESSAGE_MAP, MAP_CALL_MMAP, start, (uintptr_t)start + length, flags & MAP_ANONYMOUS ? -1 : fd); \
        return start;                                                                                                 \
    }
WRAP_MMAP(mmap)
WRAP_MMAP(mmap64)

static int wrap_munmap(void *start, size_t length)
{
    if ((uintptr_t)start % getpagesize() == 0 && length && length <= FRAME_ADDRESS_MASK)
        SEND(MESSAGE_UNMAP, MAP_CALL_MMAP, start, (uintptr_t)start + length);
    return DYNAMIC_FIRST(munmap)(start, length);
}

/* The old range is given up beforehand, as another thread may be handed it at once. */
static void *wrap_mremap(void *old, size_t old_length, size_t length, int flags, void *target)
{
    enum { KEEPS_OLD_RANGE = 4 };
    bool releases = old_length && (uintptr_t)old % getpagesize() == 0 && !(flags & KEEPS_OLD_RANGE);
    if (releases)
        SEND(MESSAGE_REMAP, MAP_CALL_MREMAP, old, (uintptr_t)old + old_length);
    void *start = DYNAMIC_FIRST(mremap)(old, old_length, length, flags, target);
    if (start != MAP_FAILED)
        SEND(MESSAGE_MAP, MAP_CALL_MREMAP, start, (uintptr_t)start + length);
    else if (releases)
        SEND(MESSAGE_REMAP_FAILED, MAP_CALL_MREMAP, old, (uintptr_t)old + old_length);
    return start;
}

static void *wrap_shmat(int id, const void *hint, int flags)
{
    void *start = DYNAMIC_FIRST(shmat)(id, hint, flags);
    KEEP_ERRNO();
    struct shmid_ds segment;
    if (start != (void *)-1 && !shmctl(id, IPC_STAT, &segment))
        SEND(MESSAGE_MAP, MAP_CALL_SHMAT, start, (uintptr_t)start + segment.shm_segsz);
    return start;
}

static int wrap_shmdt(const void *start)
{
    SEND(MESSAGE_UNMAP, MAP_CALL_SHMAT, start, (uintptr_t)start + 1);
    return DYNAMIC_FIRST(shmdt)(start);
}

static inline __attribute__((always_inline)) void send_moved_break(const char *old, const char *now)
{
    if (now > old)
        SEND(MESSAGE_MAP, MAP_CALL_SBRK, old, (uintptr_t)now);
    else if (now < old)
        SEND(MESSAGE_UNMAP, MAP_CALL_SBRK, now, (uintptr_t)old);
}

static void *wrap_sbrk(intptr_t increment)
{
    char *old = DYNAMIC_FIRST(sbrk)(increment);
    if (old != (void *)-1)
        send_moved_break(old, old + increment);
    return old;
}

static int wrap_brk(void *end)
{
    const char *old = sbrk(0);
    int result = DYNAMIC_FIRST(brk)(end);
    send_moved_break(old, sbrk(0));
    return result;
}

static int wrap_mprotect(void *start, size_t length, int protection)
{
    if (!(protection & PROT_READ))
        note_change((uintptr_t)start, (uintptr_t)start + length);
    return DYNAMIC_FIRST(mprotect)(start, length, protection);
}

void mappings_hook(const struct loaded_module *module)
{
    /* syscall is among them since one pass over the relocations is cheaper than two. */
    static const struct hook hooks[] = {
        {"mmap", wrap_mmap, NULL},         {"mmap64", wrap_mmap64, NULL}, {"munmap", wrap_munmap, NULL},
        {"mremap", wrap_mremap, NULL},     {"shmat", wrap_shmat, NULL},   {"shmdt", wrap_shmdt, NULL},
        {"sbrk", wrap_sbrk, NULL},         {"brk", wrap_brk, NULL},       {"syscall", raw_call, NULL},
        {"mprotect", wrap_mprotect, NULL},
    };
    /* UCX's libucm takes the addresses of these functions in order to patch their code. */
    if (module->role != MODULE_LIBC && module->role != MODULE_LOADER && !dynamic_find(&module->dynamic, "ucm_mmap"))
        hooks_import(module, hooks, COUNT_OF(hooks));
}
