#include "recorder/collector/misuses.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "recorder/collector/checks.h"
#include "recorder/collector/frees.h"
#include "recorder/collector/heap.h"
#include "recorder/collector/solitude.h"

static const char *const role_names[LOAN_ROLES] = {
    [LOAN_SEND] = "send buffer", [LOAN_RECEIVE] = "receive buffer",     [LOAN_WINDOW] = "window memory",
    [LOAN_KEPT] = "buffer",      [LOAN_READ_ONLY] = "read-only buffer", [LOAN_NO_ACCESS] = "no-access buffer",
};

struct phrase {
    char text[200];
};

static __attribute__((format(printf, 1, 2))) struct phrase phrase(const char *format, ...)
{
    struct phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
    va_end(arguments);
    return phrase;
}

static struct phrase name_bytes(struct range bytes, uint64_t origin)
{
    int64_t first = (int64_t)(bytes.start - origin), last = (int64_t)(bytes.end - origin) - 1;
    return first == last ? phrase("byte %" PRId64, first) : phrase("bytes %" PRId64 " to %" PRId64, first, last);
}

static struct phrase name_object(enum container_kind kind, const char *name, uint64_t size)
{
    if (kind == IN_GLOBAL || kind == IN_LOCAL)
        return phrase("the %s variable `%s`", kind == IN_GLOBAL ? "global" : "local", name);
    return phrase("a heap block of %" PRIu64 " bytes", size);
}

/* Such as "the send buffer of MPI_Isend (64 bytes, the local variable `out`)". */
static struct phrase name_loan(const struct image *image, const struct lent_buffer *loan)
{
    uint64_t offset = loan->range.start - loan->home_start;
    struct phrase object = name_object(loan->home, loan->name, live_size(&loan->block));
    struct phrase home = loan->home == IN_UNKNOWN || loan->home == IN_MAPPING ? phrase("%s", "")
                         : offset ? phrase(" at offset %" PRId64 " of %s", (int64_t)offset, object.text)
                                  : phrase(" in %s", object.text);
    return phrase("the %s of %s (%s%" PRIu64 " bytes%s)", role_names[loan->role], wrapped_find(image, loan->call)->name,
                  loan->sparse ? "spanning " : "", loan->range.end - loan->range.start, home.text);
}

site_id misuses_site(struct image *image, struct reader *reader, struct lent_buffer *loan)
{
    return loan->site = loan->site
                            ?: stacks_site_of_literal(&image->collector->stacks, &reader->stack,
                                                      wrapped_find(image, loan->call)->entry, CLASS_LOAN,
                                                      role_names[loan->role]);
}

static stack_id stack_of(const struct image *image, site_id site)
{
    return image->collector->stacks.facts.at[site].stack;
}

struct misuse {
    struct image *image;
    struct reader *reader;
    struct lent_buffer *loan;
    uint64_t group;
    struct check check;
};

/* Returns false for a repeat. `detail` is what else tells two findings of a kind at one call apart. */
static bool begin(struct misuse *misuse, enum check_kind kind, uint64_t detail)
{
    struct image *image = misuse->image;
    site_id site = misuses_site(image, misuse->reader, misuse->loan);
    const struct handle *request =
        misuse->loan->request ? handles_find(image, HANDLE_MPI_REQUEST, misuse->loan->request, 0) : NULL;
    misuse->group = map_hash_pair(map_hash_pair(map_hash_pair(site, kind), detail), request ? request->site : 0);
    if (checks_repeat(image, misuse->group))
        return false;
    misuse->check = (struct check){
        .kind = kind,
        .call = writer_string(image->collector->writer, wrapped_find(image, misuse->loan->call)->name),
        .stack = stack_of(image, site),
    };
    checks_relate(image, &misuse->check, "its request was made at", request ? stack_of(image, request->site) : 0);
    return true;
}

