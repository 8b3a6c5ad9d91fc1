#include "recorder/scan/arenas.h"

enum {
    THREAD_HEAP_BYTES = 64 << 20, /* the size and the alignment of glibc's heaps beyond the first */
    THREAD_HEAP_HEADER_LIMIT = 128,
    ARENA_WORDS_BEFORE_LAST_BIN = 254, /* the top chunk, the last remainder and 126 bins */
    /* The loader keeps the first thread's variables and its own tables this close together. */
    BYTES_BEFORE_THREAD_POINTER = 64 << 10,
    BYTES_AFTER_THREAD_POINTER = 16 << 10,
};

/* Each begins with a pointer to its arena, which follows the header of the first one, and with two sizes. */
static void find_thread_heaps(struct memory *memory, const struct area *area, range_list *arenas)
{
    const uint64_t step = THREAD_HEAP_BYTES;
    struct {
        uint64_t arena, previous, size, writable_size;
    } header;
    for (uint64_t at = (area->range.start + step - 1) & -step; at < area->range.end; at += step) {
        memory_read(memory, at, &header, sizeof header);
        if (header.arena % step >= sizeof header && header.arena % step <= THREAD_HEAP_HEADER_LIMIT &&
            header.previous % step == 0 && header.size && header.size <= header.writable_size &&
            header.writable_size <= step)
            ranges_add(arenas, (struct range){at, at + step});
    }
}

/* An empty bin points at itself, less the size of a chunk's header, and the last bin is always empty. */
static void find_last_bin(void *context, uint64_t address, const uint64_t *words, size_t count)
{
    uint64_t *last_bin = context;
    for (size_t i = 0; i + 1 < count; i++)
        if (words[i] == address + i * sizeof *words - CHUNK_HEADER_BYTES && words[i + 1] == words[i])
            *last_bin = address + i * sizeof *words;
}

static void find_main_arena(struct memory *memory, struct range libc_data, range_list *arenas)
{
    uint64_t last_bin = 0;
    memory_visit(memory, libc_data, find_last_bin, &last_bin);
    if (last_bin)
        ranges_add(arenas, (struct range){last_bin - ARENA_WORDS_BEFORE_LAST_BIN * sizeof(uint64_t), last_bin});
}

/* For an allocator that maps memory by raw system calls: the area around a block, less what is known to be else. */
static void find_areas_around_blocks(const struct scan_input *input, const struct memory *memory, range_list *arenas)
{
    range_list around = {0}, others = {0};
    uint64_t covered = 0;
    array_each(block, &input->blocks) {
        if (block->address < covered)
            continue;
        size_t known = ranges_from(arenas, block->address);
        const struct area *area = memory_area_at(memory, block->address);
        if (known < arenas->count && range_holds(arenas->at[known], block->address)) {
            covered = arenas->at[known].end;
        } else if (area && (area->kind == AREA_ANONYMOUS || area->kind == AREA_BREAK)) {
            ranges_add(&around, area->range);
            covered = area->range.end;
        }
    }
    array_each(file, &input->files)
        ranges_add(&others, file->data);
    array_each(stack, &input->stacks)
        ranges_add(&others, (struct range){stack->start, stack->end});
    array_each(thread, &input->threads)
        ranges_add(&others, (struct range){thread->thread_pointer - BYTES_BEFORE_THREAD_POINTER,
                                           thread->thread_pointer + BYTES_AFTER_THREAD_POINTER});
    ranges_tidy(&others);
    ranges_subtract(&around, &others);
    array_each(range, &around)
        ranges_add(arenas, *range);
    ranges_tidy(arenas);
    array_free(&around);
    array_free(&others);
}

range_list arenas_find(const struct scan_input *input, struct memory *memory)
{
    range_list arenas = {0};
    /* Beside another allocator, glibc's serves only modules that look past the probe. Their blocks are not recorded,
     * and may hold some that are. */
    for (size_t i = 0; i < memory->areas.count && !input->known_allocator; i++) {
        const struct area *area = &memory->areas.at[i];
        if (area->kind == AREA_BREAK)
            ranges_add(&arenas, area->range);
        else if (area->kind == AREA_ANONYMOUS && area->writable &&
                 !ranges_hold(&input->program_mappings, area->range.start))
            find_thread_heaps(memory, area, &arenas);
    }
    /* Some kernels show the end of the program's variables as part of the heap. */
    range_list variables = {0};
    array_each(file, &input->files)
        ranges_add(&variables, file->data);
    ranges_tidy(&variables);
    ranges_subtract(&arenas, &variables);
    array_free(&variables);

    array_each(range, &input->allocator_mappings)
        ranges_add(&arenas, *range);
    array_each(file, &input->files) {
        if (file->role == MODULE_LIBC)
            find_main_arena(memory, file->data, &arenas);
        else if (file->role == MODULE_ALLOCATOR || file->role == MODULE_PROBE)
            ranges_add(&arenas, file->data);
    }
    ranges_tidy(&arenas);
    if (input->known_allocator)
        find_areas_around_blocks(input, memory, &arenas);
    ranges_subtract(&arenas, &input->program_mappings);
    return arenas;
}
