#include "recorder/handles/user.h"

#define LEAKTRAIL_DISABLE
#include "format/base/map.h"
#include "recorder/handles/buffers/lending.h"
#include "recorder/include/leaktrail.h"
#include "recorder/probe/order.h"

static const char *const names[] = {
    [LEAKTRAIL_ACQUIRE_] = "leaktrail_acquire",
    [LEAKTRAIL_RELEASE_] = "leaktrail_release",
    [LEAKTRAIL_USE_] = "leaktrail_use",
    [LEAKTRAIL_POOL_ALLOCATE_] = "leaktrail_pool_allocate",
    [LEAKTRAIL_POOL_FREE_] = "leaktrail_pool_free",
    [LEAKTRAIL_POOL_CLEAR_] = "leaktrail_pool_clear",
    [LEAKTRAIL_LEND_] = "leaktrail_lend",
    [LEAKTRAIL_TAKE_BACK_] = "leaktrail_take_back",
};

static uint64_t hash_type(const char *type)
{
    uint64_t hash = 0;
    while (*type)
        hash = map_hash_pair(hash, (uint8_t)*type++);
    return hash;
}

static void tell_handle(struct handle_call *call, enum handle_verb verb, const char *type, uint64_t value,
                        const char *text)
{
    handle_tell(call, verb, (struct handle_message){.kind = HANDLE_USER, .value = value, .variable = hash_type(type)},
                text);
}

static void tell_pool(struct handle_call *call, enum handle_verb verb, uint64_t pool, struct handle_message message,
                      const char *type)
{
    message.variable = pool;
    handle_tell(call, verb, message, type);
}

static void tell_block(enum message_kind kind, uint64_t address, const char *text)
{
    struct thread *thread = thread_enter();
    if (thread) {
        struct block_message message = {.address = address};
        memcpy(message.type, text, strnlen(text, sizeof message.type - 1));
        order_send(thread, kind, 0, &message, offsetof(struct block_message, type) + strlen(message.type));
        thread_leave(thread);
    }
}

static void mark(const char *name)
{
    struct thread *thread = thread_enter();
    if (thread) {
        thread_send_text(thread, REQUEST_MARK, 0, "", 0, name);
        thread_await_answer(thread);
        thread_leave(thread);
    }
}

/* This thread is not stopped for the scan, so no handler may run on it. */
static __attribute__((noinline)) uint64_t scan(void)
{
    KEEP_ERRNO();
    sigset_t mask = probe_block_signals();
    struct thread *thread = probe_in_borrowed_memory() ? NULL : thread_enter();
    int64_t number = 0;
    if (thread) {
        struct final_scan_message message = {.only_thread = *probe.single_threaded};
        unwind_to_caller_of(NULL, &message.context);
        message.context.tid = syscall(SYS_gettid);
        message.context.thread_pointer = arch_thread_pointer();
        number = thread_request(thread, REQUEST_SNAPSHOT, &message, sizeof message);
        thread_leave(thread);
    }
    probe_restore_signals(&mask);
    return number > 0 ? number : 0;
}

/* An operation of a newer header does nothing. */
static unsigned long serve(int operation, const char *text, unsigned long a, unsigned long b, unsigned long c)
{
    struct handle_call call = HANDLE_CALL((size_t)operation < COUNT_OF(names) ? names[operation] : NULL, NULL);
    if (!probe_start())
        return 0;
    text = text ?: "";
    switch (operation) {
    case LEAKTRAIL_IS_RECORDING_:
        return true;
    case LEAKTRAIL_ACQUIRE_:
        tell_handle(&call, HANDLE_ACQUIRE, text, a, text);
        return 0;
    case LEAKTRAIL_RELEASE_:
        tell_handle(&call, HANDLE_RELEASE, text, a, text);
        return 0;
    case LEAKTRAIL_USE_:
        tell_handle(&call, HANDLE_USE, text, a, text);
        return 0;
    case LEAKTRAIL_LABEL_:
        tell_handle(NULL, HANDLE_RELABEL, text, a, (const char *)b);
        return 0;
    case LEAKTRAIL_IGNORE_HANDLE_:
        tell_handle(NULL, HANDLE_IGNORE, text, a, text);
        return 0;
    case LEAKTRAIL_POOL_ALLOCATE_:
        if (a)
            tell_pool(&call, HANDLE_ACQUIRE, b, (struct handle_message){.kind = HANDLE_POOLED, .value = a, .size = c},
                      text);
        return 0;
    case LEAKTRAIL_POOL_FREE_:
        tell_pool(&call, HANDLE_RELEASE, b, (struct handle_message){.kind = HANDLE_POOLED, .value = a}, NULL);
        return 0;
    case LEAKTRAIL_POOL_CLEAR_:
        tell_pool(&call, HANDLE_RELEASE, b, (struct handle_message){.kind = HANDLE_POOL}, NULL);
        return 0;
    case LEAKTRAIL_TYPE_:
        tell_block(MESSAGE_TYPE, a, text);
        return 0;
    case LEAKTRAIL_IGNORE_:
        tell_block(MESSAGE_IGNORE, a, "");
        return 0;
    case LEAKTRAIL_MARK_:
        mark(text);
        return 0;
    case LEAKTRAIL_SCAN_:
        return scan();
    case LEAKTRAIL_LEND_:
        return lending_lend(&call, a, b, c == LEAKTRAIL_NO_ACCESS);
    case LEAKTRAIL_TAKE_BACK_:
        lending_take_back(&call, a);
        return 0;
    default:
        return 0;
    }
}

/* The note's description is the distance from itself to the module's pointer. */
static void answer_notes(const struct loaded_module *module, const Elf64_Phdr *segment)
{
    static const char owner[] = "leaktrail";
    uintptr_t at = module->dynamic.bias + segment->p_vaddr, end = at + segment->p_memsz;
    uintptr_t padding = segment->p_align == 8 ? 7 : 3;
    while (at + sizeof(Elf64_Nhdr) <= end) {
        const Elf64_Nhdr *note = (const Elf64_Nhdr *)at;
        uintptr_t description = (at + sizeof *note + note->n_namesz + padding) & ~padding;
        at = (description + note->n_descsz + padding) & ~padding;
        if (at > end || note->n_type != 1 || note->n_namesz != sizeof owner || note->n_descsz != sizeof(int32_t) ||
            memcmp(note + 1, owner, sizeof owner) != 0)
            continue;
        uintptr_t pointer = description + *(const int32_t *)description;
        const Elf64_Phdr *data = module_header(module, PT_LOAD, pointer);
        if (data && data->p_flags & PF_W)
            *(void **)pointer = serve;
        probe.marks_uninitialized |= probe.lobby->buffers == BUFFERS_STRICT;
        return;
    }
}

void user_hook(const struct loaded_module *module)
{
    for (const Elf64_Phdr *header = module->headers; header < module->headers + module->header_count; header++)
        if (header->p_type == PT_NOTE && module_header(module, PT_LOAD, module->dynamic.bias + header->p_vaddr))
            answer_notes(module, header);
}
