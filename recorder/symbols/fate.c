#include "recorder/symbols/fate.h"

#include <string.h>

#include "format/base/memory.h"
#include "recorder/symbols/approach.h"
#include "recorder/symbols/callees.h"
#include "recorder/symbols/containers.h"
#include "recorder/symbols/demangle.h"
#include "recorder/symbols/globals.h"

enum {
    MAX_INSTRUCTIONS = 300,
    MAX_BARE_INSTRUCTIONS = 80, /* without debug information, where the only question is whether this is a wrapper */
    MAX_PATH_INSTRUCTIONS = 120,
    MAX_PATHS = 24,
    MAX_HEADER = 256,
};

struct search {
    struct binary *binary;
    const struct processor *processor;
    Dwarf_Die function;
    struct fate *fate;
    ARRAY(struct machine) paths;
    struct map visited;
    int budget;
    bool stored_blindly; /* through a pointer of unknown type */
};

static void add_clue(struct search *search, struct clue clue)
{
    struct fate *fate = search->fate;
    if (!clue.type.kind)
        return;
    for (struct clue *known = fate->clues; known < fate->clues + fate->clue_count; known++) {
        if (known->offset != clue.offset || known->type.size != clue.type.size)
            continue;
        if (known->type.name == clue.type.name || known->contained)
            return;
        /* Sizes cannot tell a class from a base or member that fills it. */
        if (types_begins_with(search->binary, &clue.type, &known->type))
            known->type = clue.type;
        if (clue.type.size)
            return;
    }
    if (fate->clue_count < MAX_CLUES)
        fate->clues[fate->clue_count++] = clue;
}

static bool is_near_start(const struct value *value)
{
    return value->kind == VALUE_BLOCK && value->offset <= MAX_HEADER;
}

/* Only an array of objects with destructors starts within its block, after a count. */
static void note_type(struct search *search, const struct value *value, struct type type)
{
    if (value->kind == VALUE_BLOCK &&
        (!value->offset || (value->offset == 8 && search->fate->clue_count < MAX_CLUES / 2)))
        add_clue(search, (struct clue){type, value->offset, NOT_CONTAINED});
}

/* `value` is kept at an offset within something declared as `holder`. */
static void note_holder(struct search *search, const struct value *value, Dwarf_Die *holder, uint64_t offset)
{
    Dwarf_Die pointee;
    if (is_near_start(value) && members_pointee(search->binary, holder, offset, &pointee) == TYPED_POINTER)
        note_type(search, value, types_describe(search->binary, &pointee));
}

static void note_variable(struct search *search, const struct machine *machine, struct variable *variable)
{
    struct value place = machine_locate(machine, variable);
    if (!variable->in_memory) {
        note_holder(search, &place, &variable->type, variable->piece);
        return;
    }
    for (const struct slot *slot = machine->slots; slot < machine->slots + machine->slot_count; slot++)
        if (place.kind == VALUE_STACK && slot->offset - place.offset < variable->size)
            note_holder(search, &slot->value, &variable->type, slot->offset - place.offset + variable->piece);
}

static void note_result(struct search *search, const struct value *value, Dwarf_Die *function)
{
    Dwarf_Die type;
    if (die_follow(function, DW_AT_type, &type))
        note_holder(search, value, &type, 0);
}

static void note_vtable(struct search *search, const struct value *block, const struct value *word)
{
    struct arena arena = {0};
    const char *name = word->kind == VALUE_IMPORT ? globals_class_name(word->name, &arena) : NULL;
    if (name)
        note_type(search, block, types_named(search->binary, name));
    else if (value_is_constant(word) && word->offset > MAX_HEADER)
        note_type(search, block, *globals_class(search->binary, word->offset));
    arena_free(&arena);
}

static void hand_on(struct search *search, const struct value *value, unsigned way, bool untyped)
{
    struct fate *fate = search->fate;
    if (is_near_start(value) && !fate->handed_on) {
        fate->handed_on = way;
        fate->header = value->offset;
        fate->untyped = untyped;
    }
}

/* Optimisers drop parameters, so the place of one at the entry counts for more than its number. */
static unsigned argument_of(const struct search *search, const struct machine *machine, unsigned parameter)
{
    Dwarf_Die function = search->function;
    uint64_t entry = die_entry(&function);
    if (machine->variables)
        variables_each(variable, machine->variables, entry)
            for (unsigned i = 0; i < search->processor->argument_count; i++)
                if (variable->parameter == parameter && !variable->in_memory &&
                    variable->base == search->processor->arguments[i])
                    return i;
    return parameter - 1;
}

