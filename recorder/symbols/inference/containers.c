#include "recorder/symbols/inference/containers.h"

#include <string.h>

#include "recorder/symbols/demangle.h"
#include "recorder/symbols/dwarf/members.h"
#include "recorder/symbols/dwarf/source_names.h"

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* An allocator is asked for arrays, except for these. */
static bool is_node(const char *type)
{
    static const char *const words[] = {"node", "Node", "_Sp_counted", "__shared_ptr_"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (memmem(type, strcspn(type, "<"), words[i], strlen(words[i])) && strchr(type, '<') &&
            type[strlen(type) - 1] != '*')
            return true;
    return false;
}

static struct clue clue_in_cxx(struct binary *binary, Dwarf_Die *function)
{
    const char *name = die_text(function, DW_AT_name);
    Dwarf_Die result, pointee;
    if (!name || strcmp(name, "allocate") != 0 || !die_follow(function, DW_AT_type, &result) ||
        members_pointee(binary, &result, 0, &pointee) != TYPED_POINTER)
        return (struct clue){0};
    struct source_type type = types_describe(binary, &pointee);
    return (struct clue){type, 0,
                         is_node(answers_text(binary->answers, type.name)) ? CONTAINED_ALONE : CONTAINED_IN_ARRAY};
}

/* Its `new` goes straight into a member that optimisers dissolve, or through parameters that have no place yet. */
static struct clue clue_in_make_unique(struct binary *binary, Dwarf_Die *function)
{
    const char *name = die_text(function, DW_AT_name);
    Dwarf_Die declaration = die_declaration(*function), type;
    if (!name || !(starts_with(name, "make_unique<") || starts_with(name, "make_unique_for_overwrite<")) ||
        !(die_first_child_type(&declaration, DW_TAG_template_type_parameter, &type) ||
          die_first_child_type(function, DW_TAG_template_type_parameter, &type)) ||
        (dwarf_tag(&type) == DW_TAG_array_type && !die_follow(&type, DW_AT_type, &type)))
        return (struct clue){0};
    return (struct clue){types_describe(binary, &type), 0, NOT_CONTAINED};
}

static struct clue clue_in_rust(struct binary *binary, Dwarf_Die *function)
{
    struct arena arena = {0};
    const char *linkage = die_linkage_name(function), *name = linkage ? demangle(linkage, &arena) : "";
    name += *name == '<';
    bool box = starts_with(name, "alloc::boxed::Box<") && strstr(name, ">::new") && !strstr(name, "slice");
    bool vector = starts_with(name, "alloc::raw_vec::RawVec<");
    arena_free(&arena);
    Dwarf_Die declaration = die_declaration(*function), argument;
    if ((!box && !vector) || !die_first_child_type(&declaration, DW_TAG_template_type_parameter, &argument))
        return (struct clue){0};
    struct source_type type = types_describe(binary, &argument);
    if (type.size == 1)
        type.kind = TYPE_BYTE;
    return (struct clue){type, 0, box ? CONTAINED_ALONE : CONTAINED_IN_ARRAY};
}

struct clue containers_clue(struct binary *binary, uint64_t address)
{
    struct clue clue = {0};
    struct code_place *place = scopes_at(binary->scopes, address);
    array_each(call, &place->calls) {
        Dwarf_Die declaration = die_declaration(*call);
        enum language language = source_names_language(binary->names, &declaration);
        if (language == LANGUAGE_CXX)
            clue = clue_in_cxx(binary, call);
        else if (language == LANGUAGE_RUST)
            clue = clue_in_rust(binary, call);
        if (clue.type.kind)
            return clue;
    }
    if (place->calls.count)
        clue = clue_in_make_unique(binary, place->calls.at);
    return clue;
}
