#include "recorder/symbols/inference/inference.h"

#include <string.h>

enum {
    MAX_CLIMB = 24,      /* frames that a block is followed through */
    MAX_ROUNDING = 64,   /* bytes that a wrapper may add to a size */
    MAX_LINK_BYTES = 32, /* of a record such as `struct list_head` */
};

/* How a type accounts for a site's sizes. */
enum fit {
    FIT_NONE,
    FIT_UNKNOWN, /* the type has no size */
    FIT_PREFIX,  /* something follows it */
    FIT_ARRAY,
    FIT_FLEXIBLE,
    FIT_EXACT,
};

struct candidate {
    struct binary *binary;
    const struct source_type *type;
    enum fit fit;
    uint16_t header;
    bool array;
    bool final;       /* no later clue can be better */
    bool provisional; /* bytes, in a function that only passes the block on */
};

/* The state of a walk from the allocator outwards. */
struct climb {
    struct site_sizes sizes;
    enum role allocator;
    uint64_t header;
    bool kept;         /* a function on the way holds on to the block, and may be handing out only a part of it */
    bool count_is_one; /* calloc was asked for one element */
    bool text;         /* a function that is known to make characters made it */
    bool unproven;     /* the last wrapper lacks debug information, so its caller must use the result */
    bool in_plumbing;  /* the last frame had ROLE_PLUMBING */
    unsigned arrives;  /* how the next frame gets the block */
    unsigned wrappers;
    struct candidate best;
};

static enum fit fit_of(const struct source_type *type, struct site_sizes sizes, uint64_t header)
{
    if (!type->kind || sizes.smallest < header)
        return FIT_NONE;
    uint64_t smallest = sizes.smallest - header;
    if (!type->size)
        return type->kind == TYPE_OPAQUE ? FIT_UNKNOWN : FIT_NONE;
    if (smallest == type->size && !sizes.step && type->kind != TYPE_BYTE)
        return FIT_EXACT;
    if (type->tail && smallest >= type->tail)
        return FIT_FLEXIBLE;
    if (smallest % type->size == 0 && sizes.step % type->size == 0)
        return FIT_ARRAY;
    return smallest >= type->size ? FIT_PREFIX : FIT_NONE;
}

static bool is_constant(struct amount amount, uint64_t value)
{
    return !amount.scale && amount.offset == value;
}

static bool passes_constant(const struct block_use *use, uint64_t value)
{
    for (int i = 0; i < SIZE_ARGUMENTS; i++)
        if (is_constant(use->arguments[i], value))
            return true;
    return false;
}

static bool is_variable(struct amount amount)
{
    return amount.scale && amount.scale != NOT_A_NUMBER;
}

/* Whether the size is written into this function, rather than given to it or worked out by it. */
static bool fixes_size(const struct climb *climb, const struct block_use *use)
{
    uint64_t size = climb->sizes.smallest - climb->header;
    const struct amount *first = use->arguments;
    return !climb->sizes.step && (passes_constant(use, size) ||
                                  (!first->scale && !first[1].scale && first->offset * first[1].offset == size));
}

/* An array may happen to have one element, but then the code still multiplies. */
static bool counts_elements(const struct climb *climb, const struct block_use *use, const struct clue *clue)
{
    uint64_t size = clue->type.size;
    if (climb->allocator == ROLE_NEW_ARRAY)
        return true;
    if (clue->contained)
        return clue->contained == CONTAINED_IN_ARRAY;
    const struct amount *amounts = use->arguments;
    /* As in calloc(count, size) and reallocarray(old, count, size), or their wrappers. */
    bool resizes = climb->allocator == ROLE_REALLOC, counts = climb->allocator == ROLE_CALLOC && !climb->count_is_one;
    for (int i = 0; i < SIZE_ARGUMENTS; i++) {
        if (!is_constant(amounts[i], size))
            continue;
        if (resizes)
            return i > 1 && (is_variable(amounts[i - 1]) || is_constant(amounts[i - 1], 1));
        return counts && i > 0 && is_variable(amounts[i - 1]);
    }
    for (int i = 0; i < SIZE_ARGUMENTS; i++)
        if (amounts[i].scale > 1 && size % amounts[i].scale == 0 && amounts[i].offset % size == 0)
            return true;
    return false;
}