static void note_store(struct search *search, const struct machine *machine, const struct value *address,
                       const struct value *value)
{
    if (address->kind == VALUE_BLOCK) {
        search->fate->filled = true;
        if (search->fate->described && !address->offset)
            note_vtable(search, address, value);
        return;
    }
    if (value->kind != VALUE_BLOCK)
        return;
    Dwarf_Die pointee, holder = address->type;
    enum pointer_kind kind = machine_pointee_at(machine, address, &pointee);
    search->stored_blindly |= !kind && address->kind != VALUE_STACK;
    /* A variable that the compiler moves about may be giving up this very slot. */
    if (kind == TYPED_POINTER && (address->kind != VALUE_STACK || machine_is_settled(machine, address)))
        note_type(search, value, types_describe(search->binary, &pointee));
    if (address->kind == VALUE_POINTER && address->parameter && !address->offset && !address->scale && kind &&
        types_describe(search->binary, &holder).kind == TYPE_PLAIN)
        hand_on(search, value, BY_FIRST_ARGUMENT + argument_of(search, machine, address->parameter),
                kind == VOID_POINTER);
    else if (address->kind != VALUE_STACK)
        search->fate->kept = true;
}

static void note_return(struct search *search, const struct machine *machine)
{
    const struct value *result = &machine->registers[search->processor->result];
    Dwarf_Die type, pointee;
    if (!search->fate->described) {
        /* A function that returns nothing may happen to leave the pointer in the register. */
        if (!search->fate->kept)
            hand_on(search, result, BY_RESULT, false);
        return;
    }
    if (!is_near_start(result) || !die_follow(&search->function, DW_AT_type, &type))
        return;
    enum pointer_kind kind = members_pointee(search->binary, &type, 0, &pointee);
    struct type declared = types_describe(search->binary, &type);
    /* A large record is returned in memory, and a word may be a pointer in disguise. */
    if (declared.size > 2 * sizeof(uint64_t) || (!kind && declared.size != sizeof(uint64_t)))
        return;
    note_holder(search, result, &type, 0);
    hand_on(search, result, BY_RESULT, kind != TYPED_POINTER);
}

static bool lives_in_frame(Dwarf_Die *parameter)
{
    Dwarf_Attribute location;
    Dwarf_Op *steps;
    size_t count;
    return dwarf_getlocation(dwarf_attr(parameter, DW_AT_location, &location), &steps, &count) == 0 && count == 1 &&
           steps->atom == DW_OP_fbreg;
}

/* Whether a parameter or a result takes one general register. */
static bool is_word(struct binary *binary, Dwarf_Die type)
{
    if (!types_resolve(binary, &type))
        return false;
    int tag = dwarf_tag(&type);
    uint64_t encoding = die_number(&type, DW_AT_encoding);
    if (tag == DW_TAG_base_type)
        return encoding != DW_ATE_float && encoding != DW_ATE_complex_float &&
               die_number(&type, DW_AT_byte_size) <= sizeof(uint64_t);
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type ||
           tag == DW_TAG_enumeration_type;
}

/* Unoptimised code tells only where it will store its parameters, but it has dropped none, so words come in order. */
static void note_parameters_by_order(struct search *search, const struct machine *machine, Dwarf_Die *function)
{
    Dwarf_Die type;
    if (die_follow(function, DW_AT_type, &type) && !is_word(search->binary, type))
        return;
    unsigned index = 0;
    die_each(parameter, function) {
        if (dwarf_tag(&parameter) != DW_TAG_formal_parameter)
            continue;
        if (index == search->processor->argument_count || !lives_in_frame(&parameter) ||
            !die_follow(&parameter, DW_AT_type, &type) || !is_word(search->binary, type))
            return;
        note_holder(search, &machine->registers[search->processor->arguments[index++]], &type, 0);
    }
}

static void note_arguments(struct search *search, const struct machine *machine, struct callee *callee)
{
    const struct value *first = &machine->registers[search->processor->arguments[0]];
    struct arena arena = {0};
    const char *class = first->kind == VALUE_BLOCK ? demangle_constructed_class(callee->linkage, &arena) : NULL;
    Dwarf_Die type;
    if (class && callee->described && die_first_child_type(&callee->die, DW_TAG_formal_parameter, &type))
        note_holder(search, first, &type, 0);
    else if (class)
        note_type(search, first, types_named(search->binary, class));
    arena_free(&arena);
    if (!callee->described)
        return;
    note_parameters_by_order(search, machine, &callee->die);
    struct function_variables *variables = variables_of(search->binary->variables, &callee->die);
    variables_each(variable, variables, callee->address)
        if (variable->parameter && !variable->in_memory && !(search->processor->preserved >> (variable->base & 63) & 1))
            note_variable(search, machine, variable);
}

/* Returns whether the callee comes back. */
static bool make_call(struct search *search, struct machine *machine, const struct value *destination)
{
    struct callee callee = callee_at(search->binary, destination);
    if (search->fate->described && callee_gets_block(machine))
        note_arguments(search, machine, &callee);
    return callee_run(&callee, machine);
}

static void watch_step(void *context, const struct machine *machine, const struct step *step)
{
    struct search *search = context;
    struct value sum = machine_sum(machine, &step->sum);
    bool whole_store = step->kind == STEP_STORE && !step->narrow && step->reg != REGISTER_NONE;
    const struct value *stored = whole_store ? &machine->registers[step->reg] : &UNKNOWN_VALUE;
    search->fate->used |= sum.kind == VALUE_BLOCK || stored->kind == VALUE_BLOCK;
    if (step->kind == STEP_STORE)
        note_store(search, machine, &sum, stored);
}

