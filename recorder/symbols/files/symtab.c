#include "recorder/symbols/files/symtab.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/base/memory.h"
#include "recorder/symbols/spans.h"

enum { MAX_ALIASES = 32, HIDDEN_VERSION = 0x8000 };
#define OBSCURE_LOCAL (UINT64_C(1) << 62)

struct symbol_table {
    const Elf64_Sym *symbols;
    size_t count;
    const char *names;
    size_t names_size;
    const Elf64_Versym *versions;
};

struct symtab {
    ARRAY(struct symbol_table) tables;
    Elf *mini;
    struct spans spans[SYMBOL_KINDS]; /* values number the symbols through all tables */
    bool indexed[SYMBOL_KINDS];
};

static const void *section_bytes(Elf_Scn *section, size_t *size)
{
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    *size = data && data->d_buf ? data->d_size : 0;
    return *size ? data->d_buf : NULL;
}

static Elf_Scn *section_of_type(Elf *elf, uint32_t type, GElf_Shdr *header)
{
    Elf_Scn *section = NULL;
    while ((section = elf_nextscn(elf, section)) && !(gelf_getshdr(section, header) && header->sh_type == type))
        continue;
    return section;
}

static bool add_table(struct symtab *symtab, Elf *elf, uint32_t type)
{
    GElf_Shdr header;
    Elf_Scn *section = gelf_getclass(elf) == ELFCLASS64 ? section_of_type(elf, type, &header) : NULL;
    if (!section)
        return false;
    size_t size;
    struct symbol_table table = {.symbols = section_bytes(section, &size)};
    table.count = size / sizeof *table.symbols;
    table.names = section_bytes(elf_getscn(elf, header.sh_link), &table.names_size);
    if (!table.names || table.names[table.names_size - 1])
        return false;
    if (type == SHT_DYNSYM) {
        const void *versions = section_bytes(section_of_type(elf, SHT_GNU_versym, &header), &size);
        table.versions = size / sizeof *table.versions >= table.count ? versions : NULL;
    }
    array_push(&symtab->tables, table);
    return true;
}

