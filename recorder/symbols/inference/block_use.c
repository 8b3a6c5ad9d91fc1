#include "recorder/symbols/inference/block_use.h"

#include <string.h>

#include "format/base/memory.h"
#include "recorder/symbols/demangle.h"
#include "recorder/symbols/dwarf/globals.h"
#include "recorder/symbols/inference/before_call.h"
#include "recorder/symbols/inference/callees.h"
#include "recorder/symbols/inference/containers.h"

enum {
    MAX_INSTRUCTIONS = 300,
    MAX_BARE_INSTRUCTIONS = 80, /* without debug information, where the only question is whether this is a wrapper */
    MAX_PATH_INSTRUCTIONS = 120,
    MAX_PATHS = 24,
    MAX_HEADER = 256,
    ARRAY_COUNT_BYTES = 8,
};

struct use_search {
    struct binary *binary;
    const struct processor *processor;
    Dwarf_Die function;
    struct block_use *use;
    ARRAY(struct emulator) paths;
    struct map visited;
    int budget;
    bool stored_blindly; /* through a pointer of unknown type */
};

static void add_clue(struct use_search *search, struct clue clue)
{
    struct block_use *use = search->use;
    if (!clue.type.kind)
        return;
    for (struct clue *known = use->clues; known < use->clues + use->clue_count; known++) {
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
    if (use->clue_count < MAX_CLUES)
        use->clues[use->clue_count++] = clue;
}

static bool is_near_start(const struct value *value)
{
    return value->kind == VALUE_BLOCK && value->offset <= MAX_HEADER;
}

/* Only an array of objects with destructors starts within its block, after a count. */
static void note_type(struct use_search *search, const struct value *value, struct source_type type)
{
    if (value->kind == VALUE_BLOCK &&
        (!value->offset || (value->offset == ARRAY_COUNT_BYTES && search->use->clue_count < MAX_CLUES / 2)))
        add_clue(search, (struct clue){type, value->offset, NOT_CONTAINED});
}

/* `value` is kept at an offset within something declared as `holder`. */
static void note_holder(struct use_search *search, const struct value *value, Dwarf_Die *holder, uint64_t offset)
{
    Dwarf_Die pointee;
    if (is_near_start(value) && members_pointee(search->binary, holder, offset, &pointee) == TYPED_POINTER)
        note_type(search, value, types_describe(search->binary, &pointee));
}

static void note_variable(struct use_search *search, const struct emulator *emulator, struct variable *variable)
{
    if (variable->by_reference)
        return;
    struct value place = emulator_locate(emulator, variable);
    if (!variable->in_memory) {
        note_holder(search, &place, &variable->type, variable->piece);
        return;
    }
    for (const struct slot *slot = emulator->slots; slot < emulator->slots + emulator->slot_count; slot++)
        if (place.kind == VALUE_STACK && slot->offset - place.offset < variable->size)
            note_holder(search, &slot->value, &variable->type, slot->offset - place.offset + variable->piece);
}

static void note_result(struct use_search *search, const struct value *value, Dwarf_Die *function)
{
    Dwarf_Die type;
    if (die_follow(function, DW_AT_type, &type))
        note_holder(search, value, &type, 0);
}

static void note_vtable(struct use_search *search, const struct value *block, const struct value *word)
{
    struct arena arena = {0};
    const char *name = word->kind == VALUE_IMPORT ? globals_class_name(word->name, &arena) : NULL;
    if (name)
        note_type(search, block, types_named(search->binary, name));
    else if (value_is_constant(word) && word->offset > MAX_HEADER)
        note_type(search, block, *globals_class(search->binary, word->offset));
    arena_free(&arena);
}

static void hand_on(struct use_search *search, const struct value *value, unsigned way, bool untyped)
{
    struct block_use *use = search->use;
    if (is_near_start(value) && !use->handed_on) {
        use->handed_on = way;
        use->header = value->offset;
        use->untyped = untyped;
    }
}

/* Optimisers drop parameters, so the place of one at the entry counts for more than its number. */
static unsigned argument_of(const struct use_search *search, const struct emulator *emulator, unsigned parameter)
{
    Dwarf_Die function = search->function;
    uint64_t entry = die_entry(&function);
    if (emulator->variables)
        variables_each(variable, emulator->variables, entry)
            for (unsigned i = 0; i < search->processor->argument_count; i++)
                if (variable->parameter == parameter && !variable->in_memory &&
                    variable->base == search->processor->arguments[i])
                    return i;
    return parameter - 1;
}

static void note_store(struct use_search *search, const struct emulator *emulator, const struct value *address,
                       const struct value *value)
{
    if (address->kind == VALUE_BLOCK) {
        search->use->filled = true;
        if (search->use->described && !address->offset)
            note_vtable(search, address, value);
        return;
    }
    if (value->kind != VALUE_BLOCK)
        return;
    Dwarf_Die pointee, holder = address->type;
    enum pointer_kind kind = emulator_pointee_at(emulator, address, &pointee);
    search->stored_blindly |= !kind && address->kind != VALUE_STACK;
    /* A variable that the compiler moves about may be giving up this very slot. */
    if (kind == TYPED_POINTER && (address->kind != VALUE_STACK || emulator_is_settled(emulator, address)))
        note_type(search, value, types_describe(search->binary, &pointee));
    if (address->kind == VALUE_POINTER && address->parameter && !address->offset && !address->scale && kind &&
        types_describe(search->binary, &holder).kind == TYPE_PLAIN)
        hand_on(search, value, BY_FIRST_ARGUMENT + argument_of(search, emulator, address->parameter),
                kind == VOID_POINTER);
    else if (address->kind != VALUE_STACK)
        search->use->kept = true;
}

static void note_return(struct use_search *search, const struct emulator *emulator)
{
    const struct value *result = &emulator->registers[search->processor->result];
    Dwarf_Die type, pointee;
    if (!search->use->described) {
        /* A function that returns nothing may happen to leave the pointer in the register. */
        if (!search->use->kept)
            hand_on(search, result, BY_RESULT, false);
        return;
    }
    if (!is_near_start(result) || !die_follow(&search->function, DW_AT_type, &type))
        return;
    enum pointer_kind kind = members_pointee(search->binary, &type, 0, &pointee);
    struct source_type declared = types_describe(search->binary, &type);
    /* A large record is returned in memory, and a word may be a pointer in disguise. */
    if (declared.size > 2 * sizeof(uint64_t) || (!kind && declared.size != sizeof(uint64_t)))
        return;
    note_holder(search, result, &type, 0);
    hand_on(search, result, BY_RESULT, kind != TYPED_POINTER);
}

static bool lives_in_frame(Dwarf_Die *parameter)
{
    Dwarf_Attribute location;
    Dwarf_Op *operations;
    size_t count;
    return dwarf_getlocation(dwarf_attr(parameter, DW_AT_location, &location), &operations, &count) == 0 &&
           count == 1 && operations->atom == DW_OP_fbreg;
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

/* A temporary, as in `push_back(new T)`, has no variable. Only the parameter that refers to it has a type. */
static void note_argument(struct use_search *search, const struct emulator *emulator, const struct value *argument,
                          Dwarf_Die *parameter_type)
{
    const struct value *block = emulator_block_at(emulator, argument);
    Dwarf_Die bare = *parameter_type, referent;
    if (!block)
        note_holder(search, argument, parameter_type, 0);
    else if (types_resolve(search->binary, &bare) && dwarf_tag(&bare) != DW_TAG_pointer_type &&
             members_pointee(search->binary, &bare, 0, &referent) == TYPED_POINTER)
        note_holder(search, block, &referent, 0);
}

/* Unoptimised code tells only where it will store its parameters, but it has dropped none, so words come in order. */
static void note_parameters_by_order(struct use_search *search, const struct emulator *emulator, Dwarf_Die *function)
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
        note_argument(search, emulator, &emulator->registers[search->processor->arguments[index++]], &type);
    }
}

