#include "recorder/scan/roots.h"

#include <unistd.h>

#include "recorder/probe/arch/arch.h"
#include "recorder/scan/arenas.h"

/* glibc may have unmapped the stack of a finished thread, and its address may be in other use. */
static bool is_spare_stack(const struct scan_input *input, struct memory *memory,
                           const struct thread_stack_message *stack)
{
    if (stack->supplied || ranges_hold(&input->program_mappings, stack->descriptor))
        return false;
    /* glibc's descriptor points into itself. */
    uint64_t words[ARCH_THREAD_DESCRIPTOR_BYTES / sizeof(uint64_t)];
    memory_read(memory, stack->descriptor, words, sizeof words);
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (words[i] - stack->descriptor < sizeof words)
            return true;
    return false;
}

static int by_thread_pointer(const void *a, const void *b)
{
    uint64_t first = (*(const struct thread_context *const *)a)->thread_pointer;
    uint64_t second = (*(const struct thread_context *const *)b)->thread_pointer;
    return (first > second) - (first < second);
}

struct survey {
    const struct scan_input *input;
    struct memory *memory;
    const struct map *interrupted;
    struct range libc;
    range_list dead;
    root_list stacks;
    struct map placed; /* tids whose stack is known */
};

/* libc keeps nothing below the stack pointer across a system call, so there lie only the dead frames of earlier calls.
 */
static uint64_t position_of(const struct survey *survey, const struct thread_context *thread)
{
    return map_get(survey->interrupted, thread->tid)
               ?: thread->stack_pointer + (range_holds(survey->libc, thread->system_call_at) ? ARCH_RED_ZONE : 0);
}

/* A thread that runs on a coroutine's stack has left no trace of where it stood. */
static void add_running_stack(struct survey *survey, const struct thread_context *thread, struct range stack)
{
    uint64_t position = position_of(survey, thread);
    if (range_holds(stack, position)) {
        ranges_add(&survey->dead, (struct range){stack.start, position});
        stack.start = position;
    }
    array_push(&survey->stacks, (struct root_range){.range = stack, .kind = ROOT_STACK, .owner = thread->tid});
    map_put(&survey->placed, thread->tid);
}

static void survey_made_stacks(struct survey *survey)
{
    const struct scan_input *input = survey->input;
    ARRAY(const struct thread_context *) threads = {0};
    range_list pointers = {0};
    array_each(thread, &input->threads)
        array_push(&threads, thread);
    array_sort(&threads, by_thread_pointer);
    array_each(thread, &threads)
        array_push(&pointers, (struct range){(*thread)->thread_pointer, (*thread)->thread_pointer + 1});

    array_each(stack, &input->stacks) {
        const struct area *area = memory_area_at(survey->memory, stack->descriptor);
        if (!area)
            continue;
        struct range range = range_overlap(area->range, (struct range){stack->start, stack->end});
        size_t user = ranges_from(&pointers, stack->descriptor);
        if (user < threads.count &&
            threads.at[user]->thread_pointer - stack->descriptor <= 2 * ARCH_THREAD_DESCRIPTOR_BYTES)
            add_running_stack(survey, threads.at[user], range);
        else if (area->kind == AREA_ANONYMOUS && is_spare_stack(input, survey->memory, stack))
            ranges_add(&survey->dead, range);
    }
    array_free(&threads);
    array_free(&pointers);
}

static void survey_stacks(struct survey *survey)
{
    array_each(file, &survey->input->files)
        if (file->role == MODULE_LIBC)
            survey->libc = file->span;
    survey_made_stacks(survey);
    struct range main_stack = {0};
    array_each(area, &survey->memory->areas)
        if (area->kind == AREA_MAIN_STACK)
            main_stack = area->range;
    array_each(thread, &survey->input->threads)
        if (!map_find(&survey->placed, thread->tid) && range_holds(main_stack, position_of(survey, thread)))
            add_running_stack(survey, thread, main_stack);
    /* Above the first thread's frames lie the arguments and the environment, which outlast it. */
    if (survey->input->first_thread_ended && range_holds(main_stack, survey->input->first_frame))
        ranges_add(&survey->dead, (struct range){main_stack.start, survey->input->first_frame});
    ranges_tidy(&survey->dead);
}

