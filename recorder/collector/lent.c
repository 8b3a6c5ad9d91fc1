#include "recorder/collector/lent.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "format/base/memory.h"
#include "recorder/collector/checks.h"
#include "recorder/collector/heap.h"
#include "recorder/collector/misuses.h"

/* An entry of `blocks`. */
union block_loans {
    struct {
        uint32_t count, latest;
    };
    uint64_t word;
};

static void attach(struct image *image, struct lent_buffer *loan, uint64_t serial)
{
    uint64_t *entry = map_put(&image->lent.blocks, serial);
    union block_loans loans = {.word = *entry};
    loans.count++;
    loans.latest = loan - image->lent.all.at;
    *entry = loans.word;
}

static void detach(struct lent *lent, uint64_t serial)
{
    uint64_t *entry = map_find(&lent->blocks, serial);
    if (!entry)
        return;
    union block_loans loans = {.word = *entry};
    loans.count--;
    *entry = loans.word;
    if (!loans.count)
        map_remove(&lent->blocks, serial);
}

/* Notes an object that the loan lies in. The first is its home. */
static void settle(struct image *image, struct lent_buffer *loan, const struct container *container, bool first)
{
    if (first) {
        loan->home = container->kind;
        loan->home_start = container->range.start;
        loan->block = container->block ? *container->block : (struct live_block){0};
        loan->name = container->name;
        image->lent.in_mappings += loan->number && container->kind == IN_MAPPING;
    }
    if (!loan->number || container->kind != IN_BLOCK || (!first && container->block->serial == loan->block.serial))
        return;
    if (!first)
        array_push(&loan->other_blocks, container->block->serial);
    attach(image, loan, container->block->serial);
}

static struct lent_buffer *new_loan(struct lent *lent, uint64_t number)
{
    if (!lent->vacant.count) {
        array_push(&lent->vacant, lent->all.count);
        array_resize(&lent->all, lent->all.count + 1);
    }
    uint32_t index = lent->vacant.at[--lent->vacant.count];
    *map_put(&lent->by_number, number) = index + 1;
    return &lent->all.at[index];
}

/* Programs gather into separate blocks by giving the distances between them as displacements. */
static bool ends_in_own_block(const struct image *image, const struct loan_span *span, const struct container *first)
{
    const struct live_block *last = span->last_run ? live_find(&image->live, span->last_run) : NULL;
    return last && first->kind == IN_BLOCK && first->range.start == span->start &&
           span->end - span->last_run <= live_size(last);
}

static void begin(struct image *image, struct reader *reader, const struct loan_message *message,
                  const struct loan_span *spans, uint32_t span_count)
{
    struct lent_buffer *loan = message->number ? new_loan(&image->lent, message->number) : &reader->brief_loan;
    memory_clear(loan, sizeof *loan);
    loan->number = message->number;
    loan->range = (struct range){message->key, message->high};
    loan->request = message->request;
    loan->lender = reader;
    loan->call = message->call;
    loan->role = message->role;
    loan->grain = message->grain;
    loan->sparse = message->bytes != message->high - message->key;
    if (loan->number)
        loan->object = stream_acquire(image->stream, CLASS_LOAN, misuses_site(image, reader, loan), message->bytes, 0);
    for (uint32_t i = 0; i < span_count; i++) {
        struct loan_span span = spans[i];
        struct container container = bounds_find(image, reader, &span);
        struct range range = {span.start, span.end};
        bool fits = container.kind == IN_UNKNOWN || container.kind == IN_MAPPING ||
                    (container.kind != IN_FREED_BLOCK && range.start >= container.range.start &&
                     range.end <= container.range.end);
        if (!fits && !ends_in_own_block(image, &span, &container))
            misuses_misplaced(image, reader, loan, range, &container);
        if (container.kind == IN_BLOCK && !range_holds(container.range, range.start))
            container = (struct container){0};
        settle(image, loan, &container, !i);
    }
}

static struct lent_buffer *find(const struct lent *lent, uint64_t number)
{
    uint64_t index = map_get(&lent->by_number, number);
    return index ? &lent->all.at[index - 1] : NULL;
}

static void end(struct image *image, struct reader *reader, struct lent_buffer *loan, uint32_t call)
{
    struct lent *lent = &image->lent;
    if (loan->suspect == reader)
        misuses_confirm_freed(image, reader, loan);
    bool wants_stack = loan->check || image->collector->options->free_stacks;
    stack_id stack = wants_stack && call ? wrapped_stack(image, reader, call) : 0;
    if (loan->check)
        checks_relate(image, checks_amend(image->collector, loan->check), "completed at", stack);
    stream_release(image->stream, CLASS_LOAN, loan->object, image->collector->options->free_stacks ? stack : 0);
    if (loan->home == IN_BLOCK)
        detach(lent, loan->block.serial);
    array_each(serial, &loan->other_blocks)
        detach(lent, *serial);
    array_free(&loan->other_blocks);
    lent->in_mappings -= loan->home == IN_MAPPING;
    map_remove(&lent->by_number, loan->number);
    loan->number = 0;
    array_push(&lent->vacant, loan - lent->all.at);
}

