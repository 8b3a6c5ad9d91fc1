/* Short ways to ask libdw about one debugging information entry. Attributes are also looked for in the entry's
 * abstract origin and specification. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): `child` is a name being declared. */
#define die_each(child, parent)                                                                           \
    for (Dwarf_Die child, *child##_more = dwarf_child(parent, &child) == 0 ? &child : NULL; child##_more; \
         child##_more = dwarf_siblingof(&child, &child) == 0 ? &child : NULL)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Deeper nesting of entries or types than this is taken for damage. */
enum { DIE_MAX_DEPTH = 200 };
/* Linkers leave the code that they discard at an address no higher than this. */
enum { DISCARDED_ADDRESS = 1 };

static inline const char *die_text(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* 0 if absent. */
static inline uint64_t die_number(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number) == 0 ? number : 0;
}

/* `target` may be `die`. */
static inline bool die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), target);
}

static inline bool die_is_record(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/* A member or a base class that takes up room in its record. */
static inline bool die_is_field(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return (tag == DW_TAG_member && !dwarf_hasattr(die, DW_AT_declaration) && !dwarf_hasattr(die, DW_AT_bit_size)) ||
           (tag == DW_TAG_inheritance && !dwarf_hasattr(die, DW_AT_virtuality));
}

/* Fortran's allocatable and pointer arrays are descriptors, which begin with a pointer to the elements. */
static inline bool die_is_descriptor(Dwarf_Die *array)
{
    return dwarf_hasattr(array, DW_AT_data_location);
}

/* The length of an array in one dimension; 0 unless it is a constant. */
uint64_t die_dimension(Dwarf_Die *range);
/* Whether an array has no length, or the 0 or 1 that older code writes for a flexible member. */
bool die_is_open_ended(Dwarf_Die *array);
/* In bytes; 0 if unknown. */
uint64_t die_size(Dwarf_Die *type);
/* The same, but one word for a type whose size is not fixed or not known, since it may begin with a pointer. */
uint64_t die_least_size(Dwarf_Die *type);
uint64_t die_field_offset(Dwarf_Die *field);

/* Where a function begins, or 0. */
static inline uint64_t die_entry(Dwarf_Die *function)
{
    Dwarf_Addr base, low, high;
    return dwarf_entrypc(function, &low) == 0 || dwarf_ranges(function, 0, &base, &low, &high) > 0 ? low : 0;
}

/* The end of the chain of abstract origins and specifications. */
static inline Dwarf_Die die_declaration(Dwarf_Die die)
{
    Dwarf_Attribute link;
    for (int i = 0; i < DIE_MAX_DEPTH; i++)
        if (!(dwarf_attr(&die, DW_AT_abstract_origin, &link) || dwarf_attr(&die, DW_AT_specification, &link)) ||
            !dwarf_formref_die(&link, &die))
            break;
    return die;
}

/* The type of the first child that has this tag. */
static inline bool die_first_child_type(Dwarf_Die *parent, int tag, Dwarf_Die *type)
{
    die_each(child, parent)
        if (dwarf_tag(&child) == tag)
            return die_follow(&child, DW_AT_type, type);
    return false;
}

static inline const char *die_linkage_name(Dwarf_Die *die)
{
    const char *name = die_text(die, DW_AT_linkage_name);
    return name ? name : die_text(die, DW_AT_MIPS_linkage_name);
}
