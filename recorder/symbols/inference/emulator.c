#include "recorder/symbols/inference/emulator.h"

#include "recorder/symbols/dwarf/globals.h"
#include "recorder/symbols/site_sizes.h"

/* A register that points into the stack at an unknown distance from the frame address gets a region of its own. */
#define STACK_REGION(reg) (((uint64_t)(reg) + 1) << 40)

static void set_register(struct emulator *emulator, uint8_t reg, struct value value)
{
    if (value.kind == VALUE_NUMBER && value.scale && !value.unknown)
        value.unknown = ++emulator->unknowns;
    emulator->registers[reg] = value;
}

void emulator_forget(struct emulator *emulator, uint64_t registers)
{
    for (registers &= (1UL << REGISTER_COUNT) - 1; registers; registers &= registers - 1)
        set_register(emulator, __builtin_ctzl(registers), UNKNOWN_VALUE);
}

static void assume_in_stack(struct emulator *emulator, uint8_t reg)
{
    if (reg < GENERAL_REGISTERS && emulator->registers[reg].kind != VALUE_STACK)
        emulator->registers[reg] = (struct value){VALUE_STACK, .offset = STACK_REGION(reg)};
}

void emulator_anchor(struct emulator *emulator)
{
    struct code *code = emulator->binary->code;
    struct sum frame;
    if (code_frame_address(code, emulator->binary->debug.dwarf, emulator->address, &frame))
        emulator->registers[frame.base] = (struct value){VALUE_STACK, .offset = -frame.offset};
    assume_in_stack(emulator, code_processor(code)->stack_pointer);
    if (emulator->variables)
        assume_in_stack(emulator, emulator->variables->frame_base);
}

void emulator_start(struct emulator *emulator, struct binary *binary, uint64_t address)
{
    *emulator = (struct emulator){.binary = binary};
    emulator_forget(emulator, UINT64_MAX);
    emulator_go(emulator, address);
    emulator_anchor(emulator);
}

static uint64_t size_of(struct binary *binary, Dwarf_Die type)
{
    return types_resolve(binary, &type) ? die_size(&type) : 0;
}

/* Of several views of one pointer, the largest knows the most members. */
static void adopt(struct emulator *emulator, struct variable *variable)
{
    if (variable->base >= GENERAL_REGISTERS)
        return;
    struct value *held = &emulator->registers[variable->base];
    bool unknown = held->kind == VALUE_NUMBER && held->scale;
    if (variable->in_memory) {
        /* The register holds a reference to the variable. */
        if (unknown && !variable->by_reference && !variable->offset && !variable->piece)
            *held = (struct value){.kind = VALUE_POINTER, .type = variable->type};
        return;
    }
    struct value told = {
        .kind = VALUE_POINTER, .parameter = variable->piece ? 0 : variable->parameter, .offset = -variable->offset};
    if ((!unknown && (held->kind != VALUE_POINTER || told.offset)) ||
        members_pointee(emulator->binary, &variable->type, variable->piece, &told.type) != TYPED_POINTER)
        return;
    if (unknown || (told.type.addr != held->type.addr &&
                    size_of(emulator->binary, told.type) > size_of(emulator->binary, held->type)))
        *held = told;
}