static void note_arguments(struct use_search *search, const struct emulator *emulator, struct callee *callee)
{
    const struct value *first = &emulator->registers[search->processor->arguments[0]];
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
    note_parameters_by_order(search, emulator, &callee->die);
    struct function_variables *variables = variables_of(search->binary->variables, &callee->die);
    variables_each(variable, variables, callee->address)
        if (variable->parameter && !variable->in_memory && !(search->processor->preserved >> (variable->base & 63) & 1))
            note_variable(search, emulator, variable);
}

/* Returns whether the callee comes back. */
static bool make_call(struct use_search *search, struct emulator *emulator, const struct value *destination)
{
    struct callee callee = callee_at(search->binary, destination);
    if (search->use->described && callee_gets_block(emulator))
        note_arguments(search, emulator, &callee);
    return callee_run(&callee, emulator);
}

static void watch_effect(void *context, const struct emulator *emulator, const struct effect *effect)
{
    struct use_search *search = context;
    struct value sum = emulator_sum(emulator, &effect->sum);
    bool whole_store = effect->kind == EFFECT_STORE && !effect->narrow && effect->reg != REGISTER_NONE;
    const struct value *stored = whole_store ? &emulator->registers[effect->reg] : &UNKNOWN_VALUE;
    search->use->used |= sum.kind == VALUE_BLOCK || stored->kind == VALUE_BLOCK;
    if (effect->kind == EFFECT_STORE)
        note_store(search, emulator, &sum, stored);
}

/* Chooses where a branch leads, and leaves the other way for later. */
static uint64_t branch(struct use_search *search, const struct emulator *emulator, const struct flow *flow)
{
    uint64_t settled = emulator_settle(emulator, flow);
    if (!settled && search->paths.count < MAX_PATHS) {
        array_push(&search->paths, *emulator);
        array_last(&search->paths)->address = flow->destination.offset;
    }
    return settled ? settled : flow->next;
}

