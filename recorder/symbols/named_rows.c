#include "recorder/symbols/named_rows.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/memory.h"
#include "recorder/symbols/dwarf/source_names.h"

enum { MAX_SOURCE_BYTES = 64 << 20 };

void named_rows_open(struct named_rows *rows, struct writer *writer)
{
    *rows = (struct named_rows){.writer = writer, .text.type = {.size = 1, .kind = TYPE_BYTE}, .hashes_sources = true};
    array_resize(&rows->modules, 1);
    array_resize(&rows->frames, 1);
    array_resize(&rows->sites, 1);
    array_resize(&rows->states, 1);
}

void named_rows_close(struct named_rows *rows)
{
    array_each(module, &rows->modules) {
        if (module->binary)
            binary_free(module->binary);
        map_free(&module->strings);
        map_free(&module->globals);
    }
    map_each(slot, &rows->shapes) {
        struct shape *shape = (void *)slot->value;
        array_free(&shape->folds);
        map_free(&shape->members);
    }
    cache_close(&rows->cache);
    array_free(&rows->modules);
    array_free(&rows->frames);
    stack_tree_free(&rows->stacks);
    array_free(&rows->sites);
    array_free(&rows->states);
    map_free(&rows->state_indices);
    map_free(&rows->declared_types);
    map_free(&rows->shapes);
    map_free(&rows->sources_seen);
    arena_free(&rows->arena);
}

void named_rows_add_module(struct named_rows *rows, module_id id, struct binary *binary, const char *path)
{
    array_resize(&rows->modules, id + 1);
    rows->modules.at[id] = (struct module_row){.binary = binary, .path = arena_text(&rows->arena, path)};
}

void named_rows_add_frame(struct named_rows *rows, frame_id id, const struct frame *frame, const char *function)
{
    array_resize(&rows->frames, id + 1);
    rows->frames.at[id] = (struct frame_row){.offset = frame->offset,
                                             .module = frame->module,
                                             .kind = frame->kind,
                                             .role = function ? roles_of_function(function) : ROLE_NONE};
}

void named_rows_add_site(struct named_rows *rows, site_id id, stack_id stack)
{
    array_reserve(&rows->sites, id + 1);
    rows->sites.count = id + 1;
    rows->sites.at[id] = (struct site_row){.stack = stack};
}

static string_id string_of(struct named_rows *rows, struct module_row *module, text_key key)
{
    if (!key)
        return 0;
    uint64_t *id = map_put(&module->strings, key);
    if (!*id)
        *id = writer_string(rows->writer, answers_text(module->binary->answers, key));
    return *id;
}

static void hash_source(struct named_rows *rows, string_id id, const char *path)
{
    if (*path != '/' || strncmp(path, "/usr/include/", 13) == 0 || strncmp(path, "/usr/lib/", 9) == 0)
        return;
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > MAX_SOURCE_BYTES)
        return;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return;
    char *text = memory_resize(NULL, status.st_size + 1, 1);
    if (read(fd, text, status.st_size + 1) == status.st_size)
        writer_source(rows->writer, &(struct source){id, map_hash_bytes(text, status.st_size)});
    free(text);
    close(fd);
}

const struct source_call *named_rows_calls(struct named_rows *rows, frame_id id, size_t *count)
{
    struct frame_row *frame = &rows->frames.at[id];
    struct binary *binary = rows->modules.at[frame->module].binary;
    const struct source_call *calls = source_calls_at(binary, frame->offset - (frame->kind == FRAME_RETURN), count);
    if (*count)
        frame->role = roles_of_function(answers_text(binary->answers, calls[*count - 1].function));
    return calls;
}

void named_rows_name_frame(struct named_rows *rows, frame_id id)
{
    struct module_row *module = &rows->modules.at[rows->frames.at[id].module];
    size_t count;
    const struct source_call *calls = named_rows_calls(rows, id, &count);
    if (!count)
        return;
    struct answers *answers = module->binary->answers;
    struct symbol *symbols = memory_resize(NULL, count, sizeof *symbols);
    for (size_t i = 0; i < count; i++) {
        const struct source_call *call = &calls[i];
        symbols[i] = (struct symbol){.function = string_of(rows, module, call->function),
                                     .linkage = string_of(rows, module, call->linkage),
                                     .aliases = string_of(rows, module, call->aliases),
                                     .file = string_of(rows, module, call->file),
                                     .line = call->line,
                                     .column = call->column,
                                     .function_line = call->function_line};
        if (rows->hashes_sources && !(*map_put(&rows->sources_seen, symbols[i].file))++)
            hash_source(rows, symbols[i].file, answers_text(answers, call->file));
    }
    writer_symbols(rows->writer, id, symbols, count);
    free(symbols);
}

static string_id name_of(struct named_rows *rows, struct shape *shape, bool array)
{
    if (!shape)
        return 0;
    if (!shape->names[array]) {
        const char *name = shape == &rows->text ? "char" : answers_text(shape->binary->answers, shape->type.name);
        shape->names[array] = writer_string(rows->writer, array ? source_names_array_of(name, &rows->arena) : name);
    }
    return shape->names[array];
}

static void write_type(struct named_rows *rows, site_id id, struct type_verdict verdict)
{
    string_id declared = map_get(&rows->declared_types, id);
    writer_site_type(rows->writer, id,
                     &(struct site_type){declared ?: name_of(rows, verdict.shape, verdict.array), verdict.wrappers,
                                         verdict.guessed && !declared});
}

void named_rows_declare(struct named_rows *rows, site_id id, string_id type)
{
    *map_put(&rows->declared_types, id) = type;
    write_type(rows, id, named_rows_site_state(rows, id).verdict);
}

static uint32_t state_index(struct named_rows *rows, struct site_sizes sizes, struct type_verdict verdict)
{
    uint64_t small_fields = (uint64_t)verdict.header << 24 | verdict.wrappers << 16 | verdict.evidence << 8 |
                            verdict.array << 1 | verdict.guessed;
    uint64_t hash = map_hash_pair(map_hash_pair(sizes.smallest, sizes.step), (uintptr_t)verdict.shape);
    uint64_t *index = map_put(&rows->state_indices, map_hash_pair(hash, small_fields));
    if (!*index) {
        *index = rows->states.count;
        array_push(&rows->states, (struct site_state){.sizes = sizes, .verdict = verdict, .sized = true});
    }
    return *index;
}

void named_rows_judge(struct named_rows *rows, site_id id, struct site_sizes sizes, struct type_verdict verdict)
{
    struct type_verdict last = named_rows_site_state(rows, id).verdict;
    if (verdict.shape != last.shape || verdict.array != last.array || verdict.guessed != last.guessed ||
        verdict.wrappers != last.wrappers)
        write_type(rows, id, verdict);
    rows->sites.at[id].state = state_index(rows, sizes, verdict);
}

struct shape *named_rows_shape(struct named_rows *rows, struct binary *binary, const struct source_type *type)
{
    uint64_t *known = map_put(&rows->shapes, map_hash_pair(map_hash_pair((uintptr_t)binary, type->entry), type->name));
    if (!*known) {
        struct shape *shape = arena_alloc(&rows->arena, sizeof *shape);
        *shape = (struct shape){.binary = binary, .type = *type};
        *known = (uintptr_t)shape;
    }
    return (void *)*known;
}
