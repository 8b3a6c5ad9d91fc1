/* What only libgcc's unwinder can do: signal frames, DWARF expressions, and registers other than the frame pointer. */
#include <unwind.h>

#include "recorder/probe/modules.h"
#include "recorder/probe/thread.h"

enum { MAX_FRAMES_SEARCHED = 24 };

struct collected_stack {
    struct thread *thread;
    uintptr_t first_sp;
    uint64_t *words; /* innermost first */
    uint32_t count;
    uint64_t cut;
};

static _Unwind_Reason_Code collect(struct _Unwind_Context *frame, void *context)
{
    struct collected_stack *stack = context;
    int interrupted;
    uintptr_t pc = _Unwind_GetIPInfo(frame, &interrupted);
    if (!stack->count && _Unwind_GetCFA(frame) < stack->first_sp)
        return _URC_NO_REASON;
    stack->cut = !pc ? 0 : stack->count == MAX_STACK_FRAMES ? FRAME_TOO_DEEP : FRAME_NO_UNWIND_DATA;
    if (stack->cut != FRAME_NO_UNWIND_DATA)
        return _URC_END_OF_STACK;
    uint64_t slot = modules_discover(stack->thread, pc);
    stack->words[stack->count++] =
        slot ? slot << FRAME_SLOT_SHIFT | pc | (interrupted ? FRAME_WAS_INTERRUPTED : 0) : FRAME_GENERATED_CODE;
    if (modules[slot].role == MODULE_LOADER)
        stack->cut = 0;
    /* libgcc would read the code at an address that it does not know, which may be none. */
    return slot || !*probe.recording ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void unwind_by_system(struct thread *thread, uintptr_t sp)
{
    KEEP_ERRNO();
    struct collected_stack stack = {.thread = thread, .first_sp = sp, .words = (uint64_t *)thread->unwinder.walked};
    _Unwind_Backtrace(collect, &stack);
    if (stack.cut)
        stack.words[stack.count++] = stack.cut;
    uint64_t *words = thread_reserve(thread, stack.count);
    for (uint32_t i = 0; i < stack.count; i++)
        words[i] = stack.words[stack.count - 1 - i];
    thread->unwinder.depth = 0;
    thread_publish(thread, MESSAGE_STACK, 0, stack.count, 0);
}

struct caller_search {
    uintptr_t function;
    bool passes_libc;
    struct thread_context *context;
    unsigned frames;
    bool take_next, found;
};

static void take_context(struct _Unwind_Context *frame, struct thread_context *context)
{
    static const int callee_saved[] = ARCH_CALLEE_SAVED;
    context->stack_pointer = _Unwind_GetCFA(frame);
    context->pc = _Unwind_GetIP(frame);
    context->in_system_call = false;
    context->register_count = COUNT_OF(callee_saved);
    for (size_t i = 0; i < COUNT_OF(callee_saved); i++)
        context->registers[i] = _Unwind_GetGR(frame, callee_saved[i]);
}

static _Unwind_Reason_Code find_caller(struct _Unwind_Context *frame, void *context)
{
    struct caller_search *search = context;
    uint32_t slot = modules_slot_at(_Unwind_GetIP(frame));
    enum module_role role = modules[slot].role;
    if (search->take_next)
        take_context(frame, search->context);
    if (!slot || ++search->frames == MAX_FRAMES_SEARCHED)
        return _URC_END_OF_STACK;
    if (search->found)
        return search->passes_libc && role == MODULE_LIBC ? _URC_NO_REASON : _URC_END_OF_STACK;
    search->found = search->function && _Unwind_GetRegionStart(frame) == search->function;
    search->take_next = search->found || (search->take_next && role == MODULE_PROBE);
    return search->take_next || search->function ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static bool search_stack(struct caller_search search)
{
    search.take_next = true;
    _Unwind_Backtrace(find_caller, &search);
    return search.found;
}

bool unwind_to_caller_of(const void *function, struct thread_context *context)
{
    return search_stack((struct caller_search){.function = (uintptr_t)function, .context = context});
}

bool unwind_past_abort(struct thread_context *context)
{
    return search_stack(
        (struct caller_search){.function = (uintptr_t)dynamic_next("abort"), .passes_libc = true, .context = context});
}
