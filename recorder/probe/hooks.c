#include "recorder/probe/hooks.h"

#include <sys/mman.h>

#include "recorder/probe/arch/arch.h"
#include "recorder/probe/probe.h"

/* Writes to a module's read-only pages, keeping one range open at a time. */
struct patcher {
    const struct loaded_module *module;
    uintptr_t start, end;
    int protection;
};

static void patcher_close(struct patcher *patcher)
{
    if (patcher->end)
        syscall(SYS_mprotect, patcher->start, patcher->end - patcher->start, patcher->protection);
    patcher->end = 0;
}

static bool patcher_open(struct patcher *patcher, uintptr_t address)
{
    if (address >= patcher->start && address < patcher->end)
        return true;
    const Elf64_Phdr *segment = module_header(patcher->module, PT_LOAD, address);
    if (!segment)
        return false;
    const Elf64_Phdr *relro = module_header(patcher->module, PT_GNU_RELRO, address);
    const Elf64_Phdr *range = relro ? relro : segment;
    uintptr_t page = getpagesize(), start = patcher->module->dynamic.bias + range->p_vaddr;
    uintptr_t end = (start + range->p_memsz + (relro ? 0 : page - 1)) & -page;
    if (relro ? address >= end : segment->p_flags & PF_W)
        return true;
    patcher_close(patcher);
    patcher->start = start & -page;
    patcher->protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    if (syscall(SYS_mprotect, patcher->start, end - patcher->start, patcher->protection | PROT_WRITE))
        return false;
    patcher->end = end;
    return true;
}

static void patch(struct patcher *patcher, uintptr_t *word, uintptr_t value)
{
    if (*word != value && patcher_open(patcher, (uintptr_t)word))
        __atomic_store_n(word, value, __ATOMIC_RELEASE);
}

static const struct hook *find_hook(const char *name, const struct hook *hooks, size_t count)
{
    for (const struct hook *hook = hooks; hook < hooks + count; hook++)
        if (hook->name[0] == name[0] && hook->name[1] == name[1] && !strcmp(hook->name, name))
            return hook;
    return NULL;
}

/* An aligned word that holds just the address of a symbol. */
static bool is_plain_slot(const Elf64_Rela *relocation)
{
    return arch_relocation_holds_address(ELF64_R_TYPE(relocation->r_info)) && !relocation->r_addend &&
           relocation->r_offset % sizeof(uintptr_t) == 0;
}

/* Patches the slots that name a hook: all of them, or only those that are bound to `definer`. */
static void patch_slots(const struct loaded_module *module, const struct loaded_module *definer,
                        const struct hook *hooks, size_t count)
{
    const struct dynamic *dynamic = &module->dynamic;
    struct patcher patcher = {.module = module};
    for (size_t table = 0; table < COUNT_OF(dynamic->relocations); table++)
        for (size_t i = 0; i < dynamic->relocations[table].count; i++) {
            const Elf64_Rela *relocation = &dynamic->relocations[table].at[i];
            uintptr_t *slot = (uintptr_t *)(dynamic->bias + relocation->r_offset);
            if (!is_plain_slot(relocation) || (definer && (*slot < definer->start || *slot >= definer->end)))
                continue;
            const Elf64_Sym *symbol = &dynamic->symbols[ELF64_R_SYM(relocation->r_info)];
            if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT)
                continue;
            const struct hook *hook = find_hook(dynamic->strings + symbol->st_name, hooks, count);
            if (!hook)
                continue;
            /* A slot of the definer that is still unbound points into it too, at its PLT. */
            const Elf64_Sym *definition = definer ? dynamic_find(&definer->dynamic, hook->name) : NULL;
            if (!definer || (definition && *slot == definer->dynamic.bias + definition->st_value))
                patch(&patcher, slot, (uintptr_t)hook->wrapper);
        }
    patcher_close(&patcher);
}

static void patch_symbol(struct patcher *patcher, Elf64_Sym *symbol, void *wrapper)
{
    if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
        patch(patcher, &symbol->st_value, (uintptr_t)wrapper - patcher->module->dynamic.bias);
}