void emulator_go(struct emulator *emulator, uint64_t address)
{
    struct binary *binary = emulator->binary;
    Dwarf_Die function;
    emulator->address = address;
    emulator->variables = NULL;
    if (!scopes_function_at(binary_scopes(binary), address, &function))
        return;
    emulator->variables = variables_of(binary->variables, &function);
    variables_each(variable, emulator->variables, address)
        adopt(emulator, variable);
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

struct value emulator_sum(const struct emulator *emulator, const struct sum *sum)
{
    struct value value = emulator->registers[sum->base];
    if (sum->index != REGISTER_NONE)
        value = add_values(value, multiply(emulator->registers[sum->index], sum->scale));
    value.offset += sum->offset;
    return value;
}

struct value emulator_locate(const struct emulator *emulator, const struct variable *variable)
{
    if (variable->base == VARIABLE_BASE_CFA)
        return (struct value){VALUE_STACK, .offset = variable->offset};
    struct sum sum = sum_of(variable->base, variable->offset);
    return emulator_sum(emulator, &sum);
}

static struct variable *variable_in_stack(const struct emulator *emulator, uint64_t offset, uint64_t *within)
{
    if (emulator->variables)
        variables_each(variable, emulator->variables, emulator->address) {
            struct value place = emulator_locate(emulator, variable);
            *within = offset - place.offset + variable->piece;
            uint64_t size = variable->by_reference ? sizeof(uint64_t) : variable->size;
            if (variable->in_memory && place.kind == VALUE_STACK && offset - place.offset < size)
                return variable;
        }
    return NULL;
}

bool emulator_is_settled(const struct emulator *emulator, const struct value *address)
{
    uint64_t within;
    struct variable *variable = variable_in_stack(emulator, address->offset, &within);
    return variable && variable->settled;
}

static enum pointer_kind pointee_in_global(const struct emulator *emulator, uint64_t address, Dwarf_Die *pointee)
{
    struct binary *binary = emulator->binary;
    struct elf_symbol symbol;
    Dwarf_Die type;
    if (!emulator->variables || !symtab_find(binary_symtab(binary), SYMBOL_OBJECT, address, &symbol) ||
        !types_entry(binary, &globals_variable(binary, SYMBOL_OBJECT, &symbol, emulator->address)->type, &type))
        return NO_POINTER;
    return members_pointee(binary, &type, address - symbol.address, pointee);
}

/* Beyond the end of an object lies another like it, unless it is a record that nothing shows to be in an array. */
static enum pointer_kind pointee_in_object(struct binary *binary, const struct value *address, Dwarf_Die *pointee)
{
    Dwarf_Die holder = address->type;
    struct source_type type = types_describe(binary, &holder);
    int64_t offset = address->offset, size = type.size;
    if (size > 0 && !type.tail &&
        ((type.kind == TYPE_PLAIN && offset >= 0) || (address->scale && address->scale % size == 0)))
        offset = (offset % size + size) % size;
    return offset < 0 ? NO_POINTER : members_pointee(binary, &holder, offset, pointee);
}

enum pointer_kind emulator_pointee_at(const struct emulator *emulator, const struct value *address, Dwarf_Die *pointee)
{
    uint64_t within;
    struct variable *variable;
    if (address->kind == VALUE_NUMBER && address->scale != 1)
        return pointee_in_global(emulator, address->offset, pointee);
    if (address->kind == VALUE_POINTER)
        return pointee_in_object(emulator->binary, address, pointee);
    if (address->kind != VALUE_STACK || !(variable = variable_in_stack(emulator, address->offset, &within)))
        return NO_POINTER;
    if (!variable->by_reference)
        return members_pointee(emulator->binary, &variable->type, within, pointee);
    *pointee = variable->type;
    return TYPED_POINTER;
}

static int slot_index(const struct emulator *emulator, const struct value *address)
{
    for (unsigned i = 0; address->kind == VALUE_STACK && !address->scale && i < emulator->slot_count; i++)
        if (emulator->slots[i].offset == address->offset)
            return i;
    return -1;
}

const struct value *emulator_block_at(const struct emulator *emulator, const struct value *address)
{
    int slot = slot_index(emulator, address);
    return slot >= 0 && emulator->slots[slot].value.kind == VALUE_BLOCK ? &emulator->slots[slot].value : NULL;
}

static struct value load(const struct emulator *emulator, const struct value *address)
{
    int slot = slot_index(emulator, address);
    if (slot >= 0 && emulator->slots[slot].value.kind != VALUE_POINTER)
        return emulator->slots[slot].value;
    struct import import;
    if (value_is_constant(address) && code_import_at(emulator->binary->code, address->offset, &import))
        return import.address || !import.name ? (struct value){.offset = import.address}
                                              : (struct value){VALUE_IMPORT, .name = import.name};
    struct value loaded = {.kind = VALUE_POINTER};
    if (emulator_pointee_at(emulator, address, &loaded.type) != TYPED_POINTER)
        return slot >= 0 ? emulator->slots[slot].value : UNKNOWN_VALUE;
    uint64_t within;
    struct variable *variable =
        address->kind == VALUE_STACK ? variable_in_stack(emulator, address->offset, &within) : NULL;
    loaded.parameter = variable && !within && !variable->by_reference ? variable->parameter : 0;
    return loaded;
}

/* Only the stack is remembered. When the slots run out, the block takes the place of anything else. */
void emulator_store(struct emulator *emulator, const struct value *address, const struct value *value)
{
    int slot = slot_index(emulator, address);
    if (slot >= 0)
        emulator->slots[slot] = emulator->slots[--emulator->slot_count];
    if (address->kind != VALUE_STACK || address->scale ||
        (value->kind == VALUE_NUMBER && value->scale == 1 && !value->offset))
        return;
    for (unsigned i = 0; emulator->slot_count == EMULATOR_SLOTS && value->kind == VALUE_BLOCK && i < EMULATOR_SLOTS;
         i++)
        if (emulator->slots[i].value.kind != VALUE_BLOCK)
            emulator->slots[i] = emulator->slots[--emulator->slot_count];
    if (emulator->slot_count < EMULATOR_SLOTS)
        emulator->slots[emulator->slot_count++] = (struct slot){address->offset, *value};
}

static void apply_effect(struct emulator *emulator, const struct effect *effect)
{
    struct value value = emulator_sum(emulator, &effect->sum), *reg = &emulator->registers[effect->reg];
    if (effect->kind == EFFECT_STORE) {
        emulator_store(emulator, &value, effect->narrow || effect->reg == REGISTER_NONE ? &UNKNOWN_VALUE : reg);
        return;
    }
    if (effect->reg == REGISTER_NONE)
        return;
    if (effect->kind == EFFECT_LOAD)
        value = effect->narrow ? UNKNOWN_VALUE : load(emulator, &value);
    if (effect->narrow && value.kind != VALUE_NUMBER)
        value = UNKNOWN_VALUE;
    /* A choice is mostly between the real value and a constant for failure. */
    if (effect->kind != EFFECT_SET_MAYBE || value.kind == VALUE_BLOCK ||
        (value_is_constant(reg) && !value_is_constant(&value)))
        set_register(emulator, effect->reg, value);
    else if (reg->kind == VALUE_NUMBER)
        set_register(emulator, effect->reg, UNKNOWN_VALUE);
}

struct flow emulator_run(struct emulator *emulator, effect_watcher *watch, void *context)
{
    const struct instruction *instruction = code_decode(emulator->binary->code, emulator->address);
    if (!instruction)
        return (struct flow){.control = GO_NOWHERE};
    emulator->registers[REGISTER_SCRATCH] = UNKNOWN_VALUE;
    for (const struct effect *effect = instruction->effects; effect < instruction->effects + instruction->effect_count;
         effect++) {
        if (watch)
            watch(context, emulator, effect);
        apply_effect(emulator, effect);
    }
    emulator_forget(emulator, instruction->clobbered);
    return (struct flow){instruction->control, emulator->address + instruction->length,
                         emulator_sum(emulator, &instruction->destination)};
}

uint64_t emulator_settle(const struct emulator *emulator, const struct flow *branch)
{
    if ((branch->control != GO_IF_ZERO && branch->control != GO_IF_NOT_ZERO) ||
        emulator->registers[REGISTER_TESTED].kind != VALUE_BLOCK)
        return 0;
    return branch->control == GO_IF_ZERO ? branch->next : branch->destination.offset;
}

bool emulator_holds_block(const struct emulator *emulator)
{
    for (int reg = 0; reg < GENERAL_REGISTERS; reg++)
        if (emulator->registers[reg].kind == VALUE_BLOCK)
            return true;
    for (unsigned i = 0; i < emulator->slot_count; i++)
        if (emulator->slots[i].value.kind == VALUE_BLOCK)
            return true;
    return false;
}
