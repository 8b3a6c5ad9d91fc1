/* A module's ELF symbols by address, from its own tables, its debug file's and its MiniDebugInfo. */
#pragma once

#include "format/base/arena.h"
#include "recorder/symbols/files/elf_image.h"

enum symbol_kind { SYMBOL_FUNCTION, SYMBOL_OBJECT, SYMBOL_THREAD_LOCAL, SYMBOL_KINDS };

struct elf_symbol {
    const char *name;
    uint64_t address, size;
    bool local;
};

struct symtab;

/* Either image may be NULL. Both must outlive the table. */
struct symtab *symtab_open(const struct elf_image *module, const struct elf_image *debug);
void symtab_close(struct symtab *symtab);

/* The symbol that covers an address, under its most public name. A symbol without a size covers nothing. */
bool symtab_find(struct symtab *symtab, enum symbol_kind kind, uint64_t address, struct elf_symbol *found);
/* The other names of a function that symtab_find gave, separated by spaces. */
const char *symtab_aliases(struct symtab *symtab, const struct elf_symbol *function, struct arena *arena);
bool symtab_defines_function(struct symtab *symtab, const char *name);