bool lent_apply(struct image *image, struct reader *reader, enum loan_verb verb, const uint64_t *body, uint32_t words)
{
    struct loan_message message;
    if (verb == LOAN_END && words == MESSAGE_WORDS(sizeof(struct loan_end_message))) {
        const struct loan_end_message *ending = (const struct loan_end_message *)body;
        struct lent_buffer *loan = find(&image->lent, ending->number);
        if (loan)
            end(image, reader, loan, ending->call);
        return true;
    }
    if (words < MESSAGE_WORDS(sizeof message))
        return false;
    memcpy(&message, body, sizeof message);
    if (message.role >= LOAN_ROLES || message.number == MAP_NO_KEY ||
        message.fault >= (verb == LOAN_SKIPPED ? LOAN_OBSTACLES : LOAN_FAULTS))
        return false;
    if (verb == LOAN_BEGIN || verb == LOAN_BRIEF) {
        begin(image, reader, &message, ((const struct loan_message *)body)->spans,
              (words * sizeof *body - sizeof message) / sizeof(struct loan_span));
        return true;
    }
    struct lent_buffer *loan = message.number ? find(&image->lent, message.number) : &reader->brief_loan;
    if (verb == LOAN_FAULT && loan)
        misuses_reported(
            image, reader, loan, &message,
            message.fault == FAULT_OVERLAP && message.other != MAP_NO_KEY ? find(&image->lent, message.other) : NULL);
    else if (verb == LOAN_SKIPPED)
        image->lent.skipped[message.fault]++;
    return verb <= LOAN_FAULT;
}

static bool lies_in(const struct lent_buffer *loan, uint64_t serial)
{
    array_each(other, &loan->other_blocks)
        if (*other == serial)
            return true;
    return loan->number && loan->home == IN_BLOCK && loan->block.serial == serial;
}

void lent_block_freed(struct image *image, struct reader *reader, bool has_stack)
{
    struct lent *lent = &image->lent;
    struct freed_block *freed = &image->freed.at[(image->freed_count - 1) % REMEMBERED_FREES];
    union block_loans loans = {.word = map_get(&lent->blocks, freed->block.serial)};
    if (!loans.count)
        return;
    struct lent_buffer *loan = &lent->all.at[loans.latest];
    for (size_t i = 0; !lies_in(loan, freed->block.serial) && i < lent->all.count; i++)
        loan = &lent->all.at[i];
    map_remove(&lent->blocks, freed->block.serial);
    if (has_stack)
        freed->stack = stacks_define(&image->collector->stacks, &reader->stack, heap_entry(image, freed->call));
    misuses_freed(image, reader, loan, freed, frees_stack(image, freed));
}

void lent_unmapped(struct image *image, struct reader *reader, struct range range, stack_id stack)
{
    for (size_t i = 0; image->lent.in_mappings && i < image->lent.all.count; i++) {
        struct lent_buffer *loan = &image->lent.all.at[i];
        struct range used = loan->sparse ? (struct range){loan->range.start, loan->range.start + 1} : loan->range;
        if (loan->number && loan->home == IN_MAPPING && !loan->freed && range_overlap(used, range).end)
            misuses_freed(image, reader, loan, NULL, stack);
    }
}

void lent_end(struct image *image)
{
    static const char *const reasons[] = {
        [OBSTACLE_UNREADABLE] = "the CPU cannot read them, as with GPU memory",
        [OBSTACLE_DATATYPE] = "their datatypes are unknown or have over a million runs of bytes",
        [OBSTACLE_TOO_MANY] = "over a million operations were pending",
    };
    const uint64_t *skipped = image->lent.skipped;
    char text[200];
    for (size_t i = 0; i < sizeof reasons / sizeof *reasons; i++) {
        snprintf(text, sizeof text, "Buffers skipped because %s: %" PRIu64 ".", reasons[i], skipped[i]);
        if (skipped[i])
            image_note(image, text);
    }
    if (skipped[OBSTACLE_NO_WATCHPOINTS])
        image_note(image, "Hardware watchpoints are not available, so reads of receive buffers went unseen and changes "
                          "are found without their line.");
}

void lent_free(struct lent *lent)
{
    array_each(loan, &lent->all)
        array_free(&loan->other_blocks);
    array_free(&lent->all);
    array_free(&lent->vacant);
    map_free(&lent->by_number);
    map_free(&lent->blocks);
    bounds_free(&lent->bounds);
}
