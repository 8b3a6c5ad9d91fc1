#include "recorder/symbols/dwarf/variables.h"

#include "format/base/map.h"
#include "format/base/memory.h"

enum { UNKNOWN_BASE = VARIABLE_BASE_CFA - 1 };

struct variables {
    struct map functions; /* by the address of the entry */
};

struct variables *variables_open(void)
{
    return memory_zeroed(1, sizeof(struct variables));
}

void variables_close(struct variables *variables)
{
    map_each(slot, &variables->functions) {
        struct function_variables *function = (void *)slot->value;
        array_free(&function->list);
        spans_free(&function->places);
        free(function);
    }
    map_free(&variables->functions);
    free(variables);
}

/* Understands a register, or a register and an offset as an address, the address of a reference or a value. */
static bool read_place(const Dwarf_Op *operation, size_t count, uint8_t frame_base, struct variable *variable)
{
    variable->by_reference = count == 2 && operation[1].atom == DW_OP_deref;
    bool computed = count == 2 && operation[1].atom == DW_OP_stack_value;
    if (count != 1 && !variable->by_reference && !computed)
        return false;
    bool in_register = operation->atom >= DW_OP_reg0 && operation->atom <= DW_OP_reg31;
    variable->in_memory = !computed && !in_register;
    variable->offset = in_register ? 0 : operation->number;
    if (in_register)
        variable->base = operation->atom - DW_OP_reg0;
    else if (operation->atom >= DW_OP_breg0 && operation->atom <= DW_OP_breg31)
        variable->base = operation->atom - DW_OP_breg0;
    else
        variable->base = operation->atom == DW_OP_fbreg ? frame_base : UNKNOWN_BASE;
    return variable->base != UNKNOWN_BASE;
}

static void add_pieces(struct function_variables *function, struct variable variable, const Dwarf_Op *operations,
                       size_t count, uint64_t low, uint64_t high)
{
    for (size_t first = 0, end = 0; first < count; first = ++end, variable.piece += variable.size) {
        while (end < count && operations[end].atom != DW_OP_piece)
            end++;
        if (end < count)
            variable.size = operations[end].number;
        if (read_place(operations + first, end - first, function->frame_base, &variable)) {
            spans_add(&function->places, low, high, function->list.count);
            array_push(&function->list, variable);
        }
    }
}

static void add_variable(struct function_variables *function, Dwarf_Die *die, Dwarf_Die *scope, uint8_t parameter)
{
    struct variable variable = {.die = *die, .parameter = parameter};
    Dwarf_Attribute location;
    if (!dwarf_attr(die, DW_AT_location, &location) || !die_follow(die, DW_AT_type, &variable.type))
        return;
    variable.size = die_least_size(&variable.type);
    Dwarf_Op *operations;
    size_t count;
    Dwarf_Addr base, low, high;
    variable.settled = dwarf_getlocation(&location, &operations, &count) == 0;
    for (ptrdiff_t at = 0;
         (at = variable.settled ? dwarf_ranges(scope, at, &base, &low, &high)
                                : dwarf_getlocations(&location, at, &base, &low, &high, &operations, &count)) > 0;)
        add_pieces(function, variable, operations, count, low, high);
}

static void add_scope(struct function_variables *function, Dwarf_Die *scope, int depth)
{
    uint8_t parameters = 0;
    die_each(child, scope) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            add_variable(function, &child, scope, tag == DW_TAG_formal_parameter && !depth ? ++parameters : 0);
        else if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) && depth < DIE_MAX_DEPTH)
            add_scope(function, &child, depth + 1);
    }
}

static uint8_t frame_base_of(Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *operation;
    size_t count;
    if (!dwarf_attr(function, DW_AT_frame_base, &attribute))
        return UNKNOWN_BASE;
    if (dwarf_getlocation(&attribute, &operation, &count) != 0) {
        /* DWARF 2 has no operation for the canonical frame address, so gcc spells it out as a list. */
        Dwarf_Half version = 0;
        dwarf_cu_info(function->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL);
        return version == 2 ? VARIABLE_BASE_CFA : UNKNOWN_BASE;
    }
    if (count != 1)
        return UNKNOWN_BASE;
    if (operation->atom >= DW_OP_reg0 && operation->atom <= DW_OP_reg31)
        return operation->atom - DW_OP_reg0;
    return operation->atom == DW_OP_call_frame_cfa ? VARIABLE_BASE_CFA : UNKNOWN_BASE;
}

struct function_variables *variables_of(struct variables *variables, Dwarf_Die *function)
{
    uint64_t *known = map_put(&variables->functions, (uintptr_t)function->addr);
    if (!*known) {
        struct function_variables *found = memory_zeroed(1, sizeof *found);
        found->frame_base = frame_base_of(function);
        add_scope(found, function, 0);
        *known = (uintptr_t)found;
    }
    return (void *)*known;
}