/* `block` may be NULL for the one that the loan lies in. */
static __attribute__((format(printf, 3, 4))) void add(struct misuse *misuse, const struct live_block *block,
                                                      const char *format, ...)
{
    struct lent_buffer *loan = misuse->loan;
    char text[3 * sizeof(struct phrase)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (block || loan->block.serial)
        checks_blame_block(misuse->image, &misuse->check, block ?: &loan->block);
    uint32_t number = checks_add(misuse->image, misuse->reader, misuse->group, &misuse->check, "%s", text);
    loan->check = loan->number ? number : 0;
}

/* A loan's messages are in order with the heap events of its own stripe. With others they are only while no other
 * thread has been doing anything. */
static bool is_in_order(const struct misuse *misuse, uint64_t address, const struct live_block *block)
{
    return order_stripe(address) == order_stripe(misuse->loan->range.start) ||
           (!misuse->image->collector->stacks.facts.at[block->site].of_library &&
            solitude_holds(misuse->image, misuse->reader));
}

/* A program that has asked malloc_usable_size may use what the allocator has rounded the block up to. */
static bool is_within_usable_size(const struct image *image, uint64_t size, uint64_t needed)
{
    map_each(slot, (struct map *)&image->allocator.usable_sizes)
        if (map_key(slot) >= needed && map_key(slot) <= size + heap_most_slack(size))
            return true;
    return false;
}

void misuses_misplaced(struct image *image, struct reader *reader, struct lent_buffer *loan, struct range bytes,
                       const struct container *container)
{
    struct misuse misuse = {.image = image, .reader = reader, .loan = loan};
    struct range object = container->range;
    uint64_t size = object.end - object.start;
    bool freed = container->kind == IN_FREED_BLOCK;
    if (container->block && !is_in_order(&misuse, object.start, container->block))
        return;
    /* Another thread may have made a large block over the freed one, of which the collector has yet to hear. */
    if (freed && !solitude_holds(image, reader) && !bounds_has_block_below(image, loan->range.start))
        return;
    if (container->kind == IN_BLOCK && bytes.start >= object.start &&
        is_within_usable_size(image, size, bytes.end - object.start))
        return;
    if (!begin(&misuse, freed ? CHECK_BUFFER_USE_AFTER_FREE : CHECK_BUFFER_OUT_OF_BOUNDS,
               container->block ? container->block->site : 0))
        return;
    if (freed)
        checks_relate(image, &misuse.check, "freed at", frees_stack(image, container->freed));
    /* Exposing too much does no harm until it is used. */
    misuse.check.severity = loan->role == LOAN_WINDOW && !freed ? SEVERITY_WARNING : SEVERITY_ERROR;
    struct phrase remark = freed              ? phrase(" that had been freed")
                           : container->block ? phrase("%s", "")
                                              : phrase(", which has %" PRIu64 " bytes", size);
    add(&misuse, container->block, "The %s of %s covers %s of %s%s", role_names[loan->role],
        wrapped_find(image, loan->call)->name, name_bytes(bytes, object.start).text,
        name_object(container->kind, container->name, size).text, remark.text);
}

/* A changed byte stands for its whole element. */
static struct range in_elements(const struct lent_buffer *loan, struct range bytes)
{
    uint64_t grain = loan->sparse || !loan->grain ? 1 : loan->grain, start = loan->range.start;
    uint64_t end = start + (bytes.end - start + grain - 1) / grain * grain;
    return (struct range){start + (bytes.start - start) / grain * grain, end < loan->range.end ? end : loan->range.end};
}

/* Without the handler's frames. The trap comes after the access, so its address is like a return address. */
static stack_id stack_of_access(struct image *image, struct thread_stack *stack)
{
    while (stack->depth && !(stack->keys[stack->depth] & FRAME_WAS_INTERRUPTED))
        stack->depth--;
    stack->defined = 0;
    if (stack->depth)
        stack_set_frame(stack, stack->depth, stack->keys[stack->depth] & ~FRAME_WAS_INTERRUPTED);
    return stack->depth ? stacks_define(&image->collector->stacks, stack, 0) : 0;
}

static void report_access(struct misuse *misuse, enum loan_fault fault, struct range bytes)
{
    struct image *image = misuse->image;
    struct lent_buffer *loan = misuse->loan;
    if (loan->freed || loan->suspect || (loan->changed && fault != FAULT_LOAD))
        return;
    loan->changed |= fault != FAULT_LOAD;
    enum check_kind kind = fault == FAULT_LOAD                                       ? CHECK_RECV_BUFFER_READ
                           : loan->role == LOAN_SEND || loan->role == LOAN_READ_ONLY ? CHECK_SEND_BUFFER_MODIFIED
                                                                                     : CHECK_RECV_BUFFER_MODIFIED;
    stack_id access = fault == FAULT_CHANGED ? 0 : stack_of_access(image, &misuse->reader->stack);
    const char *role = fault == FAULT_LOAD ? "read at" : "modified at";
    if (!begin(misuse, kind, 0)) {
        /* The line may be learnt only from a repeat. */
        struct check *first = checks_of_group(image, misuse->group);
        if (!checks_has_role(image, first, role))
            checks_relate(image, first, role, access);
        return;
    }
    checks_relate(image, &misuse->check, role, access);
    add(misuse, NULL, "The program %s within %s of %s before it was completed", fault == FAULT_LOAD ? "read" : "wrote",
        name_bytes(in_elements(loan, bytes), loan->range.start).text, name_loan(image, loan).text);
}

static void report_overlap(struct misuse *misuse, enum loan_fault fault, struct range bytes,
                           const struct lent_buffer *other)
{
    struct image *image = misuse->image;
    if (!begin(misuse, CHECK_BUFFER_OVERLAP, other ? other->site : 0))
        return;
    if (other)
        checks_relate(image, &misuse->check, "still pending from", stack_of(image, other->site));
    struct phrase remark = fault == FAULT_REPEATED  ? phrase(" would be written twice")
                           : fault == FAULT_ALIASED ? phrase(" also belong to another buffer of the same call")
                           : other ? phrase(" also belong to the %s of a pending %s", role_names[other->role],
                                            wrapped_find(image, other->call)->name)
                                   : phrase(" also belong to a pending operation");
    uint64_t origin = misuse->loan->range.start;
    add(misuse, NULL, "Bytes %" PRIu64 " to %" PRIu64 " of %s%s", bytes.start - origin, bytes.end - origin - 1,
        name_loan(image, misuse->loan).text, remark.text);
}

/* Returns whether the finding is new. */
static bool begin_freed(struct misuse *misuse, stack_id stack)
{
    misuse->loan->freed = true;
    bool is_new = begin(misuse, CHECK_BUFFER_FREED_IN_FLIGHT, 0);
    if (is_new)
        checks_relate(misuse->image, &misuse->check, "freed at", stack);
    return is_new;
}

/* Only heap blocks are filled with the pattern. Elsewhere it has been copied from one. */
static void report_uninitialized(struct misuse *misuse, struct range bytes)
{
    const struct lent_buffer *loan = misuse->loan;
    if (loan->home != IN_BLOCK || !begin(misuse, CHECK_SEND_BUFFER_UNINITIALIZED, 0))
        return;
    misuse->check.severity = SEVERITY_WARNING;
    add(misuse, NULL, "Nothing had been written to %s of %s since it was allocated",
        name_bytes(bytes, loan->range.start).text, name_loan(misuse->image, loan).text);
}

void misuses_reported(struct image *image, struct reader *reader, struct lent_buffer *loan,
                      const struct loan_message *message, const struct lent_buffer *other)
{
    struct misuse misuse = {.image = image, .reader = reader, .loan = loan};
    struct range bytes = {message->start, message->end};
    switch (message->fault) {
    case FAULT_CHANGED:
    case FAULT_STORE:
    case FAULT_LOAD:
        return report_access(&misuse, message->fault, bytes);
    case FAULT_OVERLAP:
    case FAULT_ALIASED:
    case FAULT_REPEATED:
        return report_overlap(&misuse, message->fault, bytes, other);
    case FAULT_OUT_OF_SCOPE:
        if (begin_freed(&misuse, 0))
            add(&misuse, NULL, "The function that owned %s returned before it was completed",
                name_loan(image, loan).text);
        return;
    default:
        return report_uninitialized(&misuse, bytes);
    }
}

void misuses_confirm_freed(struct image *image, struct reader *reader, struct lent_buffer *loan)
{
    struct misuse misuse = {.image = image, .reader = reader, .loan = loan};
    bool is_kept = loan->role == LOAN_WINDOW || loan->role == LOAN_KEPT;
    loan->suspect = NULL;
    if (begin_freed(&misuse, loan->freed_at))
        add(&misuse, NULL, "The program %s %s %s", loan->home == IN_MAPPING ? "unmapped" : "freed",
            name_loan(image, loan).text, is_kept ? "while the library still had it" : "before it was completed");
}

void misuses_freed(struct image *image, struct reader *reader, struct lent_buffer *loan,
                   const struct freed_block *freed, stack_id stack)
{
    struct misuse misuse = {.image = image, .reader = reader, .loan = loan};
    loan->freed_at = stack;
    if (freed ? is_in_order(&misuse, freed->address, &freed->block) : solitude_holds(image, reader))
        misuses_confirm_freed(image, reader, loan);
    else if (reader == loan->lender)
        loan->suspect = reader;
}
