#include "recorder/symbols/machine.h"

#include "recorder/symbols/globals.h"
#include "recorder/symbols/sizes.h"

/* A register that points into the stack at an unknown distance from the frame address gets a region of its own. */
#define STACK_REGION(reg) (((uint64_t)(reg) + 1) << 40)

static void set_register(struct machine *machine, uint8_t reg, struct value value)
{
    if (value.kind == VALUE_NUMBER && value.scale && !value.unknown)
        value.unknown = ++machine->unknowns;
    machine->registers[reg] = value;
}

void machine_forget(struct machine *machine, uint64_t registers)
{
    for (registers &= (1UL << REGISTER_COUNT) - 1; registers; registers &= registers - 1)
        set_register(machine, __builtin_ctzl(registers), UNKNOWN_VALUE);
}

static void assume_in_stack(struct machine *machine, uint8_t reg)
{
    if (reg < GENERAL_REGISTERS && machine->registers[reg].kind != VALUE_STACK)
        machine->registers[reg] = (struct value){VALUE_STACK, .offset = STACK_REGION(reg)};
}

void machine_anchor(struct machine *machine)
{
    struct code *code = machine->binary->code;
    struct sum frame;
    if (code_frame_address(code, machine->address, &frame))
        machine->registers[frame.base] = (struct value){VALUE_STACK, .offset = -frame.offset};
    assume_in_stack(machine, code_processor(code)->stack_pointer);
    if (machine->variables)
        assume_in_stack(machine, machine->variables->frame_base);
}

void machine_start(struct machine *machine, struct binary *binary, uint64_t address)
{
    *machine = (struct machine){.binary = binary};
    machine_forget(machine, UINT64_MAX);
    machine_go(machine, address);
    machine_anchor(machine);
}

static uint64_t size_of(struct binary *binary, Dwarf_Die type)
{
    Dwarf_Word size;
    return types_resolve(binary, &type) && dwarf_aggregate_size(&type, &size) == 0 ? size : 0;
}

/* Of several views of one pointer, the largest knows the most members. */
static void adopt(struct machine *machine, struct variable *variable)
{
    if (variable->in_memory || variable->base >= GENERAL_REGISTERS)
        return;
    struct value *held = &machine->registers[variable->base];
    struct value told = {VALUE_POINTER, variable->piece ? 0 : variable->parameter, .offset = -variable->offset};
    bool unknown = held->kind == VALUE_NUMBER && held->scale;
    if ((!unknown && (held->kind != VALUE_POINTER || told.offset)) ||
        members_pointee(machine->binary, &variable->type, variable->piece, &told.type) != TYPED_POINTER)
        return;
    if (unknown || (told.type.addr != held->type.addr &&
                    size_of(machine->binary, told.type) > size_of(machine->binary, held->type)))
        *held = told;
}

void machine_go(struct machine *machine, uint64_t address)
{
    struct binary *binary = machine->binary;
    Dwarf_Die function;
    machine->address = address;
    machine->variables = NULL;
    if (!scopes_function_at(binary_scopes(binary), address, &function))
        return;
    machine->variables = variables_of(binary->variables, &function);
    variables_each(variable, machine->variables, address)
        adopt(machine, variable);
}

static struct value add_values(struct value left, struct value right)
{
    if (right.kind != VALUE_NUMBER)
        return left.kind == VALUE_NUMBER ? add_values(right, left) : UNKNOWN_VALUE;
    if (right.scale && (left.kind == VALUE_BLOCK || left.kind == VALUE_IMPORT))
        return UNKNOWN_VALUE;
    left.offset += right.offset;
    if (!right.scale)
        return left;
    bool numbers = left.kind == VALUE_NUMBER,
         alike = numbers && (!left.scale || (left.unknown && left.unknown == right.unknown));
    left.scale = alike ? left.scale + right.scale : common_divisor(left.scale, right.scale);
    if (numbers)
        left.unknown = alike ? right.unknown : 0;
    return left;
}

