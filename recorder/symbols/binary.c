#include "recorder/symbols/binary.h"

#include "format/base/memory.h"
#include "recorder/symbols/cache/inflated.h"
#include "recorder/symbols/dwarf/definitions.h"
#include "recorder/symbols/dwarf/lines.h"
#include "recorder/symbols/dwarf/source_names.h"
#include "recorder/symbols/dwarf/types.h"
#include "recorder/symbols/dwarf/variables.h"
#include "recorder/symbols/files/debug_file.h"
#include "recorder/symbols/inference/code.h"

/* Smaller modules are read sooner than a cache file is made. */
enum { LEAST_CACHED_BYTES = 128 << 10 };

struct binary *binary_create(struct cache *cache, struct elf_image *image, struct elf_image *debug,
                             struct elf_image *shared)
{
    struct binary *binary = memory_zeroed(1, sizeof *binary);
    *binary = (struct binary){.cache = cache, .image = image, .debug.image = debug, .shared.image = shared};
    return binary;
}

static void close_dwarf(struct dwarf_file *file)
{
    dwarf_end(file->dwarf);
    elf_image_close(file->inflated);
    elf_image_close(file->image);
}

void binary_free(struct binary *binary)
{
    if (binary->scopes) {
        types_close(binary->types);
        variables_close(binary->variables);
        definitions_close(binary->definitions);
        source_names_close(binary->names);
        lines_close(binary->lines);
        scopes_close(binary->scopes);
    }
    code_close(binary->code);
    symtab_close(binary->symtab);
    answers_close(binary->answers);
    close_dwarf(&binary->debug);
    close_dwarf(&binary->shared);
    elf_image_close(binary->image);
    free(binary);
}

bool binary_is_readable(struct binary *binary)
{
    elf_image_guard_thread();
    return !elf_image_is_lost(binary->image) && !elf_image_is_lost(binary->debug.image);
}

static struct elf_image *debug_file(struct binary *binary)
{
    if (!binary->debug_sought && !binary->debug.image && binary->image && binary_is_readable(binary) &&
        !elf_image_has_dwarf(binary->image))
        binary->debug.image = debug_file_find(binary->image);
    binary->debug_sought = true;
    return binary->debug.image;
}

static uint64_t identity_of(struct binary *binary)
{
    const struct elf_image *files[] = {binary->image, debug_file(binary)};
    uint64_t identity = 0, size = 0;
    for (int i = 0; i < 2; i++) {
        identity = map_hash_pair(identity, files[i] ? files[i]->identity : 0);
        size += files[i] ? files[i]->size : 0;
    }
    return size >= LEAST_CACHED_BYTES ? identity : 0;
}

static void open_answers(struct binary *binary)
{
    if (!binary->answers)
        binary->answers = answers_open(binary->cache, identity_of(binary));
}

const void *binary_recall(struct binary *binary, uint64_t key, size_t size)
{
    open_answers(binary);
    const void *answer = answers_find(binary->answers, key);
    if (answer || binary_is_readable(binary))
        return answer;
    void *zeros = memory_zeroed(1, size + 1);
    answer = binary_remember(binary, key, zeros, size);
    free(zeros);
    return answer;
}

const void *binary_remember(struct binary *binary, uint64_t key, const void *answer, size_t size)
{
    if (scopes_met_split_unit(binary->scopes) || !binary_is_readable(binary))
        answers_keep_private(binary->answers);
    return answers_add(binary->answers, key, answer, size);
}

struct symtab *binary_symtab(struct binary *binary)
{
    if (!binary->symtab)
        binary->symtab = symtab_open(binary->image, debug_file(binary));
    return binary->symtab;
}

struct code *binary_code(struct binary *binary)
{
    if (!binary->code)
        binary->code = code_open(binary->image);
    return binary->code;
}

static struct elf_image *dwarf_holder(struct binary *binary)
{
    return debug_file(binary) ? binary->debug.image : binary->image;
}

static bool has_dwarf(struct binary *binary)
{
    return elf_image_has_dwarf(dwarf_holder(binary));
}

static bool open_dwarf(struct binary *binary, struct dwarf_file *file, struct elf_image *holder)
{
    file->inflated = inflated_copy(binary->cache, holder);
    file->dwarf = dwarf_begin_elf((file->inflated ? file->inflated : holder)->elf, DWARF_C_READ, NULL);
    return file->dwarf;
}

static void open_shared_dwarf(struct binary *binary)
{
    struct dwarf_file *shared = &binary->shared;
    if (!shared->image)
        shared->image = debug_file_find_shared(dwarf_holder(binary));
    if (shared->image && open_dwarf(binary, shared, shared->image))
        dwarf_setalt(binary->debug.dwarf, shared->dwarf);
    else if (elf_image_section(dwarf_holder(binary), ".gnu_debugaltlink"))
        answers_keep_private(binary->answers);
}

struct scopes *binary_scopes(struct binary *binary)
{
    if (binary->dwarf_opened)
        return binary->scopes;
    binary->dwarf_opened = true;
    open_answers(binary);
    if (!has_dwarf(binary) || !open_dwarf(binary, &binary->debug, dwarf_holder(binary)))
        return NULL;
    open_shared_dwarf(binary);
    binary->scopes = scopes_open(binary->debug.dwarf);
    binary->lines = lines_open(binary->debug.dwarf);
    binary->names = source_names_open(binary->debug.dwarf);
    binary->definitions = definitions_open(binary->debug.dwarf, binary->scopes, binary->names);
    binary->variables = variables_open();
    binary->types = types_open();
    return binary->scopes;
}
