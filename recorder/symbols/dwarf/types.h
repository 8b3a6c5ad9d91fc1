/* Describes a binary's DWARF types in a form that can be cached. */
#pragma once

#include "recorder/symbols/binary.h"

enum type_kind {
    TYPE_NONE,
    TYPE_BYTE, /* says little, since any block may be handled as bytes */
    TYPE_PLAIN,
    TYPE_RECORD,
    TYPE_DYNAMIC, /* a class with a vtable */
    TYPE_OPAQUE,  /* only the name is known */
};

struct source_type {
    text_key name;
    uint64_t entry; /* leads back to the DWARF; 0 if there is none */
    uint64_t size;
    uint64_t tail; /* the offset of a flexible array member, or 0 */
    uint64_t kind;
};

struct type_reader *types_open(void);
void types_close(struct type_reader *types);

struct source_type types_describe(struct binary *binary, Dwarf_Die *type);
/* The class of that name, opaque if the binary does not define it. */
struct source_type types_named(struct binary *binary, const char *name);
/* Whether `outer` is derived from `inner` or has it as its first member, at any depth. */
bool types_begins_with(struct binary *binary, const struct source_type *outer, const struct source_type *inner);

/* Removes typedefs and qualifiers, and replaces a declaration with its definition. False for void. */
bool types_resolve(struct binary *binary, Dwarf_Die *type);
/* The entry behind a description. */
bool types_entry(struct binary *binary, const struct source_type *type, Dwarf_Die *entry);
