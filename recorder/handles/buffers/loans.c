#include "recorder/handles/buffers/loans.h"

#include "recorder/handles/buffers/pool.h"
#include "recorder/handles/buffers/readable.h"
#include "recorder/handles/buffers/tell.h"
#include "recorder/handles/buffers/watch.h"

enum {
    MOST_TRANSFERS = 1 << 20,
    LARGEST_COPY = 64 << 20,
    MOST_COPIED_BYTES = 1 << 30,
    COPY_ALIGNMENT = 64, /* the pool's */
};

static const uint8_t usual_roles[] = {[BUFFER_READ] = LOAN_SEND,
                                      [BUFFER_WRITTEN] = LOAN_RECEIVE,
                                      [BUFFER_UPDATED] = LOAN_RECEIVE,
                                      [BUFFER_EXPOSED] = LOAN_KEPT};

/* Under the pool's lock. */
static size_t transfer_count, copied_bytes;
static uint64_t last_number;

/* NOLINTBEGIN(bugprone-macro-parentheses): `each` is a name being declared. */
#define loans_each(each, transfer) \
    for (struct loan *each = (transfer)->loans; each < (transfer)->loans + (transfer)->count; each++)
/* NOLINTEND(bugprone-macro-parentheses) */

static void report(struct handle_call *call, uint64_t number, const struct buffer *buffer, enum loan_fault fault,
                   struct stretch bytes)
{
    if (unlikely(bytes.end))
        tell_fault(call, (struct loan_message){.key = buffer->low, .number = number, .fault = fault}, bytes);
}

static bool conflict(const struct buffer *first, const struct buffer *second)
{
    return first->access != BUFFER_EXPOSED && second->access != BUFFER_EXPOSED &&
           (first->access != BUFFER_READ || second->access != BUFFER_READ);
}

/* Under the lock, which keeps the other loan from ending before the collector hears of this. */
static bool judge_pending(struct handle_call *call, uint64_t number, const struct buffer *buffer)
{
    struct stretch shared;
    struct loan *other = (struct loan *)pending_find(buffer, &shared);
    if (likely(!other))
        return false;
    struct loan_message message = {.key = other->pending.buffer.low, .number = number, .fault = FAULT_OVERLAP};
    message.other = other->number;
    tell_fault(call, message, shared);
    return other->blamed = true;
}

/* Compares a buffer with itself, with those before it in its call, and then with the pending ones. */
static bool judge_overlaps(struct handle_call *call, uint64_t number, const struct buffer *buffer,
                           const struct buffer *const *earlier, unsigned earlier_count)
{
    if (buffer->access == BUFFER_EXPOSED)
        return false;
    if (buffer->access != BUFFER_READ && buffer->layout)
        report(call, number, buffer, FAULT_REPEATED, overlap_within(buffer));
    for (unsigned i = 0; i < earlier_count; i++) {
        struct stretch shared =
            conflict(buffer, earlier[i]) ? overlap_between(buffer, earlier[i]) : (struct stretch){0};
        report(call, number, buffer, FAULT_ALIASED, shared);
        if (shared.end)
            return true;
    }
    return judge_pending(call, number, buffer);
}

static void judge_initialization(struct handle_call *call, uint64_t number, const struct buffer *buffer)
{
    if (unlikely(probe.marks_uninitialized) && buffer->access == BUFFER_READ && buffer_is_readable(buffer))
        report(call, number, buffer, FAULT_UNINITIALIZED, contents_uninitialized(buffer));
}

void buffers_check(struct handle_call *call, struct buffer_list *buffers)
{
    const struct buffer *earlier[MAX_BUFFERS];
    for (unsigned i = 0; i < buffers->count; i++) {
        const struct buffer *buffer = earlier[i] = &buffers->at[i];
        tell_begin(call, 0, buffer, usual_roles[buffer->access], 0);
        judge_initialization(call, 0, buffer);
        pool_lock();
        judge_overlaps(call, 0, buffer, earlier, i);
        pool_unlock();
    }
    for (unsigned i = 0; i < buffers->count; i++)
        layout_release(buffers->at[i].layout);
}

static size_t transfer_size(unsigned loans)
{
    return sizeof(struct transfer) + loans * sizeof(struct loan);
}

struct transfer *transfer_create(struct buffer_list *buffers)
{
    if (!buffers->count)
        return NULL;
    pool_lock();
    struct transfer *transfer = transfer_count < MOST_TRANSFERS ? pool_take(transfer_size(buffers->count)) : NULL;
    transfer_count += transfer != NULL;
    pool_unlock();
    if (unlikely(!transfer)) {
        for (unsigned i = 0; i < buffers->count; i++) {
            tell_skipped(OBSTACLE_TOO_MANY);
            layout_release(buffers->at[i].layout);
        }
        return NULL;
    }
    *transfer = (struct transfer){.count = buffers->count};
    memcpy(transfer->roles, usual_roles, sizeof usual_roles);
    loans_each(loan, transfer) {
        memset(&loan->number, 0, offsetof(struct loan, digest) - offsetof(struct loan, number));
        loan->pending.buffer = buffers->at[loan - transfer->loans];
    }
    return transfer;
}

/* A copy is aligned like its buffer. */
static size_t copy_size(const struct buffer *buffer)
{
    return buffer->high - (buffer->low & -(uintptr_t)COPY_ALIGNMENT);
}

static unsigned char *new_copy(const struct buffer *buffer)
{
    size_t size = copy_size(buffer);
    pool_lock();
    unsigned char *copy =
        buffer->high - buffer->low <= LARGEST_COPY && copied_bytes + size <= MOST_COPIED_BYTES ? pool_take(size) : NULL;
    copied_bytes += copy ? size : 0;
    pool_unlock();
    return copy ? copy + buffer->low % COPY_ALIGNMENT : NULL;
}

