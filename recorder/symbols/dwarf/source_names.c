#include "recorder/symbols/dwarf/source_names.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "format/base/array.h"
#include "format/base/map.h"
#include "format/base/memory.h"

enum { MAX_DECLARATORS = 16 };
/* Language codes that older headers lack. */
enum {
    LANG_C_PLUS_PLUS_17 = 0x2a,
    LANG_C_PLUS_PLUS_20 = 0x2b,
    LANG_FORTRAN_18 = 0x2d,
    LANG_C_PLUS_PLUS_23 = 0x3a,
    LANG_FORTRAN_23 = 0x3f
};

struct source_names {
    Dwarf *dwarf;
    /* Entries do not point at their parents, so a parent is searched for from the top of the unit. */
    ARRAY(Dwarf_Die) children;
    struct map families; /* by a parent's address: the index of its first child, then 32 bits of count */
};

struct source_names *source_names_open(Dwarf *dwarf)
{
    struct source_names *names = memory_zeroed(1, sizeof *names);
    names->dwarf = dwarf;
    return names;
}

void source_names_close(struct source_names *names)
{
    array_free(&names->children);
    map_free(&names->families);
    free(names);
}

/* The last child with children of its own that begins at or before `die`. */
static bool child_towards(struct source_names *names, Dwarf_Die *parent, const Dwarf_Die *die, Dwarf_Die *found)
{
    if (!map_find(&names->families, (uintptr_t)parent->addr)) {
        uint64_t first = names->children.count;
        bool in_family = false;
        die_each(child, parent) {
            bool has_children = dwarf_haschildren(&child) > 0;
            if (has_children || in_family)
                array_push(&names->children, child);
            in_family = has_children;
        }
        *map_put(&names->families, (uintptr_t)parent->addr) = first << 32 | (names->children.count - first);
    }
    uint64_t family = map_get(&names->families, (uintptr_t)parent->addr);
    size_t first = family >> 32, begun = first;
    for (size_t end = first + (uint32_t)family; begun < end;) {
        size_t middle = begun + (end - begun) / 2;
        if (names->children.at[middle].addr <= die->addr)
            begun = middle + 1;
        else
            end = middle;
    }
    if (begun == first)
        return false;
    *found = names->children.at[begun - 1];
    return found->addr != die->addr && dwarf_haschildren(found) > 0;
}

static bool parent_of(struct source_names *names, Dwarf_Die *die, Dwarf_Die *parent)
{
    if (!dwarf_diecu(die, parent, NULL, NULL))
        return false;
    for (Dwarf_Die child; child_towards(names, parent, die, &child);)
        *parent = child;
    return true;
}

/* The units that dwz makes name no language, and are taken to be like the first that does. */
enum language source_names_language(struct source_names *names, Dwarf_Die *die)
{
    Dwarf_Die top;
    int code = dwarf_srclang(dwarf_diecu(die, &top, NULL, NULL));
    for (Dwarf_CU *unit = NULL; code < 0 && dwarf_get_units(names->dwarf, unit, &unit, NULL, NULL, &top, NULL) == 0;)
        code = dwarf_srclang(&top);
    switch (code) {
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
    case LANG_C_PLUS_PLUS_17:
    case LANG_C_PLUS_PLUS_20:
    case LANG_C_PLUS_PLUS_23:
        return LANGUAGE_CXX;
    case DW_LANG_Rust:
        return LANGUAGE_RUST;
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
    case LANG_FORTRAN_18:
    case LANG_FORTRAN_23:
        return LANGUAGE_FORTRAN;
    default:
        return LANGUAGE_C;
    }
}

static const char *own_name(Dwarf_Die *die)
{
    const char *name = die_text(die, DW_AT_name);
    return name ? name : dwarf_tag(die) == DW_TAG_namespace ? "(anonymous namespace)" : "(anonymous)";
}

const char *source_names_qualified(struct source_names *names, Dwarf_Die *die, struct arena *arena)
{
    const char *name = own_name(die);
    Dwarf_Die at = die_declaration(*die), parent;
    if (source_names_language(names, &at) == LANGUAGE_C)
        return name;
    for (int depth = 0; depth < DIE_MAX_DEPTH && parent_of(names, &at, &parent); depth++) {
        if (dwarf_tag(&parent) != DW_TAG_namespace && dwarf_tag(&parent) != DW_TAG_module && !die_is_record(&parent))
            break;
        die_follow(&parent, DW_AT_signature, &parent);
        bool is_lambda = !die_text(&parent, DW_AT_name) && strncmp(name, "operator()", strlen("operator()")) == 0;
        name =
            arena_format(arena, "%s::%s", is_lambda && die_is_record(&parent) ? "{lambda}" : own_name(&parent), name);
        at = die_declaration(parent);
    }
    return name;
}

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* No replacement is longer than what it replaces. */
static void replace_all(char *name, const char *old, const char *new)
{
    size_t old_length = strlen(old), new_length = strlen(new);
    char *out = name;
    char before = '\0';
    for (const char *in = name; *in;) {
        if (*in == *old && strncmp(in, old, old_length) == 0 &&
            !(is_word_character(*old) && is_word_character(before)) &&
            !(is_word_character(old[old_length - 1]) && is_word_character(in[old_length]))) {
            out = mempcpy(out, new, new_length);
            in += old_length;
            before = old[old_length - 1];
        } else {
            before = *out++ = *in++;
        }
    }
    *out = '\0';
}