static struct value multiply(struct value value, uint64_t factor)
{
    if (factor == 1)
        return value;
    if (value.kind != VALUE_NUMBER)
        value = UNKNOWN_VALUE;
    return (struct value){.offset = value.offset * factor, .scale = value.scale * factor, .unknown = value.unknown};
}

/* The register past the last holds a constant 0. */
struct value machine_sum(const struct machine *machine, const struct sum *sum)
{
    struct value value = machine->registers[sum->base];
    if (sum->index != REGISTER_NONE)
        value = add_values(value, multiply(machine->registers[sum->index], sum->scale));
    value.offset += sum->offset;
    return value;
}

struct value machine_locate(const struct machine *machine, const struct variable *variable)
{
    if (variable->base == VARIABLE_BASE_CFA)
        return (struct value){VALUE_STACK, .offset = variable->offset};
    struct sum sum = sum_of(variable->base, variable->offset);
    return machine_sum(machine, &sum);
}

static struct variable *variable_in_stack(const struct machine *machine, uint64_t offset, uint64_t *within)
{
    if (machine->variables)
        variables_each(variable, machine->variables, machine->address) {
            struct value place = machine_locate(machine, variable);
            *within = offset - place.offset + variable->piece;
            if (variable->in_memory && place.kind == VALUE_STACK && offset - place.offset < variable->size)
                return variable;
        }
    return NULL;
}

bool machine_is_settled(const struct machine *machine, const struct value *address)
{
    uint64_t within;
    struct variable *variable = variable_in_stack(machine, address->offset, &within);
    return variable && variable->settled;
}

static enum pointer_kind pointee_in_global(const struct machine *machine, uint64_t address, Dwarf_Die *pointee)
{
    struct binary *binary = machine->binary;
    struct elf_symbol symbol;
    Dwarf_Die type;
    if (!machine->variables || !symtab_find(binary_symtab(binary), SYMBOL_OBJECT, address, &symbol) ||
        !types_entry(binary, &globals_variable(binary, SYMBOL_OBJECT, &symbol, machine->address)->type, &type))
        return NO_POINTER;
    return members_pointee(binary, &type, address - symbol.address, pointee);
}

/* Beyond the end of an object lies another like it, unless it is a record that nothing shows to be in an array. */
static enum pointer_kind pointee_in_object(struct binary *binary, const struct value *address, Dwarf_Die *pointee)
{
    Dwarf_Die holder = address->type;
    struct type type = types_describe(binary, &holder);
    int64_t offset = address->offset, size = type.size;
    if (size > 0 && !type.tail &&
        ((type.kind == TYPE_PLAIN && offset >= 0) || (address->scale && address->scale % size == 0)))
        offset = (offset % size + size) % size;
    return offset < 0 ? NO_POINTER : members_pointee(binary, &holder, offset, pointee);
}

enum pointer_kind machine_pointee_at(const struct machine *machine, const struct value *address, Dwarf_Die *pointee)
{
    uint64_t within;
    struct variable *variable;
    if (address->kind == VALUE_NUMBER && address->scale != 1)
        return pointee_in_global(machine, address->offset, pointee);
    if (address->kind == VALUE_POINTER)
        return pointee_in_object(machine->binary, address, pointee);
    if (address->kind == VALUE_STACK && (variable = variable_in_stack(machine, address->offset, &within)))
        return members_pointee(machine->binary, &variable->type, within, pointee);
    return NO_POINTER;
}

static int slot_index(const struct machine *machine, const struct value *address)
{
    for (unsigned i = 0; address->kind == VALUE_STACK && !address->scale && i < machine->slot_count; i++)
        if (machine->slots[i].offset == address->offset)
            return i;
    return -1;
}