/* MiniDebugInfo is an ELF file compressed with xz, which libdw unpacks only from a descriptor. */
static Elf *open_mini_debug_info(const struct elf_image *module)
{
    size_t size;
    const void *packed = section_bytes(elf_image_section(module, ".gnu_debugdata"), &size);
    int fd = packed ? memfd_create("debugdata", MFD_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    Elf *elf = write(fd, packed, size) == (ssize_t)size ? dwelf_elf_begin(fd) : NULL;
    close(fd);
    return elf;
}

struct symtab *symtab_open(const struct elf_image *module, const struct elf_image *debug)
{
    struct symtab *symtab = memory_zeroed(1, sizeof *symtab);
    bool whole = debug && add_table(symtab, debug->elf, SHT_SYMTAB);
    if (!whole && module && !add_table(symtab, module->elf, SHT_SYMTAB) &&
        (symtab->mini = open_mini_debug_info(module)))
        add_table(symtab, symtab->mini, SHT_SYMTAB);
    if (module)
        add_table(symtab, module->elf, SHT_DYNSYM);
    return symtab;
}

void symtab_close(struct symtab *symtab)
{
    if (!symtab)
        return;
    for (int kind = 0; kind < SYMBOL_KINDS; kind++)
        spans_free(&symtab->spans[kind]);
    array_free(&symtab->tables);
    elf_end(symtab->mini);
    free(symtab);
}

static enum symbol_kind kind_of(const struct symbol_table *table, const Elf64_Sym *symbol)
{
    if (symbol->st_shndx == SHN_UNDEF || !symbol->st_name || symbol->st_name >= table->names_size)
        return SYMBOL_KINDS;
    switch (ELF64_ST_TYPE(symbol->st_info)) {
    case STT_FUNC:
    case STT_GNU_IFUNC:
        return SYMBOL_FUNCTION;
    case STT_OBJECT:
        return SYMBOL_OBJECT;
    case STT_TLS:
        return SYMBOL_THREAD_LOCAL;
    default:
        return SYMBOL_KINDS;
    }
}

static struct spans *spans_of(struct symtab *symtab, enum symbol_kind kind)
{
    if (!symtab->indexed[kind]) {
        uint32_t number = 0;
        array_each(table, &symtab->tables)
            for (const Elf64_Sym *symbol = table->symbols; symbol < table->symbols + table->count; symbol++, number++)
                if (kind_of(table, symbol) == kind)
                    spans_add(&symtab->spans[kind], symbol->st_value, symbol->st_value + symbol->st_size, number);
        symtab->indexed[kind] = true;
    }
    return &symtab->spans[kind];
}

/* The lower the obscurity, the likelier that this is the name that callers wrote. */
static const char *name_of(const struct symtab *symtab, uint32_t number, uint64_t *obscurity)
{
    const struct symbol_table *table = symtab->tables.at;
    for (; number >= table->count; table++)
        number -= table->count;
    const char *name = table->names + table->symbols[number].st_name;
    size_t length = strcspn(name, "@");
    bool local = ELF64_ST_BIND(table->symbols[number].st_info) == STB_LOCAL;
    bool outdated =
        table->versions ? table->versions[number] & HIDDEN_VERSION : name[length] && name[length + 1] != '@';
    /* By falling weight: it is local, of an old version, begins with underscores, is long, has no version. */
    *obscurity =
        local * OBSCURE_LOCAL | (uint64_t)outdated << 61 | strspn(name, "_") << 40 | length << 1 | !name[length];
    return name;
}

/* Aliases lie together, just before the span that a search finds. */
static const struct code_span *first_alias(const struct spans *spans, const struct code_span *last)
{
    const struct code_span *first = last;
    while (first > spans->list.at && last - first < MAX_ALIASES && first[-1].low == last->low &&
           first[-1].high == last->high)
        first--;
    return first;
}

bool symtab_find(struct symtab *symtab, enum symbol_kind kind, uint64_t address, struct elf_symbol *found)
{
    struct spans *spans = spans_of(symtab, kind);
    const struct code_span *last = spans_find(spans, address);
    if (!last)
        return false;
    uint64_t least = UINT64_MAX, obscurity;
    for (const struct code_span *alias = first_alias(spans, last); alias <= last; alias++) {
        const char *name = name_of(symtab, alias->value, &obscurity);
        if (obscurity < least) {
            *found = (struct elf_symbol){name, last->low, last->high - last->low, obscurity >= OBSCURE_LOCAL};
            least = obscurity;
        }
    }
    return true;
}

const char *symtab_aliases(struct symtab *symtab, const struct elf_symbol *function, struct arena *arena)
{
    struct spans *spans = spans_of(symtab, SYMBOL_FUNCTION);
    const struct code_span *last = spans_find(spans, function->address);
    const char *names[MAX_ALIASES + 2] = {function->name}, *text = "";
    size_t count = 1;
    for (const struct code_span *alias = first_alias(spans, last); alias <= last; alias++) {
        uint64_t obscurity;
        names[count] = name_of(symtab, alias->value, &obscurity);
        size_t same = 0;
        while (strcmp(names[same], names[count]) != 0)
            same++;
        if (same == count)
            text = arena_format(arena, "%s%s%s", text, *text ? " " : "", names[count++]);
    }
    return text;
}

bool symtab_defines_function(struct symtab *symtab, const char *name)
{
    size_t length = strlen(name);
    array_each(table, &symtab->tables)
        for (const Elf64_Sym *symbol = table->symbols; symbol < table->symbols + table->count; symbol++) {
            if (kind_of(table, symbol) != SYMBOL_FUNCTION)
                continue;
            const char *defined = table->names + symbol->st_name;
            if (strncmp(defined, name, length) == 0 && (!defined[length] || defined[length] == '@'))
                return true;
        }
    return false;
}