static void drop_last_argument(char *name, const char *opening)
{
    for (char *at = name; (at = strstr(at, opening));) {
        char *end = at + strlen(opening);
        for (int depth = 1; *end && depth; end++)
            depth += (*end == '<') - (*end == '>');
        if (*end == '>')
            memmove(at, end, strlen(end) + 1);
        else
            at++;
    }
}

const char *source_names_tidy(const char *name, struct arena *arena)
{
    static const char *const synonyms[][2] = {
        {"std::__cxx11::", "std::"},
        {"std::__1::", "std::"},
        {"(anonymous namespace)::", ""},
        {" >", ">"},
        {"long long unsigned int", "unsigned long long"},
        {"long unsigned int", "unsigned long"},
        {"short unsigned int", "unsigned short"},
        {"long int", "long"},
        {"short int", "short"},
        {", (__gnu_cxx::_Lock_policy)2", ""},
        {", __gnu_cxx::_S_atomic", ""},
    };
    static const char *const defaults[] = {", std::allocator<", ", std::char_traits<", ", std::less<",
                                           ", std::equal_to<",  ", std::hash<",        ", std::default_delete<"};
    char *tidy = arena_text(arena, name);
    for (size_t i = 0; i < sizeof synonyms / sizeof *synonyms; i++)
        replace_all(tidy, synonyms[i][0], synonyms[i][1]);
    for (size_t i = 0; i < sizeof defaults / sizeof *defaults; i++)
        drop_last_argument(tidy, defaults[i]);
    replace_all(tidy, "std::basic_string<char>", "std::string");
    replace_all(tidy, "std::basic_string<wchar_t>", "std::wstring");
    return tidy;
}

static const char *add_dimension(const char *element, const char *dimension, struct arena *arena)
{
    const char *after_template = strrchr(element, '>');
    const char *inner = strchrnul(after_template ? after_template : element, '[');
    if (element[strlen(element) - 1] != ']' || inner == element)
        inner = element + strlen(element);
    return arena_format(arena, "%.*s%s%s", (int)(inner - element), element, dimension, inner);
}

const char *source_names_array_of(const char *element, struct arena *arena)
{
    return *element ? add_dimension(element, "[]", arena) : element;
}

static const char *dimensions_of(Dwarf_Die *array, struct arena *arena)
{
    const char *text = "";
    die_each(range, array) {
        uint64_t count = die_dimension(&range);
        text = count > 1 ? arena_format(arena, "%s[%" PRIu64 "]", text, count) : arena_format(arena, "%s[]", text);
    }
    return text;
}

/* Such as `value_type` in a container, which says less than what it stands for. */
static bool is_library_alias(struct source_names *names, Dwarf_Die *alias)
{
    Dwarf_Die parent, target;
    if (source_names_language(names, alias) != LANGUAGE_CXX || !die_follow(alias, DW_AT_type, &target))
        return false;
    if (die_is_record(&target) && !dwarf_diename(&target))
        return false;
    return *own_name(alias) == '_' || (parent_of(names, alias, &parent) && die_is_record(&parent));
}

static const char *spell_named(struct source_names *names, Dwarf_Die *type, struct arena *arena)
{
    die_follow(type, DW_AT_signature, type);
    const char *name = source_names_tidy(source_names_qualified(names, type, arena), arena);
    int tag = dwarf_tag(type);
    const char *keyword = tag == DW_TAG_structure_type     ? "struct"
                          : tag == DW_TAG_union_type       ? "union"
                          : tag == DW_TAG_enumeration_type ? "enum"
                                                           : NULL;
    return keyword && source_names_language(names, type) == LANGUAGE_C ? arena_format(arena, "%s %s", keyword, name)
                                                                       : name;
}

static const char *spell(struct source_names *names, Dwarf_Die *type, int depth, struct arena *arena)
{
    if (!type || depth > MAX_DECLARATORS)
        return "void";
    Dwarf_Die self = *type, target, *inner = die_follow(type, DW_AT_type, &target) ? &target : NULL;
    int tag = dwarf_tag(type);
    if (tag == DW_TAG_const_type || tag == DW_TAG_volatile_type || tag == DW_TAG_restrict_type ||
        tag == DW_TAG_atomic_type || (tag == DW_TAG_typedef && is_library_alias(names, type)))
        return spell(names, inner, depth + 1, arena);
    if (tag == DW_TAG_array_type)
        return add_dimension(spell(names, inner, depth + 1, arena), dimensions_of(type, arena), arena);
    if (tag == DW_TAG_subroutine_type)
        return arena_format(arena, "%s ()", spell(names, inner, depth + 1, arena));
    if ((tag != DW_TAG_pointer_type && tag != DW_TAG_reference_type) || dwarf_diename(type))
        return spell_named(names, &self, arena);
    const char *pointee = spell(names, inner, depth + 1, arena);
    int length = strlen(pointee);
    if (inner && dwarf_tag(inner) == DW_TAG_subroutine_type)
        return arena_format(arena, "%.*s(*)()", length - 2, pointee);
    return arena_format(arena, "%s%s*", pointee, length && pointee[length - 1] == '*' ? "" : " ");
}

const char *source_names_type(struct source_names *names, Dwarf_Die *type, struct arena *arena)
{
    return spell(names, type, 0, arena);
}