/* `sizeof header + n` may happen to be a multiple of the header, though hardly for several sizes. */
static bool adds_to_size(const struct climb *climb, const struct block_use *use, uint64_t size)
{
    for (int i = climb->allocator == ROLE_REALLOC; i < SIZE_ARGUMENTS && !climb->sizes.step; i++)
        if (is_variable(use->arguments[i]))
            return use->arguments[i].scale % size && use->arguments[i].offset - size < size &&
                   !passes_constant(use, size);
    return false;
}

static enum fit fit_in_context(const struct climb *climb, const struct block_use *use, const struct clue *clue)
{
    const struct source_type *type = &clue->type;
    if (clue->offset && climb->allocator != ROLE_NEW_ARRAY)
        return FIT_NONE;
    enum fit fit = fit_of(type, climb->sizes, climb->header + clue->offset);
    if (clue->contained || fit == FIT_NONE || fit == FIT_EXACT)
        return fit;
    if (climb->kept)
        return FIT_NONE;
    /* A `new` expression makes one whole object: a smaller type is its base class or its first member. */
    if (climb->allocator == ROLE_NEW && fixes_size(climb, use) && fit != FIT_UNKNOWN && fit != FIT_FLEXIBLE)
        return type->kind == TYPE_DYNAMIC ? FIT_PREFIX : FIT_NONE;
    if (type->kind == TYPE_BYTE || fit == FIT_UNKNOWN)
        return fit;
    /* Wrappers round sizes up. */
    if (fit == FIT_PREFIX && !climb->sizes.step && passes_constant(use, type->size) &&
        climb->sizes.smallest - type->size < MAX_ROUNDING)
        return FIT_EXACT;
    return fit == FIT_ARRAY && type->kind != TYPE_PLAIN && adds_to_size(climb, use, type->size) ? FIT_PREFIX : fit;
}

static bool is_better(const struct candidate *new, const struct candidate *old)
{
    if (!new->fit || old->final)
        return false;
    if (!old->fit || new->final)
        return true;
    if (new->type->kind == TYPE_BYTE)
        return old->provisional && !new->provisional;
    if (old->type->kind == TYPE_BYTE)
        return old->provisional;
    /* A smaller type is a view of the larger one's beginning. */
    return new->type->size > old->type->size && old->fit != FIT_UNKNOWN;
}

static bool only_passes_on(const struct climb *climb, const struct block_use *use)
{
    if (!use->handed_on || fixes_size(climb, use))
        return false;
    if (use->untyped)
        return !(use->kept && use->header);
    for (size_t i = 0; i < use->clue_count; i++)
        if (use->clues[i].type.kind != TYPE_BYTE)
            return false;
    return !use->kept && (!use->filled || use->header || use->clue_count);
}

static bool is_array(const struct climb *climb, const struct block_use *use, const struct clue *clue,
                     const struct candidate *candidate)
{
    if (candidate->fit == FIT_UNKNOWN && !clue->contained)
        return climb->allocator == ROLE_NEW_ARRAY;
    if (candidate->fit == FIT_UNKNOWN || candidate->fit == FIT_EXACT)
        return !clue->type.tail && counts_elements(climb, use, clue);
    return candidate->fit == FIT_ARRAY || (candidate->fit == FIT_PREFIX && clue->type.kind == TYPE_PLAIN);
}

static bool is_char(const struct candidate *candidate)
{
    return strcmp(answers_text(candidate->binary->answers, candidate->type->name), "char") == 0;
}

