#include "recorder/symbols/dwarf/types.h"

#include <string.h>

#include "format/base/memory.h"
#include "recorder/symbols/dwarf/definitions.h"
#include "recorder/symbols/dwarf/source_names.h"

/* A type's `entry` is an offset or index, followed by two bits that say where. */
enum { IN_MAIN_FILE, IN_SHARED_FILE, IN_TYPE_SECTION, IN_THIS_RUN, HOME_BITS = 2 };

struct type_reader {
    ARRAY(Dwarf_Die) loose_entries; /* those of split units, which are never cached */
    struct map described;           /* `struct type`s by the address of their entry */
    struct map definitions;         /* `Dwarf_Die`s by the address of a declaration */
    struct arena arena;
};

struct type_reader *types_open(void)
{
    return memory_zeroed(1, sizeof(struct type_reader));
}

void types_close(struct type_reader *types)
{
    array_free(&types->loose_entries);
    map_free(&types->described);
    map_free(&types->definitions);
    arena_free(&types->arena);
    free(types);
}

static uint64_t entry_number(struct binary *binary, Dwarf_Die *die)
{
    Dwarf *dwarf = dwarf_cu_getdwarf(die->cu);
    uint64_t offset = dwarf_dieoffset(die) << HOME_BITS;
    Dwarf_Half version = 0;
    uint8_t unit_type = 0;
    dwarf_cu_info(die->cu, &version, &unit_type, NULL, NULL, NULL, NULL, NULL);
    if (dwarf == binary->debug.dwarf)
        return offset | (version < 5 && unit_type == DW_UT_type ? IN_TYPE_SECTION : IN_MAIN_FILE);
    if (dwarf == binary->shared.dwarf)
        return offset | IN_SHARED_FILE;
    array_push(&binary->types->loose_entries, *die);
    return (binary->types->loose_entries.count - 1) << HOME_BITS | IN_THIS_RUN;
}

bool types_entry(struct binary *binary, const struct source_type *type, Dwarf_Die *entry)
{
    if (!type->entry || !binary_scopes(binary))
        return false;
    uint64_t at = type->entry >> HOME_BITS;
    switch (type->entry & ((1 << HOME_BITS) - 1)) {
    case IN_MAIN_FILE:
        return dwarf_offdie(binary->debug.dwarf, at, entry);
    case IN_SHARED_FILE:
        return dwarf_offdie(binary->shared.dwarf, at, entry);
    case IN_TYPE_SECTION:
        return dwarf_offdie_types(binary->debug.dwarf, at, entry);
    default:
        if (at < binary->types->loose_entries.count)
            *entry = binary->types->loose_entries.at[at];
        return at < binary->types->loose_entries.count;
    }
}

static Dwarf_Die definition_of(struct binary *binary, Dwarf_Die *declaration)
{
    uint64_t *known = map_put(&binary->types->definitions, (uintptr_t)declaration->addr);
    if (!*known) {
        struct arena arena = {0};
        Dwarf_Die *definition = arena_alloc(&binary->types->arena, sizeof *definition);
        const char *name = source_names_tidy(source_names_qualified(binary->names, declaration, &arena), &arena);
        if (!definitions_record(binary->definitions, name, definition))
            *definition = *declaration;
        *known = (uintptr_t)definition;
        arena_free(&arena);
    }
    return *(Dwarf_Die *)*known;
}

bool types_resolve(struct binary *binary, Dwarf_Die *type)
{
    if (dwarf_peel_type(type, type) != 0)
        return false;
    die_follow(type, DW_AT_signature, type);
    if (die_is_record(type) && !dwarf_hasattr(type, DW_AT_byte_size))
        *type = definition_of(binary, type);
    return true;
}

static uint64_t tail_of(struct binary *binary, Dwarf_Die record)
{
    uint64_t offset = 0;
    for (int depth = 0; depth < DIE_MAX_DEPTH && die_is_record(&record); depth++) {
        Dwarf_Die last = {0};
        die_each(member, &record)
            if (die_is_field(&member))
                last = member;
        if (!last.addr || !die_follow(&last, DW_AT_type, &record) || !types_resolve(binary, &record))
            return 0;
        offset += die_field_offset(&last);
    }
    return dwarf_tag(&record) == DW_TAG_array_type && die_is_open_ended(&record) ? offset : 0;
}

static struct source_type describe(struct binary *binary, Dwarf_Die *written)
{
    Dwarf_Die die = *written;
    if (!types_resolve(binary, &die) || dwarf_tag(&die) == DW_TAG_subroutine_type ||
        dwarf_tag(&die) == DW_TAG_unspecified_type)
        return (struct source_type){0};
    struct arena arena = {0};
    struct source_type type = {.name =
                                   answers_intern(binary->answers, source_names_type(binary->names, written, &arena)),
                               .entry = entry_number(binary, &die)};
    arena_free(&arena);
    type.size = die_size(&die);
    if (die_is_record(&die)) {
        type.kind = dwarf_hasattr(&die, DW_AT_containing_type) ? TYPE_DYNAMIC : type.size ? TYPE_RECORD : TYPE_OPAQUE;
        type.tail = tail_of(binary, die);
    } else if (type.size > 1) {
        type.kind = TYPE_PLAIN;
    } else if (type.size && source_names_language(binary->names, &die) != LANGUAGE_RUST) {
        /* Rust's allocators hand out every block as bytes. */
        type.kind = TYPE_BYTE;
    }
    return type;
}

struct source_type types_describe(struct binary *binary, Dwarf_Die *type)
{
    uint64_t *known = map_put(&binary->types->described, (uintptr_t)type->addr);
    if (!*known) {
        struct source_type *description = arena_alloc(&binary->types->arena, sizeof *description);
        *description = describe(binary, type);
        *known = (uintptr_t)description;
    }
    return *(struct source_type *)*known;
}

struct source_type types_named(struct binary *binary, const char *name)
{
    struct arena arena = {0};
    name = source_names_tidy(name, &arena);
    Dwarf_Die die;
    struct source_type type =
        binary_scopes(binary) && definitions_record(binary->definitions, name, &die)
            ? types_describe(binary, &die)
            : (struct source_type){.name = answers_intern(binary->answers, name), .kind = TYPE_OPAQUE};
    arena_free(&arena);
    return type;
}

static bool begins_with(struct binary *binary, Dwarf_Die *outer, Dwarf_Die *inner, int *budget)
{
    if (!die_is_record(outer))
        return false;
    die_each(member, outer) {
        Dwarf_Die type;
        if (!die_is_field(&member) || die_field_offset(&member) || --*budget < 0 ||
            !die_follow(&member, DW_AT_type, &type) || !types_resolve(binary, &type))
            continue;
        /* Each unit has its own copy of a type. */
        const char *name = dwarf_diename(&type), *wanted = dwarf_diename(inner);
        if (type.addr == inner->addr || (name && wanted && strcmp(name, wanted) == 0) ||
            begins_with(binary, &type, inner, budget))
            return true;
    }
    return false;
}

bool types_begins_with(struct binary *binary, const struct source_type *outer, const struct source_type *inner)
{
    Dwarf_Die outer_entry, inner_entry;
    int budget = DIE_MAX_DEPTH;
    return types_entry(binary, outer, &outer_entry) && types_entry(binary, inner, &inner_entry) &&
           begins_with(binary, &outer_entry, &inner_entry, &budget);
}
