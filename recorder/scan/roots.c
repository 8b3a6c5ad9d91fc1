#include "recorder/scan/roots.h"

#include <sys/shm.h>
#include <unistd.h>

#include "recorder/probe/arch/arch.h"
#include "recorder/scan/arenas.h"

enum { SYSTEM_FRAME_WORDS = 4096 }; /* how far the frames of a call of libc are followed */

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
    range_list system_code; /* libc, the loader and the probe */
    range_list dead;
    root_list stacks;
    struct map placed; /* tids whose stack is known */
};

/* libc keeps nothing below the stack pointer across a system call, so there lie only the dead frames of earlier calls.
 */
static uint64_t position_of(const struct survey *survey, const struct thread_context *thread)
{
    bool waits_in_libc = thread->in_system_call && ranges_hold(&survey->system_code, thread->pc);
    return map_get(survey->interrupted, thread->tid) ?: thread->stack_pointer + (waits_in_libc ? ARCH_RED_ZONE : 0);
}

static bool follows_call(struct memory *memory, uint64_t address)
{
    const struct area *area = memory_area_at(memory, address);
    if (!area || !area->executable)
        return false;
    uint64_t code[2], misalignment = address % sizeof *code;
    memory_read(memory, address - misalignment - sizeof *code, code, sizeof code);
    return arch_follows_call((uintptr_t)&code[1] + misalignment);
}

/* Where the frames of libc and the probe end, for a thread that stopped in those: at the first word that could be a
 * return address into other code. */
static uint64_t end_of_system_frames(const struct survey *survey, struct range stack)
{
    uint64_t *words = survey->memory->window;
    size_t count = (stack.end - stack.start) / sizeof *words;
    count = count < SYSTEM_FRAME_WORDS ? count : SYSTEM_FRAME_WORDS;
    memory_read(survey->memory, stack.start, words, count * sizeof *words);
    for (size_t i = 0; i < count; i++) {
        uint64_t address = arch_plain_return_address(words[i]);
        if (!ranges_hold(&survey->system_code, address) && follows_call(survey->memory, address))
            return stack.start + i * sizeof *words;
    }
    return stack.start;
}

static void add_stack_root(struct survey *survey, uint32_t tid, struct range range, bool of_libc)
{
    if (range.start < range.end)
        array_push(&survey->stacks,
                   (struct root_range){.range = range, .kind = ROOT_STACK, .owner = tid, .of_libc = of_libc});
}

/* A thread that runs on a coroutine's stack has left no trace of where it stood. */
static void add_running_stack(struct survey *survey, const struct thread_context *thread, struct range stack)
{
    uint64_t position = position_of(survey, thread);
    if (range_holds(stack, position)) {
        ranges_add(&survey->dead, (struct range){stack.start, position});
        stack.start = position;
        if (ranges_hold(&survey->system_code, thread->pc))
            stack.start = end_of_system_frames(survey, stack);
        add_stack_root(survey, thread->tid, (struct range){position, stack.start}, true);
    }
    add_stack_root(survey, thread->tid, stack, false);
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
        if (file->role == MODULE_LIBC || file->role == MODULE_LOADER || file->role == MODULE_PROBE)
            ranges_add(&survey->system_code, file->span);
    ranges_tidy(&survey->system_code);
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

/* The rings are System V segments, which only this process makes. */
static bool is_recorder_segment(const struct area *area)
{
    struct shmid_ds status;
    return area->kind == AREA_SYSTEM_V && !shmctl((int)area->inode, IPC_STAT, &status) && status.shm_cpid == getpid();
}

static range_list writable_memory(const struct memory *memory)
{
    range_list writable = {0};
    array_each(area, &memory->areas) {
        bool foreign = area->kind == AREA_DEVICE || is_recorder_segment(area);
        if (area->readable && area->writable && !foreign)
            ranges_add(&writable, area->range);
    }
    return writable;
}

/* A block that glibc mapped by itself has a header and the rest of its last page, where realloc leaves
 * what it cut off. */
static struct range extent_of(const struct block *block)
{
    uint64_t page = getpagesize(), end = block->address + block->size;
    bool is_mapped = block->address % page == CHUNK_HEADER_BYTES && block->size >= page;
    return (struct range){block->address, is_mapped ? (end + page - 1) & -page : end};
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
            array_push(&named, (struct root_range){.range = file->data,
                                                   .kind = ROOT_DATA,
                                                   .owner = file->id,
                                                   .base = file->bias,
                                                   .of_libc = file->role == MODULE_LIBC,
                                                   .of_loader = file->role == MODULE_LOADER});
    array_each(file, &input->files)
        for (size_t i = 0; file->id && file->tls_offset && i < input->threads.count; i++) {
            uint64_t start = input->threads.at[i].thread_pointer + file->tls_offset;
            array_push(&named, (struct root_range){.range = {start, start + file->tls_size},
                                                   .kind = ROOT_TLS,
                                                   .owner = file->id,
                                                   .base = start});
        }
    return named;
}

root_list roots_find(const struct scan_input *input, struct memory *memory, const struct handler_traces *handlers)
{
    range_list candidates = writable_memory(memory), arenas = arenas_find(input, memory);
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
    array_free(&survey.system_code);
    array_free(&survey.dead);
    array_free(&survey.stacks);
    map_free(&survey.placed);
    return roots;
}
