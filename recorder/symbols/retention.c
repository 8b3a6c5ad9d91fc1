#include "recorder/symbols/retention.h"

#include <string.h>

#include "recorder/symbols/dwarf/globals.h"
#include "recorder/symbols/inference/inference.h"

enum { MAX_FOLDS = 64, FRAMES_SEARCHED_FOR_USER = 8 };

/* A pointer within a shape. */
struct member_link {
    const char *path, *hidden;
    string_id names[2]; /* in a single object, and in an element of an array */
    struct shape *pointee;
};

void retention_first_word(struct named_rows *rows, site_id site, module_id module, uint64_t address)
{
    struct binary *binary = rows->modules.at[module].binary;
    const struct source_type *class = globals_class(binary, address);
    if (class->kind)
        inference_from_vtable(rows, site, named_rows_shape(rows, binary, class));
}

/* Moves an offset to the first element of each array that it is known to lie in. */
static uint64_t fold_offset(struct shape *shape, uint64_t offset)
{
    array_each(fold, &shape->folds)
        if (offset >= fold->start + fold->stride && offset < fold->end)
            offset = fold->start + (offset - fold->start) % fold->stride;
    return offset;
}

static struct member_link *link_at(struct named_rows *rows, struct shape *shape, uint64_t offset)
{
    offset = fold_offset(shape, offset);
    struct member_link *link = (void *)map_get(&shape->members, offset);
    if (link)
        return link;
    const struct member *member = members_at(shape->binary, &shape->type, offset);
    if (member->fold.stride && shape->folds.count < MAX_FOLDS) {
        array_push(&shape->folds, member->fold);
        return link_at(rows, shape, offset);
    }
    struct answers *answers = shape->binary->answers;
    link = arena_alloc(&rows->arena, sizeof *link);
    *link = (struct member_link){.path = answers_text(answers, member->path),
                                 .hidden = answers_text(answers, member->hidden)};
    if (member->pointee.kind)
        link->pointee = named_rows_shape(rows, shape->binary, &member->pointee);
    *map_put(&shape->members, offset) = (uintptr_t)link;
    return link;
}

static void note_pointee(struct named_rows *rows, const struct member_link *link, site_id site)
{
    if (site && link && link->pointee)
        inference_from_holder(rows, site, link->pointee);
}

string_id retention_member(struct named_rows *rows, site_id holder, uint64_t offset, site_id site)
{
    struct type_verdict verdict = named_rows_site_state(rows, holder).verdict;
    const struct source_type *type = verdict.shape ? &verdict.shape->type : NULL;
    if (!type || type->kind == TYPE_BYTE || !type->size || offset < verdict.header)
        return 0;
    offset -= verdict.header;
    if (offset >= type->size && !verdict.array && !type->tail)
        return 0;
    struct member_link *link = link_at(rows, verdict.shape, verdict.array ? offset % type->size : offset);
    note_pointee(rows, link, site);
    string_id *name = &link->names[verdict.array];
    if (*name)
        return *name;
    if (verdict.array || *link->path)
        *name = writer_string(rows->writer, arena_format(&rows->arena, "%s%s", verdict.array ? "[]" : "", link->path));
    else if (*link->hidden)
        *name = writer_string(rows->writer, arena_format(&rows->arena, ".%s", link->hidden));
    return *name;
}

/* The code that made a block is likely to mention the variable that holds it. */
static uint64_t likely_user(struct named_rows *rows, module_id module, site_id id)
{
    int wrappers = named_rows_site_state(rows, id).verdict.wrappers;
    struct stack stack = {.caller = rows->sites.at[id].stack};
    for (int depth = 0; stack.caller && depth < FRAMES_SEARCHED_FOR_USER; depth++) {
        stack = stack_tree_at(&rows->stacks, stack.caller);
        const struct frame_row *frame = &rows->frames.at[stack.frame];
        if (depth > wrappers && frame->module == module)
            return frame->offset - 1;
    }
    return 0;
}

static string_id data_name(struct named_rows *rows, struct module_row *module)
{
    if (!module->data_name)
        module->data_name =
            writer_string(rows->writer, arena_format(&rows->arena, "data of %s", basename(module->path)));
    return module->data_name;
}

string_id retention_variable(struct named_rows *rows, module_id id, enum symbol_kind kind, uint64_t address,
                             site_id site)
{
    struct module_row *module = &rows->modules.at[id];
    struct binary *binary = module->binary;
    struct elf_symbol symbol;
    if (!binary_is_readable(binary) || !symtab_find(binary_symtab(binary), kind, address, &symbol))
        return data_name(rows, module);
    const struct global *global = globals_variable(binary, kind, &symbol, likely_user(rows, id, site));
    struct member_link *link =
        global->type.entry ? link_at(rows, named_rows_shape(rows, binary, &global->type), address - symbol.address)
                           : NULL;
    note_pointee(rows, link, site);
    uint64_t *name = map_put(&module->globals, map_hash_pair(global->name, (uintptr_t)link));
    if (!*name)
        *name =
            writer_string(rows->writer, arena_format(&rows->arena, "%s%s", answers_text(binary->answers, global->name),
                                                     link ? link->path : ""));
    return *name;
}
