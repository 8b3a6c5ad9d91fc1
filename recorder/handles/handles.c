#include "recorder/handles/handles.h"

#include "recorder/probe/allocator.h"
#include "recorder/probe/order.h"

enum { SHORT_MESSAGE_BYTES = offsetof(struct handle_message, parent) };

__thread struct call_place handle_current_call;

static const struct loaded_module *calling_module(const struct handle_call *call)
{
    static __thread uint16_t recent[4];
    uint16_t *slot = &recent[(call->return_address >> 20) % COUNT_OF(recent)];
    if (call->return_address < modules[*slot].start || call->return_address >= modules[*slot].end)
        *slot = modules_slot_at(call->return_address);
    return &modules[*slot];
}

bool handle_call_is_from_library(const struct handle_call *call)
{
    /* A wrapped function that ends by jumping to another leaves its wrapper as the caller. */
    const struct loaded_module *caller = calling_module(call);
    return caller->traits & MODULE_IS_LIBRARY || caller->role == MODULE_PROBE;
}

bool handle_call_is_from_allocator(const struct handle_call *call)
{
    return allocator_depth || calling_module(call)->role == MODULE_ALLOCATOR;
}

/* A callback is known by lying in the program, or in the module that called the library. */
void handle_call_within(struct handle_call *call)
{
    if (call->caller.sp >= call->outer.sp) {
        call->outer = (struct call_place){0};
        return;
    }
    const struct loaded_module *caller = calling_module(call);
    call->nested = caller->end && caller->role != MODULE_PROGRAM && !(caller->traits & MODULE_IS_PROGRAM) &&
                   (call->outer.pc < caller->start || call->outer.pc >= caller->end);
}

static inline uint32_t send_name(struct thread *thread, const struct handle_call *call)
{
    uint32_t number = handle_call_number(call->name), *sent = &thread->call_names[number % CALL_NAME_SLOTS];
    if (unlikely(*sent != number || !number)) {
        struct call_message message = {number, modules_slot_at((uintptr_t)call->function)};
        thread_send_text(thread, MESSAGE_CALL, 0, &message, sizeof message, call->name);
        *sent = number;
    }
    return number;
}

uint32_t handle_call_send(struct thread *thread, struct handle_call *call)
{
    if (call->sent_to != thread || call->sent_head != thread->head)
        unwind(thread, call->caller);
    return send_name(thread, call);
}

static inline uint64_t order_key(const struct handle_message *message)
{
    if (!handle_kind_is(message->kind, HANDLE_RELATED))
        return message->value;
    return handle_kind_is(message->kind, HANDLE_SCOPED) ? message->variable : 0;
}

/* Sends the message's first `bytes`, and then the label if there is one. */
static inline __attribute__((always_inline)) void send(struct handle_call *call, enum handle_verb verb,
                                                       struct handle_message *message, size_t bytes, const char *label)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    message->key = order_key(message);
    message->nested = !call || call->nested;
    bool has_stack = !message->nested && handle_needs_stack(verb, message->kind, probe.free_stacks);
    if (has_stack)
        message->call = handle_call_send(thread, call);
    size_t length = label ? strnlen(label, PATH_MAX) : 0;
    uint32_t words = MESSAGE_WORDS(bytes + length);
    uint64_t *space = thread_reserve(thread, words);
    struct handle_message *sent = (struct handle_message *)space;
    space[words - 1] = 0;
    /* Field by field, since wide loads of what was just stored in narrow pieces stall. */
    sent->key = message->key, sent->value = message->value, sent->variable = message->variable;
    sent->call = message->call, sent->kind = message->kind, sent->parent_kind = message->parent_kind;
    sent->nested = message->nested;
    memcpy((char *)space + SHORT_MESSAGE_BYTES, (char *)message + SHORT_MESSAGE_BYTES, bytes - SHORT_MESSAGE_BYTES);
    if (length)
        memcpy((char *)space + bytes, label, length);
    order_publish(thread, message->key, MESSAGE_HANDLE, verb, words);
    if (has_stack)
        handle_call_sent(thread, call);
    thread_leave(thread);
}

static void send_short(struct handle_call *call, enum handle_verb verb, enum handle_kind kind, uint64_t value,
                       const void *variable)
{
    struct handle_message message = {.value = value, .variable = (uintptr_t)variable, .kind = kind};
    send(call, verb, &message, SHORT_MESSAGE_BYTES, NULL);
}

void handle_tell(struct handle_call *call, enum handle_verb verb, struct handle_message message, const char *label)
{
    send(call, verb, &message, sizeof message, label);
}

void handle_acquire(struct handle_call *call, enum handle_kind kind, uint64_t value,
                    const struct handle_details *details)
{
    if (!details || !(details->label || details->parent_kind || details->size || details->memory))
        return send_short(call, HANDLE_ACQUIRE, kind, value, details ? details->variable : NULL);
    struct handle_message message = {
        .value = value,
        .variable = (uintptr_t)details->variable,
        .kind = kind,
        .parent_kind = details->parent_kind,
        .parent = details->parent,
        .size = details->size,
        .memory = (uintptr_t)details->memory,
    };
    handle_tell(call, HANDLE_ACQUIRE, message, details->label);
}

void handle_release(struct handle_call *call, enum handle_kind kind, uint64_t value, const void *variable)
{
    send_short(call, HANDLE_RELEASE, kind, value, variable);
}

void handle_restore(struct handle_call *call, enum handle_kind kind, uint64_t value, const void *variable)
{
    send_short(call, HANDLE_RESTORE, kind, value, variable);
}

void handle_use(struct handle_call *call, enum handle_kind kind, uint64_t value)
{
    if (!call->nested)
        send_short(call, HANDLE_USE, kind, value, NULL);
}

void handle_relabel(enum handle_kind kind, uint64_t value, const char *label)
{
    handle_tell(NULL, HANDLE_RELABEL, (struct handle_message){.value = value, .kind = kind}, label);
}

void handles_mark_module(const struct loaded_module *module, enum module_trait traits)
{
    modules[module - modules].traits |= traits;
    thread_tell(MESSAGE_TRAITS, (uint64_t[]){module - modules, traits}, 2 * sizeof(uint64_t));
}
