#include "recorder/scan/signal_stacks.h"

#include "recorder/probe/arch/arch.h"

enum { LARGEST_SIGNAL_FRAME = 16 << 10 };

/* The address of the outermost ucontext_t, which describes the stack that it lies on. 0 if no handler has run there, or
 * if the memory has gone to other uses while it stayed registered. */
static uint64_t find_signal_frame(struct memory *memory, struct range stack)
{
    enum { SIZE_WORD = offsetof(stack_t, ss_size) / sizeof(uint64_t) };
    uint64_t size = stack.end - stack.start, *words = memory->window;
    size_t count = (size < LARGEST_SIGNAL_FRAME ? size : LARGEST_SIGNAL_FRAME) / sizeof *words;
    uint64_t first = (stack.end & ~7ULL) - count * sizeof *words;
    memory_read(memory, first, words, count * sizeof *words);
    for (size_t i = count; i-- > SIZE_WORD;)
        if (words[i] == size && words[i - SIZE_WORD] == stack.start)
            return first + (i - SIZE_WORD) * sizeof *words - offsetof(ucontext_t, uc_stack);
    return 0;
}

/* One that is a local variable may have gone with its function. */
static bool lies_on_a_stack(const struct scan_input *input, const struct area *area, uint64_t address)
{
    array_each(stack, &input->stacks)
        if (range_holds((struct range){stack->start, stack->end}, address))
            return true;
    return area->kind == AREA_MAIN_STACK;
}

static void cut_pointers(struct graph *graph, uint32_t block, struct range dead)
{
    graph_each_pointer(pointer, graph, block)
        if (range_holds(dead, graph->blocks[block].address + pointer->offset))
            pointer->target = block;
}

static struct range find_dead_part(const struct scan_input *input, struct memory *memory, struct range stack,
                                   struct map *interrupted)
{
    const struct area *area = stack.start < stack.end ? memory_area_at(memory, stack.start) : NULL;
    uint64_t frame = area ? find_signal_frame(memory, stack) : 0;
    if (!frame)
        return (struct range){0};
    array_each(thread, &input->threads)
        if (range_holds(stack, thread->stack_pointer)) {
            ucontext_t context;
            memory_read(memory, frame, &context, sizeof context);
            *map_put(interrupted, thread->tid) = arch_interrupted_frame(&context).sp - ARCH_RED_ZONE;
            return (struct range){stack.start, thread->stack_pointer};
        }
    return lies_on_a_stack(input, area, stack.start) ? (struct range){0} : stack;
}

struct handler_traces signal_stacks_survey(const struct scan_input *input, struct memory *memory, struct graph *graph)
{
    struct handler_traces traces = {0};
    array_each(stack, &input->signal_stacks) {
        struct range dead = find_dead_part(input, memory, stack->range, &traces.interrupted);
        uint32_t block = locator_block(&graph->locator, dead.start);
        if (block != NO_BLOCK && graph->blocks[block].object <= stack->last_object)
            cut_pointers(graph, block, dead);
        ranges_add(&traces.dead, dead);
    }
    ranges_tidy(&traces.dead);
    return traces;
}
