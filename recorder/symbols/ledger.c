#include "recorder/symbols/ledger.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/memory.h"
#include "recorder/symbols/spelling.h"

enum { MAX_SOURCE_BYTES = 64 << 20 };

void ledger_open(struct ledger *ledger, struct writer *writer)
{
    *ledger = (struct ledger){.writer = writer, .text.type = {.size = 1, .kind = TYPE_BYTE}, .hashes_sources = true};
    array_resize(&ledger->modules, 1);
    array_resize(&ledger->frames, 1);
    array_resize(&ledger->stacks, 1);
    array_resize(&ledger->sites, 1);
}

void ledger_close(struct ledger *ledger)
{
    array_each(module, &ledger->modules) {
        if (module->binary)
            binary_free(module->binary);
        map_free(&module->strings);
        map_free(&module->globals);
    }
    map_each(slot, &ledger->shapes) {
        struct shape *shape = (void *)slot->value;
        array_free(&shape->folds);
        map_free(&shape->members);
    }
    cache_close(&ledger->cache);
    array_free(&ledger->modules);
    array_free(&ledger->frames);
    array_free(&ledger->stacks);
    array_free(&ledger->sites);
    map_free(&ledger->shapes);
    map_free(&ledger->sources_seen);
    arena_free(&ledger->arena);
}

void ledger_add_module(struct ledger *ledger, module_id id, struct binary *binary, const char *path)
{
    array_resize(&ledger->modules, id + 1);
    ledger->modules.at[id] = (struct module_row){.binary = binary, .path = arena_text(&ledger->arena, path)};
}

void ledger_add_frame(struct ledger *ledger, frame_id id, const struct frame *frame, const char *function)
{
    array_resize(&ledger->frames, id + 1);
    ledger->frames.at[id] =
        (struct frame_row){frame->offset, NULL, frame->module, frame->kind, function ? role_of(function) : ROLE_NONE};
}

void ledger_add_stacks(struct ledger *ledger, stack_id last, stack_id caller, const frame_id *frames, size_t count)
{
    array_reserve(&ledger->stacks, last + 1);
    ledger->stacks.count = last + 1;
    for (stack_id id = last + 1 - count; id <= last; caller = id++)
        ledger->stacks.at[id] = (struct stack){caller, *frames++};
}

void ledger_add_site(struct ledger *ledger, site_id id, stack_id stack)
{
    array_resize(&ledger->sites, id + 1);
    ledger->sites.at[id].stack = stack;
}

static string_id string_of(struct ledger *ledger, struct module_row *module, text_key key)
{
    if (!key)
        return 0;
    uint64_t *id = map_put(&module->strings, key);
    if (!*id)
        *id = writer_string(ledger->writer, memo_text(module->binary->memo, key));
    return *id;
}

static void hash_source(struct ledger *ledger, string_id id, const char *path)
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
        writer_source(ledger->writer, &(struct source){id, map_hash_bytes(text, status.st_size)});
    free(text);
    close(fd);
}

const struct source_call *ledger_calls(struct ledger *ledger, frame_id id, size_t *count)
{
    struct frame_row *frame = &ledger->frames.at[id];
    struct binary *binary = ledger->modules.at[frame->module].binary;
    const struct source_call *calls = calls_at(binary, frame->offset - (frame->kind == FRAME_RETURN), count);
    if (*count)
        frame->role = role_of(memo_text(binary->memo, calls[*count - 1].function));
    return calls;
}

void ledger_name_frame(struct ledger *ledger, frame_id id)
{
    struct module_row *module = &ledger->modules.at[ledger->frames.at[id].module];
    size_t count;
    const struct source_call *calls = ledger_calls(ledger, id, &count);
    if (!count)
        return;
    struct memo *memo = module->binary->memo;
    struct symbol *symbols = memory_resize(NULL, count, sizeof *symbols);
    for (size_t i = 0; i < count; i++) {
        const struct source_call *call = &calls[i];
        symbols[i] = (struct symbol){string_of(ledger, module, call->function),
                                     string_of(ledger, module, call->linkage),
                                     string_of(ledger, module, call->aliases),
                                     string_of(ledger, module, call->file),
                                     call->line,
                                     call->column,
                                     call->function_line};
        if (ledger->hashes_sources && !(*map_put(&ledger->sources_seen, symbols[i].file))++)
            hash_source(ledger, symbols[i].file, memo_text(memo, call->file));
    }
    writer_symbols(ledger->writer, id, symbols, count);
    free(symbols);
}

static string_id name_of(struct ledger *ledger, struct shape *shape, bool array)
{
    if (!shape)
        return 0;
    if (!shape->names[array]) {
        const char *name = shape == &ledger->text ? "char" : memo_text(shape->binary->memo, shape->type.name);
        shape->names[array] = writer_string(ledger->writer, array ? spelling_array_of(name, &ledger->arena) : name);
    }
    return shape->names[array];
}

static void write_type(struct ledger *ledger, site_id id, struct type_verdict verdict)
{
    string_id declared = ledger->sites.at[id].declared;
    writer_site_type(ledger->writer, id,
                     &(struct site_type){declared ?: name_of(ledger, verdict.shape, verdict.array), verdict.wrappers,
                                         verdict.guessed && !declared});
}

void ledger_declare(struct ledger *ledger, site_id id, string_id type)
{
    ledger->sites.at[id].declared = type;
    write_type(ledger, id, ledger->sites.at[id].verdict);
}

void ledger_judge(struct ledger *ledger, site_id id, struct type_verdict verdict)
{
    struct type_verdict *last = &ledger->sites.at[id].verdict;
    if (verdict.shape != last->shape || verdict.array != last->array || verdict.guessed != last->guessed ||
        verdict.wrappers != last->wrappers)
        write_type(ledger, id, verdict);
    *last = verdict;
}

struct shape *ledger_shape(struct ledger *ledger, struct binary *binary, const struct type *type)
{
    uint64_t *known =
        map_put(&ledger->shapes, map_hash_pair(map_hash_pair((uintptr_t)binary, type->entry), type->name));
    if (!*known) {
        struct shape *shape = arena_alloc(&ledger->arena, sizeof *shape);
        *shape = (struct shape){.binary = binary, .type = *type};
        *known = (uintptr_t)shape;
    }
    return (void *)*known;
}