static void weigh_clues(struct climb *climb, struct binary *binary, const struct block_use *use, bool wrapper)
{
    for (const struct clue *clue = use->clues; clue < use->clues + use->clue_count; clue++) {
        struct candidate candidate = {.binary = binary,
                                      .type = &clue->type,
                                      .fit = fit_in_context(climb, use, clue),
                                      .header = climb->header + clue->offset,
                                      .provisional = wrapper && clue->type.kind == TYPE_BYTE && !clue->contained};
        candidate.final = candidate.fit == FIT_EXACT || clue->contained;
        /* The caller of a function that returns `xmlChar *` confirms the bytes, whatever it calls them. */
        if (candidate.fit && clue->type.kind == TYPE_BYTE && climb->best.provisional && !is_char(&climb->best))
            climb->best.provisional = wrapper;
        else if (is_better(&candidate, &climb->best)) {
            candidate.array = is_array(climb, use, clue, &candidate);
            climb->best = candidate;
        }
    }
}

static void leave_frame(struct climb *climb, const struct block_use *use)
{
    /* What a wrapper calls the block describes its own header. */
    if (use->header && use->untyped && !use->kept)
        climb->best = (struct candidate){0};
    climb->arrives = use->handed_on;
    climb->header += use->header;
    climb->kept |= use->kept && use->header;
    climb->count_is_one |= is_constant(use->arguments[0], 1) || is_constant(use->arguments[1], 1);
}

static const struct block_use *use_of(struct named_rows *rows, struct frame_row *frame, unsigned arrives)
{
    struct binary *binary = rows->modules.at[frame->module].binary;
    if (arrives != BY_RESULT)
        return block_use_after(binary, frame->offset, arrives);
    if (!frame->use)
        frame->use = block_use_after(binary, frame->offset, arrives);
    return frame->use;
}

static struct frame_row *frame_of(struct named_rows *rows, stack_id stack)
{
    return &rows->frames.at[stack_tree_at(&rows->stacks, stack).frame];
}

static stack_id caller_of(const struct named_rows *rows, stack_id stack)
{
    return stack_tree_at(&rows->stacks, stack).caller;
}

/* Without its debug information, libc has no name for the function that asprintf calls. */
static enum role role_at(struct named_rows *rows, stack_id stack)
{
    const struct frame_row *frame = frame_of(rows, stack);
    const struct frame_row *caller = frame_of(rows, caller_of(rows, stack));
    bool helper = !frame->role && caller->role == ROLE_TEXT_OUT_PARAMETER && caller->module == frame->module;
    return helper ? ROLE_TEXT_OUT_PARAMETER : frame->role;
}

static void pass_known_function(struct climb *climb, enum role role)
{
    climb->allocator = role;
    climb->text |= role >= ROLE_TEXT;
    climb->arrives = role == ROLE_OUT_PARAMETER || role == ROLE_TEXT_OUT_PARAMETER ? BY_FIRST_ARGUMENT
                     : role == ROLE_TEXT_KEPT                                      ? NOT_HANDED_ON
                                                                                   : BY_RESULT;
    climb->unproven = false;
}

/* Returns whether the frame's caller may have more to say. */
static bool pass_frame(struct climb *climb, struct named_rows *rows, stack_id stack, unsigned depth)
{
    struct frame_row *frame = frame_of(rows, stack);
    bool innermost = climb->wrappers == depth;
    enum role role = innermost ? role_at(rows, stack) : ROLE_NONE;
    if (role && role != ROLE_PLUMBING) {
        pass_known_function(climb, role);
        climb->wrappers++;
        return true;
    }
    if ((!climb->arrives && !climb->in_plumbing) || frame->kind != FRAME_RETURN || !frame->module)
        return false;
    const struct block_use *use = use_of(rows, frame, climb->arrives);
    if (climb->unproven && !use->used && !use->handed_on) {
        climb->wrappers--;
        return false;
    }
    climb->in_plumbing = role == ROLE_PLUMBING;
    bool wrapper = climb->in_plumbing || only_passes_on(climb, use);
    climb->wrappers += wrapper && innermost;
    climb->unproven = wrapper && innermost && !use->described && !climb->in_plumbing;
    if (!climb->text)
        weigh_clues(climb, rows->modules.at[frame->module].binary, use, wrapper);
    leave_frame(climb, use);
    return climb->wrappers > depth || !(climb->text || climb->best.final);
}

