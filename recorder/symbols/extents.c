#include "recorder/symbols/extents.h"

#include <stdio.h>

#include "recorder/probe/arch/arch.h"
#include "recorder/symbols/binary.h"
#include "recorder/symbols/demangle.h"
#include "recorder/symbols/dwarf/variables.h"

static void add(extent_list *extents, struct extent extent, const char *name)
{
    snprintf(extent.name, sizeof extent.name, "%s", name ?: "(unnamed)");
    array_push(extents, extent);
}

void extents_of_global(struct binary *binary, uint64_t address, extent_list *extents)
{
    struct elf_symbol symbol;
    if (!binary_is_readable(binary) || !symtab_find(binary_symtab(binary), SYMBOL_OBJECT, address, &symbol))
        return;
    struct arena arena = {0};
    add(extents,
        (struct extent){
            .base = EXTENT_IN_MODULE, .in_scope = true, .offset = (int64_t)symbol.address, .size = symbol.size},
        demangle(symbol.name, &arena));
    arena_free(&arena);
}

/* Not a piece of a variable, nor an array whose length is decided at run time. */
static bool is_whole(struct variable *variable)
{
    return variable->in_memory && !variable->by_reference && !variable->piece && variable->size &&
           variable->size == die_size(&variable->type);
}

void extents_of_frame(struct binary *binary, uint64_t return_address, extent_list *extents)
{
    Dwarf_Die die;
    if (!binary_is_readable(binary) || !binary_scopes(binary) ||
        !scopes_function_at(binary->scopes, return_address - 1, &die))
        return;
    struct function_variables *function = variables_of(binary->variables, &die);
    array_each(place, &function->places.list) {
        struct variable *variable = &function->list.at[place->value];
        enum extent_base base = variable->base == VARIABLE_BASE_CFA ? EXTENT_FROM_CFA
                                : variable->base == ARCH_DWARF_SP   ? EXTENT_FROM_SP
                                : variable->base == ARCH_DWARF_FP   ? EXTENT_FROM_FP
                                                                    : EXTENT_IN_MODULE;
        bool in_scope = return_address > place->low && return_address <= place->high;
        if (base != EXTENT_IN_MODULE && is_whole(variable))
            add(extents,
                (struct extent){.base = base, .in_scope = in_scope, .offset = variable->offset, .size = variable->size},
                dwarf_diename(&variable->die));
    }
}