/* Runs one instruction, and returns the address of the next, or 0. */
static uint64_t advance(struct use_search *search, struct emulator *emulator)
{
    struct flow flow = emulator_run(emulator, watch_effect, search);
    switch (flow.control) {
    case GO_ON:
        return flow.next;
    case GO_CALL:
        return make_call(search, emulator, &flow.destination) ? flow.next : 0;
    case GO_JUMP:
        if (value_is_constant(&flow.destination))
            return flow.destination.offset;
        if (flow.destination.kind == VALUE_IMPORT && make_call(search, emulator, &flow.destination))
            note_return(search, emulator);
        return 0;
    case GO_RETURN:
        note_return(search, emulator);
        return 0;
    case GO_NOWHERE:
        return 0;
    default:
        return branch(search, emulator, &flow);
    }
}

static void follow(struct use_search *search, struct emulator emulator)
{
    uint64_t address = emulator.address;
    for (int i = 0; address && address != MAP_NO_KEY && i < MAX_PATH_INSTRUCTIONS && search->budget-- > 0; i++) {
        if (!emulator_holds_block(&emulator) || (*map_put(&search->visited, address))++)
            return;
        emulator_go(&emulator, address);
        if (emulator.variables)
            variables_each(variable, emulator.variables, address)
                note_variable(search, &emulator, variable);
        address = advance(search, &emulator);
    }
}

static void receive(struct use_search *search, struct emulator *emulator, uint64_t return_address, unsigned arrives)
{
    const struct processor *processor = search->processor;
    struct value block = {.kind = VALUE_BLOCK};
    if (arrives == BY_RESULT) {
        emulator_forget(emulator, ~processor->preserved);
        emulator->registers[processor->result] = block;
    } else if (arrives - BY_FIRST_ARGUMENT < processor->argument_count) {
        struct value address = emulator->registers[processor->arguments[arrives - BY_FIRST_ARGUMENT]];
        emulator_forget(emulator, ~processor->preserved);
        note_store(search, emulator, &address, &block);
        emulator_store(emulator, &address, &block);
        search->use->used = true;
    }
    emulator->address = return_address;
    emulator_anchor(emulator);
}

static void follow_all(struct use_search *search, struct emulator *emulator, uint64_t return_address, unsigned arrives)
{
    search->budget = search->use->described ? MAX_INSTRUCTIONS : MAX_BARE_INSTRUCTIONS;
    receive(search, emulator, return_address, arrives);
    array_push(&search->paths, *emulator);
    for (size_t i = 0; i < search->paths.count; i++)
        follow(search, search->paths.at[i]);
    array_free(&search->paths);
    map_free(&search->visited);
}

static void explore(struct use_search *search, uint64_t return_address, unsigned arrives)
{
    struct block_use *use = search->use;
    struct emulator emulator;
    struct value destination = before_call_run_nearby(&emulator, search->binary, return_address);
    for (int i = 0; i < SIZE_ARGUMENTS; i++) {
        const struct value *argument = &emulator.registers[search->processor->arguments[i]];
        use->arguments[i] = argument->kind == VALUE_NUMBER ? (struct amount){argument->offset, argument->scale}
                                                           : (struct amount){0, NOT_A_NUMBER};
    }
    if (use->described)
        add_clue(search, containers_clue(search->binary, return_address - 1));
    follow_all(search, &emulator, return_address, arrives);
    if (use->described && search->stored_blindly && !use->clue_count &&
        before_call_run_from_entry(&emulator, search->binary, &search->function, return_address)) {
        use->kept = false;
        follow_all(search, &emulator, return_address, arrives);
    }
    /* A callee that jumps to the allocator leaves no frame of its own. */
    struct callee callee = callee_at(search->binary, &destination);
    if (callee.described && arrives == BY_RESULT)
        note_result(search, &(struct value){.kind = VALUE_BLOCK}, &callee.die);
}

const struct block_use *block_use_after(struct binary *binary, uint64_t return_address, unsigned arrives)
{
    uint64_t key = answers_key(ASK_BLOCK_USE, return_address, arrives);
    const struct block_use *known = binary_recall(binary, key, sizeof *known);
    if (known)
        return known;
    struct block_use *use = memory_zeroed(1, sizeof *use + MAX_CLUES * sizeof *use->clues);
    for (int i = 0; i < SIZE_ARGUMENTS; i++)
        use->arguments[i].scale = NOT_A_NUMBER;
    if (binary_code(binary)) {
        struct use_search search = {.binary = binary, .processor = code_processor(binary->code), .use = use};
        use->described = scopes_function_at(binary_scopes(binary), return_address - 1, &search.function);
        explore(&search, return_address, arrives);
    }
    known = binary_remember(binary, key, use, sizeof *use + use->clue_count * sizeof *use->clues);
    free(use);
    return known;
}