/* Chooses where a branch leads, and leaves the other way for later. */
static uint64_t branch(struct search *search, const struct machine *machine, const struct stride *stride)
{
    uint64_t settled = machine_settle(machine, stride);
    if (!settled && search->paths.count < MAX_PATHS) {
        array_push(&search->paths, *machine);
        array_last(&search->paths)->address = stride->destination.offset;
    }
    return settled ? settled : stride->next;
}

/* Runs one instruction, and returns the address of the next, or 0. */
static uint64_t advance(struct search *search, struct machine *machine)
{
    struct stride stride = machine_run(machine, watch_step, search);
    switch (stride.control) {
    case GO_ON:
        return stride.next;
    case GO_CALL:
        return make_call(search, machine, &stride.destination) ? stride.next : 0;
    case GO_JUMP:
        if (value_is_constant(&stride.destination))
            return stride.destination.offset;
        if (stride.destination.kind == VALUE_IMPORT && make_call(search, machine, &stride.destination))
            note_return(search, machine);
        return 0;
    case GO_RETURN:
        note_return(search, machine);
        return 0;
    case GO_NOWHERE:
        return 0;
    default:
        return branch(search, machine, &stride);
    }
}

static void follow(struct search *search, struct machine machine)
{
    uint64_t address = machine.address;
    for (int i = 0; address && address != MAP_NO_KEY && i < MAX_PATH_INSTRUCTIONS && search->budget-- > 0; i++) {
        if (!machine_holds_block(&machine) || (*map_put(&search->visited, address))++)
            return;
        machine_go(&machine, address);
        if (machine.variables)
            variables_each(variable, machine.variables, address)
                note_variable(search, &machine, variable);
        address = advance(search, &machine);
    }
}

static void receive(struct search *search, struct machine *machine, uint64_t return_address, unsigned arrives)
{
    const struct processor *processor = search->processor;
    struct value block = {.kind = VALUE_BLOCK};
    if (arrives == BY_RESULT) {
        machine_forget(machine, ~processor->preserved);
        machine->registers[processor->result] = block;
    } else if (arrives - BY_FIRST_ARGUMENT < processor->argument_count) {
        struct value address = machine->registers[processor->arguments[arrives - BY_FIRST_ARGUMENT]];
        machine_forget(machine, ~processor->preserved);
        note_store(search, machine, &address, &block);
        machine_store(machine, &address, &block);
        search->fate->used = true;
    }
    machine->address = return_address;
    machine_anchor(machine);
}

static void follow_all(struct search *search, struct machine *machine, uint64_t return_address, unsigned arrives)
{
    search->budget = search->fate->described ? MAX_INSTRUCTIONS : MAX_BARE_INSTRUCTIONS;
    receive(search, machine, return_address, arrives);
    array_push(&search->paths, *machine);
    for (size_t i = 0; i < search->paths.count; i++)
        follow(search, search->paths.at[i]);
    array_free(&search->paths);
    map_free(&search->visited);
}

static void explore(struct search *search, uint64_t return_address, unsigned arrives)
{
    struct fate *fate = search->fate;
    struct machine machine;
    struct value destination = approach_nearby(&machine, search->binary, return_address);
    for (int i = 0; i < SIZE_ARGUMENTS; i++) {
        const struct value *argument = &machine.registers[search->processor->arguments[i]];
        fate->arguments[i] = argument->kind == VALUE_NUMBER ? (struct amount){argument->offset, argument->scale}
                                                            : (struct amount){0, NOT_A_NUMBER};
    }
    if (fate->described)
        add_clue(search, containers_clue(search->binary, return_address - 1));
    follow_all(search, &machine, return_address, arrives);
    if (fate->described && search->stored_blindly && !fate->clue_count &&
        approach_from_entry(&machine, search->binary, &search->function, return_address)) {
        fate->kept = false;
        follow_all(search, &machine, return_address, arrives);
    }
    /* A callee that jumps to the allocator leaves no frame of its own. */
    struct callee callee = callee_at(search->binary, &destination);
    if (callee.described && arrives == BY_RESULT)
        note_result(search, &(struct value){.kind = VALUE_BLOCK}, &callee.die);
}

const struct fate *fate_after(struct binary *binary, uint64_t return_address, unsigned arrives)
{
    uint64_t key = memo_key(ASK_FATE, return_address, arrives);
    const struct fate *known = binary_recall(binary, key, sizeof *known);
    if (known)
        return known;
    struct fate *fate = memory_zeroed(1, sizeof *fate + MAX_CLUES * sizeof *fate->clues);
    for (int i = 0; i < SIZE_ARGUMENTS; i++)
        fate->arguments[i].scale = NOT_A_NUMBER;
    if (binary_code(binary)) {
        struct search search = {.binary = binary, .processor = code_processor(binary->code), .fate = fate};
        fate->described = scopes_function_at(binary_scopes(binary), return_address - 1, &search.function);
        explore(&search, return_address, arrives);
    }
    known = binary_remember(binary, key, fate, sizeof *fate + fate->clue_count * sizeof *fate->clues);
    free(fate);
    return known;
}
