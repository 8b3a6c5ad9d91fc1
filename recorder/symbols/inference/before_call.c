#include "recorder/symbols/inference/before_call.h"

#include "recorder/symbols/inference/callees.h"

enum { NEARBY_BYTES = 96, NEARBY_TRIES = 12, MAX_INSTRUCTIONS = 4000, MAX_WAITING_PATHS = 256 };

static bool ends_path(const struct flow *flow)
{
    return flow->control == GO_JUMP || flow->control == GO_RETURN || flow->control == GO_NOWHERE;
}

/* Runs one instruction, but not the callee of the one that ends at `goal`. Other calls lead on or nowhere. */
static struct flow run_instruction(struct emulator *emulator, uint64_t goal)
{
    struct flow flow = emulator_run(emulator, NULL, NULL);
    if (flow.control == GO_CALL && flow.next != goal) {
        struct callee callee = callee_at(emulator->binary, &flow.destination);
        flow.control = callee_run(&callee, emulator) ? GO_ON : GO_NOWHERE;
    }
    return flow;
}

/* A start in the middle of an instruction either falls into step or shows itself by missing the goal. */
static bool run_straight(struct emulator *emulator, uint64_t goal, struct value *callee)
{
    for (;;) {
        struct flow flow = run_instruction(emulator, goal);
        *callee = flow.destination;
        if (!flow.next || flow.next >= goal)
            return flow.next == goal && flow.control == GO_CALL;
        if (ends_path(&flow))
            emulator_start(emulator, emulator->binary, flow.next);
        else
            emulator_go(emulator, flow.next);
    }
}

struct value before_call_run_nearby(struct emulator *emulator, struct binary *binary, uint64_t return_address)
{
    uint64_t start = return_address - NEARBY_BYTES;
    struct elf_symbol symbol;
    if (symtab_find(binary_symtab(binary), SYMBOL_FUNCTION, return_address - 1, &symbol) &&
        return_address - symbol.address < 2 * NEARBY_BYTES)
        start = symbol.address;
    struct value callee;
    for (int tries = 0; tries < NEARBY_TRIES; tries++, start += code_processor(binary->code)->alignment) {
        emulator_start(emulator, binary, start);
        if (run_straight(emulator, return_address, &callee))
            return callee;
    }
    emulator_start(emulator, binary, return_address);
    return UNKNOWN_VALUE;
}

/* The paths through a function that have not been run yet. */
struct frontier {
    ARRAY(struct emulator) branches;
    struct map visited;
    /* A jump table is not read. Code that nothing else leads to is taken to be one of its cases. */
    ARRAY(uint64_t) orphans;
    struct emulator at_switch;
};

static void note_other_ways(struct frontier *frontier, const struct emulator *emulator, const struct flow *flow)
{
    bool jumps = flow->control != GO_ON && flow->control != GO_RETURN && flow->control != GO_NOWHERE;
    if (jumps && !value_is_constant(&flow->destination)) {
        frontier->at_switch = *emulator;
    } else if (jumps && frontier->branches.count < MAX_WAITING_PATHS) {
        array_push(&frontier->branches, *emulator);
        array_last(&frontier->branches)->address = flow->destination.offset;
    }
    if (ends_path(flow) && flow->next)
        array_push(&frontier->orphans, flow->next);
}

static bool take_other_way(struct frontier *frontier, struct emulator *emulator)
{
    if (frontier->branches.count) {
        *emulator = frontier->branches.at[--frontier->branches.count];
    } else if (frontier->orphans.count && frontier->at_switch.binary) {
        *emulator = frontier->at_switch;
        emulator->address = frontier->orphans.at[--frontier->orphans.count];
    } else {
        return false;
    }
    return true;
}

bool before_call_run_from_entry(struct emulator *emulator, struct binary *binary, Dwarf_Die *function,
                                uint64_t return_address)
{
    struct frontier frontier = {0};
    emulator_start(emulator, binary, die_entry(function));
    const struct function_variables *home = emulator->variables;
    struct flow flow = {.control = GO_NOWHERE};
    while (home && frontier.visited.count < MAX_INSTRUCTIONS) {
        flow = (struct flow){.control = GO_NOWHERE};
        if (emulator->variables == home && !(*map_put(&frontier.visited, emulator->address))++)
            flow = run_instruction(emulator, return_address);
        if (flow.control == GO_CALL)
            break;
        note_other_ways(&frontier, emulator, &flow);
        if (ends_path(&flow) && !take_other_way(&frontier, emulator))
            break;
        emulator_go(emulator, ends_path(&flow) ? emulator->address : flow.next);
    }
    array_free(&frontier.branches);
    array_free(&frontier.orphans);
    map_free(&frontier.visited);
    return flow.control == GO_CALL;
}
