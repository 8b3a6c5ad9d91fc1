#include "recorder/symbols/retention.h"

#include <string.h>

#include "recorder/symbols/globals.h"
#include "recorder/symbols/inference.h"

enum { MAX_FOLDS = 64, FRAMES_SEARCHED_FOR_USER = 8 };

/* A pointer within a shape. */
struct link {
    const char *path, *hidden;
    string_id names[2]; /* in a single object, and in an element of an array */
    struct shape *pointee;
};

void retention_first_word(struct ledger *ledger, site_id site, module_id module, uint64_t address)
{
    struct binary *binary = ledger->modules.at[module].binary;
    const struct type *class = globals_class(binary, address);
    if (class->kind)
        infer_from_vtable(ledger, site, ledger_shape(ledger, binary, class));
}

/* Moves an offset to the first element of each array that it is known to lie in. */
static uint64_t fold_offset(struct shape *shape, uint64_t offset)
{
    array_each(fold, &shape->folds)
        if (offset >= fold->start + fold->stride && offset < fold->end)
            offset = fold->start + (offset - fold->start) % fold->stride;
    return offset;
}

static struct link *link_at(struct ledger *ledger, struct shape *shape, uint64_t offset)
{
    offset = fold_offset(shape, offset);
    struct link *link = (void *)map_get(&shape->members, offset);
    if (link)
        return link;
    const struct member *member = members_at(shape->binary, &shape->type, offset);
    if (member->fold.stride && shape->folds.count < MAX_FOLDS) {
        array_push(&shape->folds, member->fold);
        return link_at(ledger, shape, offset);
    }
    struct memo *memo = shape->binary->memo;
    link = arena_alloc(&ledger->arena, sizeof *link);
    *link = (struct link){.path = memo_text(memo, member->path), .hidden = memo_text(memo, member->hidden)};
    if (member->pointee.kind)
        link->pointee = ledger_shape(ledger, shape->binary, &member->pointee);
    *map_put(&shape->members, offset) = (uintptr_t)link;
    return link;
}

static void note_pointee(struct ledger *ledger, const struct link *link, site_id site)
{
    if (site && link && link->pointee)
        infer_from_holder(ledger, site, link->pointee);
}

string_id retention_member(struct ledger *ledger, site_id holder, uint64_t offset, site_id site)
{
    struct type_verdict verdict = ledger->sites.at[holder].verdict;
    const struct type *type = verdict.shape ? &verdict.shape->type : NULL;
    if (!type || type->kind == TYPE_BYTE || !type->size || offset < verdict.header)
        return 0;
    offset -= verdict.header;
    if (offset >= type->size && !verdict.array && !type->tail)
        return 0;
    struct link *link = link_at(ledger, verdict.shape, verdict.array ? offset % type->size : offset);
    note_pointee(ledger, link, site);
    string_id *name = &link->names[verdict.array];
    if (!*name && (verdict.array || *link->path || *link->hidden)) {
        bool reveals = !verdict.array && !*link->path;
        *name = writer_string(ledger->writer, arena_format(&ledger->arena, "%s%s",
                                                           verdict.array ? "[]"
                                                           : reveals     ? "."
                                                                         : "",
                                                           reveals ? link->hidden : link->path));
    }
    return *name;
}

/* The code that made a block is likely to mention the variable that holds it. */
static uint64_t likely_user(struct ledger *ledger, module_id module, site_id id)
{
    const struct site_row *site = &ledger->sites.at[id];
    stack_id stack = site->stack;
    for (int depth = 0; stack && depth < FRAMES_SEARCHED_FOR_USER; depth++, stack = ledger->stacks.at[stack].caller) {
        const struct frame_row *frame = &ledger->frames.at[ledger->stacks.at[stack].frame];
        if (depth > site->verdict.wrappers && frame->module == module)
            return frame->offset - 1;
    }
    return 0;
}

static string_id data_name(struct ledger *ledger, struct module_row *module)
{
    if (!module->data_name)
        module->data_name =
            writer_string(ledger->writer, arena_format(&ledger->arena, "data of %s", basename(module->path)));
    return module->data_name;
}

string_id retention_variable(struct ledger *ledger, module_id id, enum symbol_kind kind, uint64_t address, site_id site)
{
    struct module_row *module = &ledger->modules.at[id];
    struct binary *binary = module->binary;
    struct elf_symbol symbol;
    if (!binary_is_readable(binary) || !symtab_find(binary_symtab(binary), kind, address, &symbol))
        return data_name(ledger, module);
    const struct global *global = globals_variable(binary, kind, &symbol, likely_user(ledger, id, site));
    struct link *link = global->type.entry
                            ? link_at(ledger, ledger_shape(ledger, binary, &global->type), address - symbol.address)
                            : NULL;
    note_pointee(ledger, link, site);
    uint64_t *name = map_put(&module->globals, map_hash_pair(global->name, (uintptr_t)link));
    if (!*name)
        *name =
            writer_string(ledger->writer, arena_format(&ledger->arena, "%s%s", memo_text(binary->memo, global->name),
                                                       link ? link->path : ""));
    return *name;
}