void hooks_replace(const struct loaded_module *module, const struct hook *hooks, size_t count)
{
    for (const struct hook *hook = hooks; hook < hooks + count; hook++) {
        const Elf64_Sym *symbol = dynamic_find(&module->dynamic, hook->name);
        if (symbol && hook->real)
            *hook->real = dynamic_address(&module->dynamic, symbol);
    }
    /* Only modules that were loaded together with this one can be bound to it yet. */
    modules_each(user)
        if (!user->hooked && user->role != MODULE_PROBE)
            patch_slots(user, module, hooks, count);
    struct patcher patcher = {.module = module};
    for (const struct hook *hook = hooks; hook < hooks + count; hook++) {
        Elf64_Sym *symbol = dynamic_find(&module->dynamic, hook->name);
        if (symbol)
            patch_symbol(&patcher, symbol, hook->wrapper);
    }
    patcher_close(&patcher);
}

void hooks_import(const struct loaded_module *module, const struct hook *hooks, size_t count)
{
    patch_slots(module, NULL, hooks, count);
}

void hooks_replace_exported(void)
{
    struct dynamic own = dynamic_own();
    struct patcher patcher = {0};
    /* The linker puts the string table right after the symbols. */
    for (const Elf64_Sym *wrapper = own.symbols; (const char *)(wrapper + 1) <= own.strings; wrapper++) {
        const char *name = own.strings + wrapper->st_name;
        struct dynamic next;
        if (wrapper->st_shndx == SHN_UNDEF || !*name || !dynamic_next_module(name, &next))
            continue;
        Elf64_Sym *symbol = dynamic_find(&next, name);
        const struct loaded_module *definer = &modules[modules_slot_at((uintptr_t)symbol)];
        if (definer != patcher.module) {
            patcher_close(&patcher);
            patcher.module = definer;
        }
        if (dynamic_remember(&next, symbol))
            patch_symbol(&patcher, symbol, dynamic_address(&own, wrapper));
    }
    patcher_close(&patcher);
}

static void bind_to_part(struct patcher *patcher, const struct dynamic *libc, uintptr_t code_end)
{
    const struct dynamic *own = &patcher->module->dynamic;
    for (size_t table = 0; table < COUNT_OF(own->relocations); table++)
        for (size_t i = 0; i < own->relocations[table].count; i++) {
            const Elf64_Rela *relocation = &own->relocations[table].at[i];
            uintptr_t *slot = (uintptr_t *)(own->bias + relocation->r_offset);
            const Elf64_Sym *import = &own->symbols[ELF64_R_SYM(relocation->r_info)];
            if (!is_plain_slot(relocation) || import->st_shndx != SHN_UNDEF ||
                ELF64_ST_TYPE(import->st_info) != STT_FUNC || (*slot >= libc->bias && *slot < code_end))
                continue;
            const Elf64_Sym *definition = dynamic_find(libc, own->strings + import->st_name);
            if (definition)
                patch(patcher, slot, (uintptr_t)dynamic_address(libc, definition));
        }
}

void hooks_bind_probe_to_libc(void)
{
    extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));
    /* The table of modules is not filled yet. */
    struct loaded_module own = {
        .headers = (const Elf64_Phdr *)((uintptr_t)&__ehdr_start + __ehdr_start.e_phoff),
        .header_count = __ehdr_start.e_phnum,
        .dynamic = dynamic_own(),
    };
    struct patcher patcher = {.module = &own};
    const struct link_map *entry = _r_debug.r_map;
    while (entry->l_next)
        entry = entry->l_next;
    /* Backwards, so that of two parts of libc which define a name the earlier wins, as with the loader. */
    for (; entry; entry = entry->l_prev) {
        struct dynamic module = dynamic_read(entry->l_addr, entry->l_ld);
        if (dynamic_is_libc(&module, entry->l_name))
            bind_to_part(&patcher, &module, (uintptr_t)entry->l_ld);
    }
    patcher_close(&patcher);
}