static void free_copy(const struct buffer *buffer, unsigned char *copy)
{
    if (!copy)
        return;
    pool_give(copy - buffer->low % COPY_ALIGNMENT, copy_size(buffer));
    copied_bytes -= copy_size(buffer);
}

void transfer_redirect(struct transfer *transfer, uintptr_t *arguments)
{
    loans_each(loan, transfer) {
        const struct buffer *buffer = &loan->pending.buffer;
        if (buffer->access != BUFFER_WRITTEN || buffer->argument == NO_STAND_IN)
            continue;
        if (!buffer_is_readable(buffer)) {
            tell_skipped(OBSTACLE_UNREADABLE);
        } else if ((loan->original = new_copy(buffer)) && (loan->stand_in = new_copy(buffer))) {
            arguments[buffer->argument] += (uintptr_t)loan->stand_in - buffer->low;
            transfer->redirected = true;
        }
    }
}

void transfer_begin(struct handle_call *call, struct transfer *transfer)
{
    if (!transfer || transfer->begun)
        return;
    transfer->begun = true;
    pool_lock();
    loans_each(loan, transfer)
        loan->number = ++last_number;
    pool_unlock();
    const struct buffer *earlier[MAX_BUFFERS];
    loans_each(loan, transfer) {
        const struct buffer *buffer = earlier[loan - transfer->loans] = &loan->pending.buffer;
        loan->stack_base = tell_begin(call, loan->number, buffer, transfer->roles[buffer->access], transfer->request);
        loan->posted_from = call->caller.pc;
        judge_initialization(call, loan->number, buffer);
        loan->compared = loan->stand_in && buffer_is_readable(buffer);
        if (loan->compared) {
            contents_copy(buffer, loan->original);
            contents_copy(buffer, loan->stand_in);
        }
        pool_lock();
        loan->blamed = judge_overlaps(call, loan->number, buffer, earlier, loan - transfer->loans);
        if (buffer->access != BUFFER_EXPOSED)
            pending_insert(&loan->pending);
        pool_unlock();
    }
}

static void note_contents(struct loan *loan, bool strict)
{
    const struct buffer *buffer = &loan->pending.buffer;
    loan->compared = buffer_is_readable(buffer);
    if (unlikely(!loan->compared))
        tell_skipped(OBSTACLE_UNREADABLE);
    else if (unlikely(strict) && (loan->original = loan->original ?: new_copy(buffer)))
        contents_copy(buffer, loan->original);
    else
        contents_digest(buffer, &loan->digest);
}

/* The message is already on its way, so this work does not delay it. */
void transfer_posted(struct transfer *transfer)
{
    if (!transfer || !transfer->begun)
        return;
    bool strict = buffers_mode() == BUFFERS_STRICT;
    loans_each(loan, transfer) {
        const struct buffer *buffer = &loan->pending.buffer;
        if (buffer->access == BUFFER_READ)
            note_contents(loan, strict);
        if (unlikely(strict) && buffer->access != BUFFER_EXPOSED && !loan->watch && !loan->blamed)
            loan->watch = watch_begin(buffer, loan->number, loan->posted_from);
    }
}

/* Returns whether the buffer still exists. */
static bool judge_contents(struct handle_call *call, const struct loan *loan)
{
    const struct buffer *buffer = &loan->pending.buffer;
    if (loan->stack_base && buffer->high <= call->caller.sp && tell_stack_base(call) == loan->stack_base) {
        report(call, loan->number, buffer, FAULT_OUT_OF_SCOPE, (struct stretch){buffer->low, buffer->high});
        return false;
    }
    if (!loan->compared || loan->blamed || !buffer_is_readable(buffer))
        return true;
    struct stretch changed = loan->original ? contents_differ_from_copy(buffer, loan->original)
                                            : contents_differ_from_digest(buffer, &loan->digest);
    if (unlikely(changed.end)) {
        report(call, loan->number, buffer, FAULT_CHANGED, changed);
        watch_learn(loan->posted_from, changed.start - buffer->low);
    }
    return true;
}

void transfer_disown(struct handle_call *call, struct transfer *transfer)
{
    if (!transfer || !transfer->begun)
        return;
    transfer->begun = false;
    loans_each(loan, transfer) {
        if (unlikely(loan->watch))
            watch_end(loan->watch);
        loan->watch = NULL;
        if (loan->pending.buffer.access != BUFFER_EXPOSED) {
            pool_lock();
            pending_remove(&loan->pending);
            pool_unlock();
        }
        loan->compared &= judge_contents(call, loan);
        tell_end(call, loan->number, &loan->pending.buffer);
    }
}

void transfer_end(struct handle_call *call, struct transfer *transfer)
{
    if (!transfer)
        return;
    transfer_disown(call, transfer);
    loans_each(loan, transfer) {
        if (unlikely(loan->stand_in) && loan->compared && buffer_is_readable(&loan->pending.buffer))
            contents_deliver(&loan->pending.buffer, loan->stand_in, loan->original);
        loan->compared = false;
    }
}

void transfer_free(struct handle_call *call, struct transfer *transfer)
{
    if (!transfer)
        return;
    transfer_end(call, transfer);
    loans_each(loan, transfer)
        layout_release(loan->pending.buffer.layout);
    pool_lock();
    loans_each(loan, transfer) {
        free_copy(&loan->pending.buffer, loan->original);
        free_copy(&loan->pending.buffer, loan->stand_in);
    }
    pool_give(transfer, transfer_size(transfer->count));
    transfer_count--;
    pool_unlock();
}
