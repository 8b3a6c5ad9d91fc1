#include "recorder/symbols/dwarf/die.h"

uint64_t die_dimension(Dwarf_Die *range)
{
    if (dwarf_hasattr(range, DW_AT_count))
        return die_number(range, DW_AT_count);
    Dwarf_Attribute attribute;
    Dwarf_Word upper;
    if (dwarf_formudata(dwarf_attr(range, DW_AT_upper_bound, &attribute), &upper) != 0)
        return 0;
    Dwarf_Die unit;
    Dwarf_Sword lower;
    if (dwarf_formsdata(dwarf_attr(range, DW_AT_lower_bound, &attribute), &lower) != 0 &&
        dwarf_default_lower_bound(dwarf_srclang(dwarf_diecu(range, &unit, NULL, NULL)), &lower) != 0)
        lower = 0;
    return upper + 1 - lower;
}

bool die_is_open_ended(Dwarf_Die *array)
{
    Dwarf_Die range;
    return !die_is_descriptor(array) && (dwarf_child(array, &range) != 0 || die_dimension(&range) <= 1);
}

/* libdw cannot size an array in a unit that names no language, and those that dwz makes name none. */
uint64_t die_size(Dwarf_Die *type)
{
    Dwarf_Die element = *type;
    uint64_t count = 1;
    for (int depth = 0; depth < DIE_MAX_DEPTH; depth++) {
        Dwarf_Word size;
        if (dwarf_aggregate_size(&element, &size) == 0)
            return count * size;
        if (dwarf_peel_type(&element, &element) != 0 || dwarf_tag(&element) != DW_TAG_array_type ||
            die_is_descriptor(&element))
            break;
        die_each(range, &element)
            count *= die_dimension(&range);
        if (!die_follow(&element, DW_AT_type, &element))
            break;
    }
    return 0;
}

uint64_t die_least_size(Dwarf_Die *type)
{
    Dwarf_Word size;
    return dwarf_aggregate_size(type, &size) == 0 ? size : die_size(type) ?: sizeof(uint64_t);
}

uint64_t die_field_offset(Dwarf_Die *field)
{
    Dwarf_Attribute location;
    Dwarf_Op *operation;
    size_t count;
    Dwarf_Word offset;
    if (dwarf_formudata(dwarf_attr(field, DW_AT_data_member_location, &location), &offset) == 0)
        return offset;
    /* DWARF 2 has it as an expression. */
    bool adds = dwarf_getlocation(dwarf_attr(field, DW_AT_data_member_location, &location), &operation, &count) == 0 &&
                count == 1 && operation->atom == DW_OP_plus_uconst;
    return adds ? operation->number : 0;
}
