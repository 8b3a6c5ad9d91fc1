#include "recorder/symbols/approach.h"

#include "recorder/symbols/callees.h"

enum { NEARBY_BYTES = 96, NEARBY_TRIES = 12, MAX_INSTRUCTIONS = 4000, MAX_WAITING_PATHS = 256 };

static bool ends_path(const struct stride *stride)
{
    return stride->control == GO_JUMP || stride->control == GO_RETURN || stride->control == GO_NOWHERE;
}

/* Runs one instruction, but not the callee of the one that ends at `goal`. Other calls lead on or nowhere. */
static struct stride take_stride(struct machine *machine, uint64_t goal)
{
    struct stride stride = machine_run(machine, NULL, NULL);
    if (stride.control == GO_CALL && stride.next != goal) {
        struct callee callee = callee_at(machine->binary, &stride.destination);
        stride.control = callee_run(&callee, machine) ? GO_ON : GO_NOWHERE;
    }
    return stride;
}

/* A start in the middle of an instruction either falls into step or shows itself by missing the goal. */
static bool run_straight(struct machine *machine, uint64_t goal, struct value *callee)
{
    for (;;) {
        struct stride stride = take_stride(machine, goal);
        *callee = stride.destination;
        if (!stride.next || stride.next >= goal)
            return stride.next == goal && stride.control == GO_CALL;
        if (ends_path(&stride))
            machine_start(machine, machine->binary, stride.next);
        else
            machine_go(machine, stride.next);
    }
}

struct value approach_nearby(struct machine *machine, struct binary *binary, uint64_t return_address)
{
    uint64_t start = return_address - NEARBY_BYTES;
    struct elf_symbol symbol;
    if (symtab_find(binary_symtab(binary), SYMBOL_FUNCTION, return_address - 1, &symbol) &&
        return_address - symbol.address < 2 * NEARBY_BYTES)
        start = symbol.address;
    struct value callee;
    for (int tries = 0; tries < NEARBY_TRIES; tries++, start += code_processor(binary->code)->alignment) {
        machine_start(machine, binary, start);
        if (run_straight(machine, return_address, &callee))
            return callee;
    }
    machine_start(machine, binary, return_address);
    return UNKNOWN_VALUE;
}

/* The paths through a function that have not been run yet. */
struct frontier {
    ARRAY(struct machine) branches;
    struct map visited;
    /* A jump table is not read. Code that nothing else leads to is taken to be one of its cases. */
    ARRAY(uint64_t) orphans;
    struct machine at_switch;
};

static void note_other_ways(struct frontier *frontier, const struct machine *machine, const struct stride *stride)
{
    bool jumps = stride->control != GO_ON && stride->control != GO_RETURN && stride->control != GO_NOWHERE;
    if (jumps && !value_is_constant(&stride->destination)) {
        frontier->at_switch = *machine;
    } else if (jumps && frontier->branches.count < MAX_WAITING_PATHS) {
        array_push(&frontier->branches, *machine);
        array_last(&frontier->branches)->address = stride->destination.offset;
    }
    if (ends_path(stride) && stride->next)
        array_push(&frontier->orphans, stride->next);
}

static bool take_other_way(struct frontier *frontier, struct machine *machine)
{
    if (frontier->branches.count) {
        *machine = frontier->branches.at[--frontier->branches.count];
    } else if (frontier->orphans.count && frontier->at_switch.binary) {
        *machine = frontier->at_switch;
        machine->address = frontier->orphans.at[--frontier->orphans.count];
    } else {
        return false;
    }
    return true;
}

bool approach_from_entry(struct machine *machine, struct binary *binary, Dwarf_Die *function, uint64_t return_address)
{
    struct frontier frontier = {0};
    machine_start(machine, binary, die_entry(function));
    const struct function_variables *home = machine->variables;
    struct stride stride = {.control = GO_NOWHERE};
    while (home && frontier.visited.count < MAX_INSTRUCTIONS) {
        stride = (struct stride){.control = GO_NOWHERE};
        if (machine->variables == home && !(*map_put(&frontier.visited, machine->address))++)
            stride = take_stride(machine, return_address);
        if (stride.control == GO_CALL)
            break;
        note_other_ways(&frontier, machine, &stride);
        if (ends_path(&stride) && !take_other_way(&frontier, machine))
            break;
        machine_go(machine, ends_path(&stride) ? machine->address : stride.next);
    }
    array_free(&frontier.branches);
    array_free(&frontier.orphans);
    map_free(&frontier.visited);
    return stride.control == GO_CALL;
}