static struct value load(const struct machine *machine, const struct value *address)
{
    int slot = slot_index(machine, address);
    if (slot >= 0 && machine->slots[slot].value.kind != VALUE_POINTER)
        return machine->slots[slot].value;
    struct import import;
    if (value_is_constant(address) && code_import_at(machine->binary->code, address->offset, &import))
        return import.address || !import.name ? (struct value){.offset = import.address}
                                              : (struct value){VALUE_IMPORT, .name = import.name};
    struct value loaded = {.kind = VALUE_POINTER};
    if (machine_pointee_at(machine, address, &loaded.type) != TYPED_POINTER)
        return slot >= 0 ? machine->slots[slot].value : UNKNOWN_VALUE;
    uint64_t within;
    struct variable *variable =
        address->kind == VALUE_STACK ? variable_in_stack(machine, address->offset, &within) : NULL;
    loaded.parameter = variable && !within ? variable->parameter : 0;
    return loaded;
}

/* Only the stack is remembered. When the slots run out, the block takes the place of anything else. */
void machine_store(struct machine *machine, const struct value *address, const struct value *value)
{
    int slot = slot_index(machine, address);
    if (slot >= 0)
        machine->slots[slot] = machine->slots[--machine->slot_count];
    if (address->kind != VALUE_STACK || address->scale ||
        (value->kind == VALUE_NUMBER && value->scale == 1 && !value->offset))
        return;
    for (unsigned i = 0; machine->slot_count == MACHINE_SLOTS && value->kind == VALUE_BLOCK && i < MACHINE_SLOTS; i++)
        if (machine->slots[i].value.kind != VALUE_BLOCK)
            machine->slots[i] = machine->slots[--machine->slot_count];
    if (machine->slot_count < MACHINE_SLOTS)
        machine->slots[machine->slot_count++] = (struct slot){address->offset, *value};
}

static void take_step(struct machine *machine, const struct step *step)
{
    struct value value = machine_sum(machine, &step->sum), *reg = &machine->registers[step->reg];
    if (step->kind == STEP_STORE) {
        machine_store(machine, &value, step->narrow || step->reg == REGISTER_NONE ? &UNKNOWN_VALUE : reg);
        return;
    }
    if (step->reg == REGISTER_NONE)
        return;
    if (step->kind == STEP_LOAD)
        value = step->narrow ? UNKNOWN_VALUE : load(machine, &value);
    if (step->narrow && value.kind != VALUE_NUMBER)
        value = UNKNOWN_VALUE;
    /* A choice is mostly between the real value and a constant for failure. */
    if (step->kind != STEP_SET_MAYBE || value.kind == VALUE_BLOCK ||
        (value_is_constant(reg) && !value_is_constant(&value)))
        set_register(machine, step->reg, value);
    else if (reg->kind == VALUE_NUMBER)
        set_register(machine, step->reg, UNKNOWN_VALUE);
}

struct stride machine_run(struct machine *machine, step_watcher *watch, void *context)
{
    const struct instruction *instruction = code_decode(machine->binary->code, machine->address);
    if (!instruction)
        return (struct stride){.control = GO_NOWHERE};
    machine->registers[REGISTER_SCRATCH] = UNKNOWN_VALUE;
    for (const struct step *step = instruction->steps; step < instruction->steps + instruction->step_count; step++) {
        if (watch)
            watch(context, machine, step);
        take_step(machine, step);
    }
    machine_forget(machine, instruction->clobbered);
    return (struct stride){instruction->control, machine->address + instruction->length,
                           machine_sum(machine, &instruction->destination)};
}

uint64_t machine_settle(const struct machine *machine, const struct stride *branch)
{
    if ((branch->control != GO_IF_ZERO && branch->control != GO_IF_NOT_ZERO) ||
        machine->registers[REGISTER_TESTED].kind != VALUE_BLOCK)
        return 0;
    return branch->control == GO_IF_ZERO ? branch->next : branch->destination.offset;
}

bool machine_holds_block(const struct machine *machine)
{
    for (int reg = 0; reg < GENERAL_REGISTERS; reg++)
        if (machine->registers[reg].kind == VALUE_BLOCK)
            return true;
    for (unsigned i = 0; i < machine->slot_count; i++)
        if (machine->slots[i].value.kind == VALUE_BLOCK)
            return true;
    return false;
}
