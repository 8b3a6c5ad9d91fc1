#include "recorder/symbols/binary.h"

#include "format/base/memory.h"
#include "recorder/symbols/debug_file.h"

struct binary *binary_create(struct image *image)
{
    struct binary *binary = memory_zeroed(1, sizeof *binary);
    binary->image = image;
    return binary;
}

void binary_free(struct binary *binary)
{
    scopes_close(binary->scopes);
    symtab_close(binary->symtab);
    dwarf_end(binary->dwarf);
    dwarf_end(binary->shared_dwarf);
    image_close(binary->shared_debug);
    image_close(binary->debug);
    image_close(binary->image);
    free(binary);
}

static struct image *debug_file(struct binary *binary)
{
    if (!binary->debug_sought && binary->image && !image_has_dwarf(binary->image))
        binary->debug = debug_file_find(binary->image);
    binary->debug_sought = true;
    return binary->debug;
}

struct symtab *binary_symtab(struct binary *binary)
{
    if (!binary->symtab)
        binary->symtab = symtab_open(binary->image, debug_file(binary));
    return binary->symtab;
}

Dwarf *binary_dwarf(struct binary *binary)
{
    if (binary->dwarf_opened)
        return binary->dwarf;
    binary->dwarf_opened = true;
    struct image *holder = debug_file(binary) ? binary->debug : binary->image;
    if (!image_has_dwarf(holder) || !(binary->dwarf = dwarf_begin_elf(holder->elf, DWARF_C_READ, NULL)))
        return NULL;
    binary->shared_debug = debug_file_find_shared(holder, binary->dwarf);
    if (binary->shared_debug && (binary->shared_dwarf = dwarf_begin_elf(binary->shared_debug->elf, DWARF_C_READ, NULL)))
        dwarf_setalt(binary->dwarf, binary->shared_dwarf);
    return binary->dwarf;
}

struct scopes *binary_scopes(struct binary *binary)
{
    if (!binary->scopes && binary_dwarf(binary))
        binary->scopes = scopes_open(binary->dwarf);
    return binary->scopes;
}