struct type_verdict inference_verdict(struct named_rows *rows, site_id id, struct site_sizes sizes)
{
    stack_id entry = rows->sites.at[id].stack, stack = caller_of(rows, entry);
    struct climb climb = {.sizes = sizes};
    pass_known_function(&climb, frame_of(rows, entry)->role);
    for (unsigned depth = 0; stack && depth < MAX_CLIMB && pass_frame(&climb, rows, stack, depth); depth++)
        stack = caller_of(rows, stack);
    const struct candidate *best = &climb.best;
    struct type_verdict verdict = {
        .wrappers = climb.wrappers, .array = climb.text || best->array, .header = best->header};
    if (climb.text || best->fit) {
        verdict.shape = climb.text ? &rows->text : named_rows_shape(rows, best->binary, best->type);
        verdict.evidence = FROM_CODE;
        verdict.guessed = !climb.text && !best->final && (best->fit <= FIT_PREFIX || best->provisional);
    }
    return verdict;
}

void inference_from_code(struct named_rows *rows, site_id id, struct site_sizes sizes)
{
    struct type_verdict earlier = named_rows_site_state(rows, id).verdict;
    named_rows_judge(rows, id, sizes, inference_verdict(rows, id, sizes));
    if (earlier.evidence == FROM_VTABLE)
        inference_from_vtable(rows, id, earlier.shape);
    else if (earlier.evidence == FROM_HOLDER)
        inference_from_holder(rows, id, earlier.shape);
}

void inference_from_vtable(struct named_rows *rows, site_id id, struct shape *class)
{
    struct site_state site = named_rows_site_state(rows, id);
    struct type_verdict verdict = site.verdict;
    if (verdict.shape == class || !site.sized)
        return;
    enum fit fit = fit_of(&class->type, site.sizes, 0);
    if (verdict.evidence == FROM_VTABLE) {
        /* The site makes more than one class. */
        verdict.guessed = true;
    } else if (fit && (!verdict.shape || verdict.guessed ||
                       (verdict.shape->type.kind == TYPE_DYNAMIC && fit == FIT_EXACT && !verdict.array))) {
        /* Any other type that the code gave holds the object as a member or an element. */
        verdict = (struct type_verdict){
            .shape = class, .evidence = FROM_VTABLE, .wrappers = verdict.wrappers, .array = fit == FIT_ARRAY};
        verdict.guessed = fit == FIT_PREFIX || fit == FIT_ARRAY || (fit == FIT_UNKNOWN && site.sizes.step);
    }
    named_rows_judge(rows, id, site.sizes, verdict);
}

/* Such as `struct list_head`, which points into the middle of whatever embeds it. */
static bool is_link(struct shape *shape)
{
    return shape->type.kind == TYPE_RECORD && shape->type.size <= MAX_LINK_BYTES &&
           members_at(shape->binary, &shape->type, 0)->pointee.size == shape->type.size;
}

void inference_from_holder(struct named_rows *rows, site_id id, struct shape *pointee)
{
    struct site_state site = named_rows_site_state(rows, id);
    const struct type_verdict *known = &site.verdict;
    if (!site.sized || (known->shape && (!known->guessed || known->evidence != FROM_CODE)))
        return;
    enum fit fit = fit_of(&pointee->type, site.sizes, 0);
    bool dynamic = pointee->type.kind == TYPE_DYNAMIC;
    if (fit == FIT_EXACT || (!known->shape && fit && (dynamic || (fit != FIT_PREFIX && !is_link(pointee)))))
        named_rows_judge(rows, id, site.sizes,
                         (struct type_verdict){.shape = pointee,
                                               .evidence = FROM_HOLDER,
                                               .wrappers = known->wrappers,
                                               .array = fit == FIT_ARRAY && !dynamic,
                                               .guessed = true});
}
