#include "recorder/collector/frees.h"

#include <inttypes.h>

#include "recorder/collector/checks.h"
#include "recorder/collector/files.h"
#include "recorder/collector/heap.h"

struct wrong_free {
    struct image *image;
    struct reader *reader;
    enum heap_call call;
    uint64_t address, caller;
    bool has_stack;
    uint64_t group;
};

static const char *spoken_name(enum heap_call call)
{
    enum heap_family family = heap_family(call);
    return family == FAMILY_MALLOC ? heap_call_name(call) : family == FAMILY_NEW ? "delete" : "delete[]";
}

static struct check begin_check(const struct wrong_free *wrong, enum check_kind kind)
{
    struct image *image = wrong->image;
    struct stacks *stacks = &image->collector->stacks;
    frame_id entry = heap_entry(image, wrong->call);
    if (!wrong->has_stack) {
        wrong->reader->unplaced_check = image->collector->checks.count + 1;
        wrong->reader->unplaced_caller = wrong->caller;
        wrong->reader->unplaced_entry = entry;
    }
    return (struct check){
        .kind = kind,
        .call = writer_string(image->collector->writer, spoken_name(wrong->call)),
        .stack = wrong->has_stack ? stacks_define(stacks, &wrong->reader->stack, entry)
                                  : stacks_define_caller(stacks, wrong->caller, entry),
    };
}

struct operator_query {
    module_id module;
    const char *name;
    bool defined;
};

static void ask_for_operator(struct namer *namer, void *context)
{
    struct operator_query *query = context;
    query->defined = namer_module_defines(namer, query->module, query->name);
}

/* A module with a private copy of the C++ runtime calls malloc and free for its new and delete. */
static bool has_own_operator(const struct collector *collector, module_id module, const char *name)
{
    struct operator_query query = {module, name, false};
    if (module && module <= collector->stacks.last_module) {
        struct namer *namer = collector->namer;
        namer_run(namer, ask_for_operator, &query);
        namer_wait(namer);
    }
    return query.defined;
}

static void judge_mismatch(const struct wrong_free *wrong, const struct live_block *block)
{
    static const char *const makers[] = {"malloc", "new", "new[]"}, *const releasers[] = {"free", "delete", "delete[]"};
    struct image *image = wrong->image;
    struct collector *collector = image->collector;
    module_id maker = collector->stacks.facts.at[block->site].caller;
    if ((block->family == FAMILY_MALLOC && has_own_operator(collector, maker, "_Znwm")) ||
        (heap_family(wrong->call) == FAMILY_MALLOC &&
         has_own_operator(collector, key_module(wrong->caller), "_ZdlPv"))) {
        checks_dismiss(image, wrong->group);
        return;
    }
    struct check check = begin_check(wrong, CHECK_MISMATCHED_FREE);
    checks_blame_block(image, &check, block);
    checks_add(image, wrong->reader, wrong->group, &check,
               "%s released a block of %" PRIu64 " bytes that came from %s and needs %s", spoken_name(wrong->call),
               live_size(block), makers[block->family], releasers[block->family]);
}

static const struct freed_block *freed_before(const struct image *image, uint64_t address)
{
    for (size_t age = 1; age <= image->freed.count; age++) {
        const struct freed_block *freed = &image->freed.at[(image->freed_count - age) % REMEMBERED_FREES];
        if (freed->address == address)
            return freed;
    }
    return NULL;
}

static void report_double_free(const struct wrong_free *wrong, const struct freed_block *freed)
{
    struct image *image = wrong->image;
    struct check check = begin_check(wrong, CHECK_DOUBLE_FREE);
    checks_relate(image, &check, "first freed at", frees_stack(image, freed));
    checks_blame_block(image, &check, &freed->block);
    checks_add(image, wrong->reader, wrong->group, &check,
               "%s released a block of %" PRIu64 " bytes that had been freed already", spoken_name(wrong->call),
               live_size(&freed->block));
}

/* Other allocators have calls without a wrapper, and a fork among running threads can miss an allocation. */
static bool knows_every_block(const struct image *image)
{
    return image->allocator.kind == ALLOCATOR_GLIBC && !image->untrusted && !image->allocator.has_unseen_heap &&
           !image->excused_serials;
}

static void judge_unknown(const struct wrong_free *wrong)
{
    struct image *image = wrong->image;
    const struct freed_block *freed = freed_before(image, wrong->address);
    uint64_t start;
    const struct live_block *around = live_find_around(&image->live, wrong->address, &start);
    bool in_module = files_at(&image->modules.files, wrong->address) && image->allocator.kind != ALLOCATOR_OTHER;
    if (image->allocator.kind == ALLOCATOR_IN_PROGRAM || !(freed || around || in_module || knows_every_block(image))) {
        checks_dismiss(image, wrong->group);
    } else if (freed) {
        report_double_free(wrong, freed);
    } else if (around) {
        struct check check = begin_check(wrong, CHECK_INVALID_FREE);
        checks_blame_block(image, &check, around);
        checks_add(image, wrong->reader, wrong->group, &check,
                   "%s was given an address %" PRIu64 " bytes into a block of %" PRIu64 " bytes",
                   spoken_name(wrong->call), wrong->address - start, live_size(around));
    } else {
        struct check check = begin_check(wrong, CHECK_INVALID_FREE);
        checks_add(image, wrong->reader, wrong->group, &check, "%s was given %#" PRIx64 ", which is %s",
                   spoken_name(wrong->call), wrong->address, in_module ? "static data" : "no live heap block");
    }
}

void frees_judge(struct image *image, struct reader *reader, enum heap_call call, uint64_t address,
                 uint64_t return_address, struct live_block block)
{
    if (block.serial && image->allocator.mixed_operators)
        return;
    uint64_t caller = return_address ? files_frame_key(image, return_address)
                                     : stacks_caller(&image->collector->stacks, &reader->stack);
    struct wrong_free wrong = {
        .image = image,
        .reader = reader,
        .call = call,
        .address = address,
        .caller = caller,
        .has_stack = !return_address,
        .group = map_hash_pair(map_hash_pair(caller, call), block.site),
    };
    if (checks_repeat(image, wrong.group))
        return;
    if (block.serial)
        judge_mismatch(&wrong, &block);
    else
        judge_unknown(&wrong);
}

stack_id frees_stack(struct image *image, const struct freed_block *freed)
{
    uint64_t caller = freed->caller_is_key ? freed->caller : files_frame_key(image, freed->caller);
    return freed->stack ?: stacks_define_caller(&image->collector->stacks, caller, heap_entry(image, freed->call));
}

void frees_place_by_crash(struct image *image, struct reader *reader)
{
    struct thread_stack *stack = &reader->stack;
    if (!reader->unplaced_check)
        return;
    while (stack->depth && stack->keys[stack->depth] != reader->unplaced_caller)
        stack->depth--;
    stack->defined = 0;
    if (stack->depth)
        checks_amend(image->collector, reader->unplaced_check)->stack =
            stacks_define(&image->collector->stacks, stack, reader->unplaced_entry);
}
