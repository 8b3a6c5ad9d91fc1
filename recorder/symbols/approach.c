#include "recorder/symbols/approach.h"

#include "recorder/symbols/callees.h"

enum { NEARBY_BYTES = 96, NEARBY_TRIES = 12, MAX_INSTRUCTIONS = 4000, MAX_WAITING_PATHS = 256 };

struct stride {
    enum control control; /* GO_NOWHERE for what is no instruction, and for a call that does not return */
    uint64_t next;
    struct value destination;
};

/* Runs one instruction, but not the callee of the one that ends at `goal`. */
static struct stride take_stride(struct machine *machine, uint64_t goal)
{
    const struct instruction *instruction = code_decode(machine->binary->code, machine->address);
    if (!instruction)
        return (struct stride){.control = GO_NOWHERE};
    for (int i = 0; i < instruction->step_count; i++)
        machine_step(machine, &instruction->steps[i]);
    machine_forget(machine, instruction->clobbered);
    struct stride stride = {instruction->control, machine->address + instruction->length,
                            machine_sum(machine, &instruction->destination)};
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
        if (stride.control == GO_JUMP || stride.control == GO_RETURN || stride.control == GO_NOWHERE)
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

bool approach_from_entry(struct machine *machine, struct binary *binary, Dwarf_Die *function, uint64_t return_address)
{
    ARRAY(struct machine) waiting = {0};
    struct map visited = {0};
    machine_start(machine, binary, die_entry(function));
    const struct function_variables *home = machine->variables;
    bool arrived = false;
    while (visited.count < MAX_INSTRUCTIONS) {
        struct stride stride = {.control = GO_NOWHERE};
        if (home && machine->variables == home && !(*map_put(&visited, machine->address))++)
            stride = take_stride(machine, return_address);
        if ((arrived = stride.control == GO_CALL))
            break;
        bool goes_on = stride.control != GO_JUMP && stride.control != GO_RETURN && stride.control != GO_NOWHERE;
        if (stride.control != GO_ON && value_is_constant(&stride.destination) && stride.control != GO_NOWHERE &&
            waiting.count < MAX_WAITING_PATHS) {
            array_push(&waiting, *machine);
            array_last(&waiting)->address = stride.destination.offset;
        }
        if (!goes_on && !waiting.count)
            break;
        if (!goes_on)
            *machine = waiting.at[--waiting.count];
        machine_go(machine, goes_on ? stride.next : machine->address);
    }
    array_free(&waiting);
    map_free(&visited);
    return arrived;
}
