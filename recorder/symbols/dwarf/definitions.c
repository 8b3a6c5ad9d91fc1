#include "recorder/symbols/dwarf/definitions.h"

#include <string.h>

#include "format/base/map.h"
#include "format/base/memory.h"
#include "recorder/symbols/demangle.h"

/* About half a second of reading. */
enum { MAX_ENTRIES_READ = 4000000 };

enum key_kind { KEY_ADDRESS, KEY_THREAD_OFFSET, KEY_DECLARATION, KEY_RECORD };

struct definition {
    Dwarf_Die die;
    uint32_t earlier; /* one more than the index of the previous item with this key, or 0 */
};

struct definitions {
    Dwarf *dwarf;
    struct scopes *scopes;
    struct source_names *names;
    Dwarf_CU *cursor;
    bool exhausted;
    size_t entries_read;
    struct map units_read;
    struct map record_keys; /* by the address of a name, which the linker has made units share */
    ARRAY(struct definition) items;
    struct map latest; /* one more than an item's index, by key */
};

struct definitions *definitions_open(Dwarf *dwarf, struct scopes *scopes, struct source_names *names)
{
    struct definitions *definitions = memory_zeroed(1, sizeof *definitions);
    *definitions = (struct definitions){.dwarf = dwarf, .scopes = scopes, .names = names};
    return definitions;
}

void definitions_close(struct definitions *definitions)
{
    map_free(&definitions->units_read);
    map_free(&definitions->latest);
    map_free(&definitions->record_keys);
    array_free(&definitions->items);
    free(definitions);
}

static void add(struct definitions *definitions, uint64_t key, Dwarf_Die *die)
{
    uint64_t *latest = map_put(&definitions->latest, key);
    array_push(&definitions->items, (struct definition){*die, *latest});
    *latest = definitions->items.count;
}

static uint64_t key_of(enum key_kind kind, uint64_t value)
{
    return map_hash_pair(value, kind);
}

static bool operand_of(Dwarf_Attribute *location, Dwarf_Op *operation, uint64_t *value)
{
    Dwarf_Attribute indexed;
    *value = operation->number;
    switch (operation->atom) {
    case DW_OP_addr:
    case DW_OP_const4u:
    case DW_OP_const8u:
        return true;
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        return dwarf_getlocation_attr(location, operation, &indexed) == 0 && dwarf_formaddr(&indexed, value) == 0;
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
        return dwarf_getlocation_attr(location, operation, &indexed) == 0 && dwarf_formudata(&indexed, value) == 0;
    default:
        return false;
    }
}

static void add_variable(struct definitions *definitions, Dwarf_Die *variable)
{
    Dwarf_Attribute location;
    Dwarf_Op *operations;
    size_t count;
    uint64_t value;
    if (dwarf_attr(variable, DW_AT_location, &location)) {
        if (dwarf_getlocation(&location, &operations, &count) != 0 || !count ||
            !operand_of(&location, operations, &value))
            return;
        if (count == 1)
            add(definitions, key_of(KEY_ADDRESS, value), variable);
        else if (operations[1].atom == DW_OP_form_tls_address || operations[1].atom == DW_OP_GNU_push_tls_address)
            add(definitions, key_of(KEY_THREAD_OFFSET, value), variable);
    } else if (dwarf_hasattr(variable, DW_AT_declaration)) {
        const char *name = die_linkage_name(variable) ? die_linkage_name(variable) : dwarf_diename(variable);
        if (name)
            add(definitions, key_of(KEY_DECLARATION, map_hash_text(name)), variable);
    }
}

/* Records are filed under their own tidy name. Working out the scopes around each would cost too much. */
static uint64_t record_key(const char *own_name)
{
    struct arena arena = {0};
    uint64_t hash = map_hash_text(strchr(own_name, '<') ? source_names_tidy(own_name, &arena) : own_name);
    arena_free(&arena);
    return key_of(KEY_RECORD, hash);
}

static void add_record(struct definitions *definitions, Dwarf_Die *record)
{
    const char *name = dwarf_diename(record);
    if (!name || !dwarf_hasattr(record, DW_AT_byte_size))
        return;
    uint64_t *key = map_put(&definitions->record_keys, (uintptr_t)name);
    if (!*key)
        *key = record_key(name);
    add(definitions, *key, record);
}

static void read_entries(struct definitions *definitions, Dwarf_Die *parent, int depth)
{
    if (depth > DIE_MAX_DEPTH)
        return;
    die_each(child, parent) {
        definitions->entries_read++;
        int tag = dwarf_tag(&child);
        Dwarf_Die imported;
        bool record = die_is_record(&child);
        if (tag == DW_TAG_variable)
            add_variable(definitions, &child);
        else if (tag == DW_TAG_imported_unit && depth == 0 && die_follow(&child, DW_AT_import, &imported))
            definitions_prefer(definitions, &imported);
        else if (record)
            add_record(definitions, &child);
        if (record || tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_lexical_block ||
            tag == DW_TAG_common_block || (tag == DW_TAG_subprogram && !dwarf_hasattr(&child, DW_AT_declaration)))
            read_entries(definitions, &child, depth + 1);
    }
}

void definitions_prefer(struct definitions *definitions, Dwarf_Die *die)
{
    Dwarf_Die unit;
    if (!dwarf_diecu(die, &unit, NULL, NULL))
        return;
    unit = scopes_contents_of(definitions->scopes, &unit);
    if (!(*map_put(&definitions->units_read, (uintptr_t)unit.addr))++)
        read_entries(definitions, &unit, 0);
}

static bool read_another_unit(struct definitions *definitions)
{
    Dwarf_Die unit;
    definitions->exhausted =
        definitions->exhausted || definitions->entries_read > MAX_ENTRIES_READ ||
        dwarf_get_units(definitions->dwarf, definitions->cursor, &definitions->cursor, NULL, NULL, &unit, NULL) != 0;
    if (!definitions->exhausted && unit.addr)
        definitions_prefer(definitions, &unit);
    return !definitions->exhausted;
}

bool definitions_variable(struct definitions *definitions, enum symbol_kind kind, const struct elf_symbol *symbol,
                          Dwarf_Die *found)
{
    uint64_t defined = key_of(kind == SYMBOL_THREAD_LOCAL ? KEY_THREAD_OFFSET : KEY_ADDRESS, symbol->address);
    uint64_t declared = key_of(KEY_DECLARATION, map_hash_bytes(symbol->name, strcspn(symbol->name, "@")));
    do {
        uint64_t number = map_get(&definitions->latest, defined);
        if (!number && !symbol->local)
            number = map_get(&definitions->latest, declared);
        if (number) {
            *found = definitions->items.at[number - 1].die;
            return true;
        }
    } while (read_another_unit(definitions));
    return false;
}

static bool is_named(struct definitions *definitions, Dwarf_Die *record, const char *name)
{
    struct arena arena = {0};
    bool same =
        strcmp(source_names_tidy(source_names_qualified(definitions->names, record, &arena), &arena), name) == 0;
    arena_free(&arena);
    return same;
}

bool definitions_record(struct definitions *definitions, const char *name, Dwarf_Die *found)
{
    size_t scope = demangle_scope_length(name);
    uint64_t key = record_key(scope ? name + scope + strlen("::") : name);
    size_t seen = 0;
    do {
        for (uint64_t number = map_get(&definitions->latest, key); number > seen;
             number = definitions->items.at[number - 1].earlier) {
            *found = definitions->items.at[number - 1].die;
            if (is_named(definitions, found, name))
                return true;
        }
        seen = definitions->items.count;
    } while (read_another_unit(definitions));
    return false;
}
