#include "recorder/handles/buffers/tell.h"
#include "recorder/probe/order.h"

enum { MESSAGE_HEAD_WORDS = MESSAGE_WORDS(sizeof(struct loan_message)) };

static uintptr_t stack_base(const struct unwinder *unwinder)
{
    return unwinder->depth ? unwinder->kept[1].sp : 0;
}

static struct loan_span span_at(const struct unwinder *unwinder, uintptr_t start, uintptr_t end)
{
    const struct kept_frame *frame = &unwinder->kept[unwinder->depth];
    if (start >= stack_base(unwinder) || start < frame->sp)
        return (struct loan_span){.start = start, .end = end};
    while (start >= frame[-1].sp)
        frame--;
    return (struct loan_span){.start = start,
                              .end = end,
                              .frame = frame - unwinder->kept,
                              .from_cfa = start - frame[-1].sp,
                              .from_sp = start - frame->sp,
                              .from_fp = start - frame->fp};
}

/* Of many runs, those at both ends are the likeliest to stick out of their objects. */
static uint32_t fill_spans(const struct unwinder *unwinder, const struct buffer *buffer, struct loan_span *spans)
{
    const struct layout *layout = buffer->layout;
    if (!layout || !layout->scattered) {
        *spans = span_at(unwinder, buffer->low, buffer->high);
        if (layout && layout->count > 1)
            spans->last_run = buffer->low - layout->low + layout->runs[layout->count - 1].offset;
        return 1;
    }
    uint32_t count = layout->count < MAX_LOAN_SPANS ? layout->count : MAX_LOAN_SPANS;
    uintptr_t base = buffer->low - layout->low;
    for (uint32_t i = 0; i < count; i++) {
        const struct byte_run *run = &layout->runs[i < count / 2 ? i : layout->count - count + i];
        spans[i] = span_at(unwinder, base + run->offset, base + run_end(run));
    }
    return count;
}

uintptr_t tell_begin(struct handle_call *call, uint64_t number, const struct buffer *buffer, enum loan_role role,
                     uint64_t request)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return 0;
    uint32_t name = handle_call_send(thread, call), span_words = MESSAGE_WORDS(sizeof(struct loan_span));
    struct loan_message *message =
        thread_reserve(thread, MESSAGE_HEAD_WORDS + (buffer->layout ? MAX_LOAN_SPANS : 1) * span_words);
    *message = (struct loan_message){.key = buffer->low,
                                     .number = number,
                                     .call = name,
                                     .role = role,
                                     .grain = buffer->grain,
                                     .bytes = buffer_bytes(buffer),
                                     .high = buffer->high,
                                     .request = request};
    uint32_t spans = fill_spans(&thread->unwinder, buffer, message->spans);
    uintptr_t base = message->spans[0].frame ? stack_base(&thread->unwinder) : 0;
    order_publish(thread, buffer->low, MESSAGE_LOAN, number ? LOAN_BEGIN : LOAN_BRIEF,
                  MESSAGE_HEAD_WORDS + spans * span_words);
    handle_call_sent(thread, call);
    thread_leave(thread);
    return base;
}

uintptr_t tell_stack_base(struct handle_call *call)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return 0;
    handle_call_send(thread, call);
    handle_call_sent(thread, call);
    uintptr_t base = stack_base(&thread->unwinder);
    thread_leave(thread);
    return base;
}

static void tell(struct handle_call *call, enum loan_verb verb, struct loan_message message)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    message.call = call ? handle_call_send(thread, call) : 0;
    *(struct loan_message *)thread_reserve(thread, MESSAGE_HEAD_WORDS) = message;
    order_publish(thread, message.key, MESSAGE_LOAN, verb, MESSAGE_HEAD_WORDS);
    if (call)
        handle_call_sent(thread, call);
    thread_leave(thread);
}

void tell_end(struct handle_call *call, uint64_t number, const struct buffer *buffer)
{
    enum { WORDS = MESSAGE_WORDS(sizeof(struct loan_end_message)) };
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    uint32_t name = handle_call_send(thread, call);
    *(struct loan_end_message *)thread_reserve(thread, WORDS) =
        (struct loan_end_message){.key = buffer->low, .number = number, .call = name};
    order_publish(thread, buffer->low, MESSAGE_LOAN, LOAN_END, WORDS);
    handle_call_sent(thread, call);
    thread_leave(thread);
}

void tell_fault(struct handle_call *call, struct loan_message message, struct stretch bytes)
{
    message.start = bytes.start;
    message.end = bytes.end;
    tell(call, LOAN_FAULT, message);
}

void tell_skipped(enum loan_obstacle obstacle)
{
    tell(NULL, LOAN_SKIPPED, (struct loan_message){.fault = obstacle});
}
