#include "recorder/probe/dynamic.h"

#include <string.h>

enum { HIDDEN_VERSION = 0x8000, MAX_REMEMBERED = 512 };

static struct {
    const Elf64_Sym *symbol;
    void *address;
} remembered[MAX_REMEMBERED];
static _Atomic size_t remembered_count;

struct dynamic dynamic_read(uintptr_t bias, const Elf64_Dyn *section)
{
    struct dynamic module = {.bias = bias};
    size_t relative = 0;
    for (; section && section->d_tag != DT_NULL; section++) {
        /* The loader relocates these entries unless the section is read-only. */
        void *pointer = (void *)(section->d_un.d_ptr < bias ? section->d_un.d_ptr + bias : section->d_un.d_ptr);
        switch (section->d_tag) {
        case DT_SYMTAB:
            module.symbols = pointer;
            break;
        case DT_STRTAB:
            module.strings = pointer;
            break;
        case DT_GNU_HASH:
            module.gnu_hash = pointer;
            break;
        case DT_HASH:
            module.sysv_hash = pointer;
            break;
        case DT_VERSYM:
            module.versions = pointer;
            break;
        case DT_RELA:
            module.relocations[0].at = pointer;
            break;
        case DT_RELASZ:
            module.relocations[0].count = section->d_un.d_val / sizeof(Elf64_Rela);
            break;
        case DT_RELACOUNT:
            relative = section->d_un.d_val;
            break;
        case DT_JMPREL:
            module.relocations[1].at = pointer;
            break;
        case DT_PLTRELSZ:
            module.relocations[1].count = section->d_un.d_val / sizeof(Elf64_Rela);
            break;
        default:
            break;
        }
    }
    if (relative && relative <= module.relocations[0].count) {
        module.relocations[0].at += relative;
        module.relocations[0].count -= relative;
    }
    return module;
}

/* A sanitizer calls dlsym before its strcmp works. */
static bool is_same_name(const char *a, const char *b)
{
    for (; *a == *b; a++, b++)
        if (!*a)
            return true;
    return false;
}

static void consider(const struct dynamic *module, uint32_t index, const char *name, Elf64_Sym **best)
{
    Elf64_Sym *symbol = &module->symbols[index];
    bool old_version = module->versions && module->versions[index] & HIDDEN_VERSION;
    if (symbol->st_shndx != SHN_UNDEF && !(old_version && *best) &&
        is_same_name(module->strings + symbol->st_name, name))
        *best = symbol;
}

static Elf64_Sym *find_by_gnu_hash(const struct dynamic *module, const char *name)
{
    uint32_t hash = 5381;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (uint8_t)*c;
    const uint32_t *table = module->gnu_hash;
    uint32_t bucket_count = table[0], first_symbol = table[1], filter_words = table[2];
    const uint64_t *filter = (const uint64_t *)(table + 4);
    if (!bucket_count || !(filter[hash / 64 & (filter_words - 1)] >> hash % 64 & 1))
        return NULL;
    const uint32_t *buckets = (const uint32_t *)(filter + filter_words), *chain = buckets + bucket_count;
    Elf64_Sym *best = NULL;
    for (uint32_t index = buckets[hash % bucket_count]; index; index++) {
        uint32_t entry = chain[index - first_symbol];
        if ((entry | 1) == (hash | 1))
            consider(module, index, name, &best);
        if (entry & 1)
            break;
    }
    return best;
}

static Elf64_Sym *find_by_sysv_hash(const struct dynamic *module, const char *name)
{
    uint32_t hash = 0;
    for (const char *c = name; *c; c++) {
        hash = (hash << 4) + (uint8_t)*c;
        hash = (hash ^ (hash & 0xf0000000) >> 24) & 0x0fffffff;
    }
    uint32_t bucket_count = module->sysv_hash[0];
    const uint32_t *buckets = module->sysv_hash + 2, *chain = buckets + bucket_count;
    Elf64_Sym *best = NULL;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index = chain[index])
        consider(module, index, name, &best);
    return best;
}

Elf64_Sym *dynamic_find(const struct dynamic *module, const char *name)
{
    if (!module->symbols)
        return NULL;
    if (module->gnu_hash)
        return find_by_gnu_hash(module, name);
    return module->sysv_hash ? find_by_sysv_hash(module, name) : NULL;
}

void *dynamic_address(const struct dynamic *module, const Elf64_Sym *symbol)
{
    void *address = (void *)(module->bias + __atomic_load_n(&symbol->st_value, __ATOMIC_ACQUIRE));
    for (size_t i = 0; i < remembered_count; i++)
        if (remembered[i].symbol == symbol)
            return remembered[i].address;
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? ((void *(*)(uint64_t))address)(0) : address;
}

bool dynamic_remember(const struct dynamic *module, const Elf64_Sym *symbol)
{
    if (remembered_count == MAX_REMEMBERED)
        return false;
    remembered[remembered_count].address = dynamic_address(module, symbol);
    remembered[remembered_count].symbol = symbol;
    remembered_count++;
    return true;
}

bool dynamic_is_libc(const struct dynamic *module, const char *path)
{
    /* Before glibc 2.34, threads, timers and dlopen were libraries of their own. */
    static const char *const parts[] = {"libpthread.so.0", "librt.so.1", "libdl.so.2", "libanl.so.1", "libutil.so.1"};
    const char *slash = strrchr(path, '/');
    for (size_t i = 0; slash && i < sizeof parts / sizeof *parts; i++)
        if (!strcmp(slash + 1, parts[i]))
            return true;
    return dynamic_find(module, "gnu_get_libc_version");
}

static const struct link_map *own_entry(void)
{
    const struct link_map *entry = _r_debug.r_map;
    while (entry->l_ld != _DYNAMIC)
        entry = entry->l_next;
    return entry;
}

static Elf64_Sym *search_from(const struct link_map *entry, const char *name, struct dynamic *module)
{
    for (; entry; entry = entry->l_next) {
        *module = dynamic_read(entry->l_addr, entry->l_ld);
        Elf64_Sym *symbol = dynamic_find(module, name);
        if (symbol)
            return symbol;
    }
    return NULL;
}

static void *address_from(const struct link_map *entry, const char *name)
{
    struct dynamic module;
    const Elf64_Sym *symbol = search_from(entry, name, &module);
    return symbol ? dynamic_address(&module, symbol) : NULL;
}

bool dynamic_next_module(const char *name, struct dynamic *module)
{
    return search_from(own_entry()->l_next, name, module);
}

void *dynamic_next(const char *name)
{
    return address_from(own_entry()->l_next, name);
}

void *dynamic_first(const char *name)
{
    return address_from(_r_debug.r_map, name);
}

struct dynamic dynamic_own(void)
{
    const struct link_map *entry = own_entry();
    return dynamic_read(entry->l_addr, entry->l_ld);
}

const char *dynamic_own_path(void)
{
    return own_entry()->l_name;
}
