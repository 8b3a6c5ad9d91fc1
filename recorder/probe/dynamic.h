/* Reads the dynamic symbols and relocations of loaded modules. Unlike dlsym it never allocates, locks or touches
 * dlerror, so it works inside malloc and before any constructor. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

struct dynamic {
    uintptr_t bias;
    Elf64_Sym *symbols;
    const char *strings;
    const uint32_t *gnu_hash, *sysv_hash;
    const uint16_t *versions;
    struct relocations {
        const Elf64_Rela *at;
        size_t count;
    } relocations[2]; /* those for data that name a symbol, and those of the PLT */
};

struct dynamic dynamic_read(uintptr_t bias, const Elf64_Dyn *section);
/* The module's definition of `name`, in its default version if it has one. */
Elf64_Sym *dynamic_find(const struct dynamic *module, const char *name);
/* Where a symbol was defined, even if a hook has replaced it since. */
void *dynamic_address(const struct dynamic *module, const Elf64_Sym *symbol);
/* Notes a symbol's address before a hook replaces it, for a symbol that DYNAMIC_NEXT may still be asked for. */
bool dynamic_remember(const struct dynamic *module, const Elf64_Sym *symbol);

bool dynamic_is_libc(const struct dynamic *module, const char *path);

/* The module whose definition of `name` the probe's hides. */
bool dynamic_next_module(const char *name, struct dynamic *module);
void *dynamic_next(const char *name);
/* The definition that the program's calls reach; NULL if there is none. */
void *dynamic_first(const char *name);
/* The probe itself. */
struct dynamic dynamic_own(void);
const char *dynamic_own_path(void);

#define DYNAMIC_CACHED(name, search)      \
    ({                                    \
        static void *found_;              \
        if (__builtin_expect(!found_, 0)) \
            found_ = search(#name);       \
        (__typeof__(name) *)found_;       \
    })
/* The function that an exported wrapper stands in front of. */
#define DYNAMIC_NEXT(name) DYNAMIC_CACHED(name, dynamic_next)
/* The function that a wrapper of hooks_import stands in front of, which may be the program's own. */
#define DYNAMIC_FIRST(name) DYNAMIC_CACHED(name, dynamic_first)

#pragma GCC visibility pop
