#include "recorder/symbols/dwarf/members.h"

#include <string.h>

enum { MAX_PATH = 256, MAX_FIELDS_TRIED = 500 };

struct descent {
    struct binary *binary;
    uint64_t offset; /* within the outermost type */
    int budget;
};

/* Where a descent has got to. */
struct spot {
    char path[MAX_PATH];
    const char *hidden; /* the last member left out of the path */
    struct member_fold fold;
    enum pointer_kind pointer;
    Dwarf_Die pointee;
};

static void descend(struct descent *descent, Dwarf_Die type, uint64_t offset, struct spot *spot);

static void extend_path(struct spot *spot, const char *separator, const char *name)
{
    size_t length = strlen(spot->path);
    if (length + strlen(separator) + strlen(name) < MAX_PATH)
        stpcpy(stpcpy(spot->path + length, separator), name);
}

/* The insides of libstdc++ and libc++ would turn `.items` into `.items._M_impl._M_start`. */
static bool is_library_member(const char *name)
{
    return strncmp(name, "_M_", 3) == 0 || (strncmp(name, "__", 2) == 0 && name[strlen(name) - 1] == '_');
}

static void reach_pointer(Dwarf_Die *pointer, struct spot *spot)
{
    Dwarf_Die bare;
    bool typed = die_follow(pointer, DW_AT_type, &spot->pointee) && dwarf_peel_type(&spot->pointee, &bare) == 0;
    spot->pointer = typed ? TYPED_POINTER : VOID_POINTER;
}

static void descend_array(struct descent *descent, Dwarf_Die *array, uint64_t offset, struct spot *spot)
{
    if (die_is_descriptor(array)) {
        if (!offset)
            reach_pointer(array, spot);
        return;
    }
    Dwarf_Die element;
    if (!die_follow(array, DW_AT_type, &element) || !types_resolve(descent->binary, &element))
        return;
    uint64_t stride = die_size(&element);
    if (!stride)
        return;
    if (offset >= stride && !spot->fold.stride) {
        uint64_t start = descent->offset - offset, size = die_is_open_ended(array) ? 0 : die_size(array);
        spot->fold = (struct member_fold){.start = start, .end = size ? start + size : UINT64_MAX, .stride = stride};
    }
    extend_path(spot, "", "[]");
    descend(descent, element, offset % stride, spot);
}

/* libstdc++ keeps a node's value in raw storage, whose template argument says what it holds. */
static bool stored_type(Dwarf_Die *record, Dwarf_Die *stored)
{
    const char *name = dwarf_diename(record);
    return name && strncmp(name, "__aligned_", strlen("__aligned_")) == 0 &&
           die_first_child_type(record, DW_TAG_template_type_parameter, stored);
}

static bool may_extend_past_end(Dwarf_Die *field, Dwarf_Die *type)
{
    for (Dwarf_Die next = *field; dwarf_siblingof(&next, &next) == 0;)
        if (die_is_field(&next))
            return false;
    return die_is_record(type) || (dwarf_tag(type) == DW_TAG_array_type && die_is_open_ended(type));
}

static bool descend_field(struct descent *descent, Dwarf_Die *field, uint64_t offset, struct spot *spot)
{
    uint64_t start = die_field_offset(field);
    Dwarf_Die type;
    if (start > offset || !die_follow(field, DW_AT_type, &type) || !types_resolve(descent->binary, &type))
        return false;
    uint64_t size = die_least_size(&type);
    if (offset - start >= size && !may_extend_past_end(field, &type))
        return false;
    const char *name = dwarf_diename(field);
    if (name && is_library_member(name))
        spot->hidden = name;
    else if (name)
        extend_path(spot, ".", name);
    descend(descent, type, offset - start, spot);
    return offset - start < size || spot->pointer;
}

/* Fields overlap in a union, and where a base class is empty. One that holds a pointer wins; if several do, nothing
 * can be said beyond the record itself. */
static void descend_record(struct descent *descent, Dwarf_Die *record, uint64_t offset, struct spot *spot)
{
    struct spot best = *spot;
    die_each(field, record) {
        if (!die_is_field(&field))
            continue;
        struct spot tried = *spot;
        if (!descend_field(descent, &field, offset, &tried) || (best.pointer && !tried.pointer))
            continue;
        if (best.pointer) {
            spot->pointer = VOID_POINTER;
            return;
        }
        if (tried.pointer || dwarf_tag(record) != DW_TAG_union_type)
            best = tried;
    }
    /* An array folds only if no other field shares its bytes. */
    if (dwarf_tag(record) == DW_TAG_union_type)
        best.fold = spot->fold;
    *spot = best;
}

static void descend(struct descent *descent, Dwarf_Die type, uint64_t offset, struct spot *spot)
{
    if (--descent->budget < 0 || !types_resolve(descent->binary, &type))
        return;
    int tag = dwarf_tag(&type);
    Dwarf_Die stored;
    if (tag == DW_TAG_array_type)
        descend_array(descent, &type, offset, spot);
    else if (die_is_record(&type) && stored_type(&type, &stored))
        descend(descent, stored, offset, spot);
    else if (die_is_record(&type))
        descend_record(descent, &type, offset, spot);
    else if (!offset &&
             (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type))
        reach_pointer(&type, spot);
}

enum pointer_kind members_pointee(struct binary *binary, Dwarf_Die *holder, uint64_t offset, Dwarf_Die *pointee)
{
    struct spot spot = {0};
    descend(&(struct descent){binary, offset, MAX_FIELDS_TRIED}, *holder, offset, &spot);
    *pointee = spot.pointee;
    return spot.pointer;
}

const struct member *members_at(struct binary *binary, const struct source_type *holder, uint64_t offset)
{
    uint64_t key = answers_key(ASK_MEMBER, holder->entry, offset);
    const struct member *known = binary_recall(binary, key, sizeof *known);
    if (known)
        return known;
    struct spot spot = {0};
    Dwarf_Die entry;
    if (types_entry(binary, holder, &entry))
        descend(&(struct descent){binary, offset, MAX_FIELDS_TRIED}, entry, offset, &spot);
    struct member member = {answers_intern(binary->answers, spot.path), answers_intern(binary->answers, spot.hidden),
                            .fold = spot.fold};
    if (spot.pointer == TYPED_POINTER)
        member.pointee = types_describe(binary, &spot.pointee);
    return binary_remember(binary, key, &member, sizeof member);
}