static range_list writable_memory(const struct scan_input *input, const struct memory *memory)
{
    range_list writable = {0};
    array_each(area, &memory->areas) {
        /* The rings are System V segments too, so only those count that the program was seen to attach. */
        bool foreign = area->kind == AREA_DEVICE ||
                       (area->kind == AREA_SYSTEM_V && !ranges_hold(&input->program_mappings, area->range.start));
        if (area->readable && area->writable && !foreign)
            ranges_add(&writable, area->range);
    }
    return writable;
}

/* A block that glibc mapped by itself has a header of 16 bytes and the rest of its last page, where realloc leaves
 * what it cut off. */
static struct range extent_of(const struct block *block)
{
    uint64_t page = getpagesize(), end = block->address + block->size;
    return (struct range){block->address,
                          block->address % page == 16 && block->size >= page ? (end + page - 1) & -page : end};
}

/* Blocks outside any known arena, such as those that glibc maps one by one. */
static void remove_blocks(range_list *candidates, const block_list *blocks)
{
    range_list holes = {0};
    size_t next = 0;
    array_each(block, blocks) {
        while (next < candidates->count && candidates->at[next].end <= block->address)
            next++;
        if (next < candidates->count && candidates->at[next].start < block->address + block->size)
            ranges_add(&holes, extent_of(block));
    }
    ranges_tidy(&holes);
    ranges_subtract(candidates, &holes);
    array_free(&holes);
}

/* Moves the parts of the candidates that the named ranges cover to the roots. */
static void claim(root_list *roots, range_list *candidates, const root_list *named)
{
    range_list claimed = {0};
    array_each(name, named) {
        for (size_t i = ranges_from(candidates, name->range.start);
             i < candidates->count && candidates->at[i].start < name->range.end; i++) {
            array_push(roots, *name);
            array_last(roots)->range = range_overlap(name->range, candidates->at[i]);
        }
        ranges_add(&claimed, name->range);
    }
    ranges_tidy(&claimed);
    ranges_subtract(candidates, &claimed);
    array_free(&claimed);
}

static root_list variables(const struct scan_input *input)
{
    root_list named = {0};
    array_each(file, &input->files)
        if (file->id)
            array_push(&named,
                       (struct root_range){file->data, ROOT_DATA, file->id, file->bias, file->role == MODULE_LIBC});
    array_each(file, &input->files)
        for (size_t i = 0; file->id && file->tls_offset && i < input->threads.count; i++) {
            uint64_t start = input->threads.at[i].thread_pointer + file->tls_offset;
            array_push(&named, (struct root_range){{start, start + file->tls_size}, ROOT_TLS, file->id, start, false});
        }
    return named;
}

root_list roots_find(const struct scan_input *input, struct memory *memory, const struct handler_traces *handlers)
{
    range_list candidates = writable_memory(input, memory), arenas = arenas_find(input, memory);
    ranges_subtract(&candidates, &arenas);
    ranges_subtract(&candidates, &handlers->dead);
    remove_blocks(&candidates, &input->blocks);
    struct survey survey = {.input = input, .memory = memory, .interrupted = &handlers->interrupted};
    survey_stacks(&survey);
    ranges_subtract(&candidates, &survey.dead);

    root_list roots = {0}, named = variables(input);
    claim(&roots, &candidates, &named);
    claim(&roots, &candidates, &survey.stacks);
    array_each(range, &candidates)
        array_push(&roots, (struct root_range){.range = *range, .kind = ROOT_MAPPING});

    array_each(thread, &input->unjoined)
        if (ranges_hold(&survey.dead, *thread))
            array_push(&roots, (struct root_range){.range = {*thread, *thread + ARCH_THREAD_DESCRIPTOR_BYTES},
                                                   .kind = ROOT_UNJOINED});

    array_free(&candidates);
    array_free(&arenas);
    array_free(&named);
    array_free(&survey.dead);
    array_free(&survey.stacks);
    map_free(&survey.placed);
    return roots;
}
