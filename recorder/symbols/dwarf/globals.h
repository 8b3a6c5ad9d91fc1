/* What lies in a module's data: variables, and the vtables of classes. */
#pragma once

#include "recorder/symbols/dwarf/types.h"

struct global {
    text_key name;
    struct source_type type; /* of kind TYPE_NONE without debug information */
};

/* The variable behind a symbol. `user`, unless 0, is the address of code that may mention it. */
const struct global *globals_variable(struct binary *binary, enum symbol_kind kind, const struct elf_symbol *symbol,
                                      uint64_t user);
/* The class whose objects begin with a pointer to this address; of kind TYPE_NONE if that is no vtable. */
const struct source_type *globals_class(struct binary *binary, uint64_t vtable);
/* The name of the class whose vtable a symbol is, or NULL. */
const char *globals_class_name(const char *symbol, struct arena *arena);
