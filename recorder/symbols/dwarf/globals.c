#include "recorder/symbols/dwarf/globals.h"

#include <string.h>

#include "recorder/symbols/demangle.h"
#include "recorder/symbols/dwarf/definitions.h"

enum { MAX_CLASS_NAME = 1000 };

const struct global *globals_variable(struct binary *binary, enum symbol_kind kind, const struct elf_symbol *symbol,
                                      uint64_t user)
{
    uint64_t key = answers_key(ASK_GLOBAL, symbol->address, kind);
    const struct global *known = binary_recall(binary, key, sizeof *known);
    if (known)
        return known;
    struct arena arena = {0};
    const char *name = demangle(symbol->name, &arena);
    struct global global = {0};
    Dwarf_Die die, type;
    if (binary_scopes(binary)) {
        if (user && scopes_function_at(binary->scopes, user, &die))
            definitions_prefer(binary->definitions, &die);
        if (definitions_variable(binary->definitions, kind, symbol, &die) && die_follow(&die, DW_AT_type, &type))
            global.type = types_describe(binary, &type);
    }
    global.name = answers_intern(binary->answers, source_names_tidy(name, &arena));
    arena_free(&arena);
    return binary_remember(binary, key, &global, sizeof global);
}

const char *globals_class_name(const char *symbol, struct arena *arena)
{
    static const char prefix[] = "vtable for ";
    const char *name = strncmp(symbol, "_ZTV", 4) == 0 ? demangle(symbol, arena) : "";
    return strncmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

static uint64_t word_at(const struct elf_image *image, uint64_t address)
{
    size_t length;
    uint64_t word = 0;
    const uint8_t *bytes = elf_image_at(image, address, &length);
    if (bytes && length >= sizeof word)
        memcpy(&word, bytes, sizeof word);
    return word;
}

/* A stripped module still has its run-time type information: just before the address that objects hold lie the
 * offset to the whole object and a pointer to a record, whose second word points at the mangled name. */
static const char *class_name_at_run_time(const struct elf_image *image, uint64_t vtable, struct arena *arena)
{
    uint64_t information = word_at(image, vtable - 8), text = information ? word_at(image, information + 8) : 0;
    size_t length;
    const char *name = text && !word_at(image, vtable - 16) ? (const char *)elf_image_at(image, text, &length) : NULL;
    if (!name || !memchr(name, '\0', length < MAX_CLASS_NAME ? length : MAX_CLASS_NAME))
        return NULL;
    name += *name == '*';
    return *name && strchr("123456789NSZ", *name) ? globals_class_name(arena_format(arena, "_ZTV%s", name), arena)
                                                  : NULL;
}

const struct source_type *globals_class(struct binary *binary, uint64_t vtable)
{
    uint64_t key = answers_key(ASK_CLASS, vtable, 0);
    const struct source_type *known = binary_recall(binary, key, sizeof *known);
    if (known)
        return known;
    struct arena arena = {0};
    struct elf_symbol symbol;
    /* The vtable of a class without virtual functions ends where its objects point. */
    const char *name = symtab_find(binary_symtab(binary), SYMBOL_OBJECT, vtable - 1, &symbol)
                           ? globals_class_name(symbol.name, &arena)
                           : class_name_at_run_time(binary->image, vtable, &arena);
    struct source_type type = {0};
    if (name && !word_at(binary->image, vtable - 16))
        type = types_named(binary, name);
    arena_free(&arena);
    return binary_remember(binary, key, &type, sizeof type);
}
