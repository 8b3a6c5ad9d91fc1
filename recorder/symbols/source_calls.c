#include "recorder/symbols/source_calls.h"

#include <string.h>

#include "recorder/symbols/demangle.h"
#include "recorder/symbols/dwarf/lines.h"
#include "recorder/symbols/dwarf/source_names.h"

/* A call while it is worked out. Unknown texts are NULL. */
struct draft {
    const char *function, *linkage, *aliases, *file;
    uint32_t line, column, function_line;
};

/* Drops `.` and `name/..` without asking the file system, which may not have the file. */
static void tidy_path(char *path)
{
    char *root = path + (*path == '/'), *floor = root, *out = root;
    for (const char *part = root; *part;) {
        size_t length = strcspn(part, "/"), whole = length + (part[length] == '/');
        bool up = length == 2 && part[0] == '.' && part[1] == '.';
        if (up && out > floor) {
            for (out--; out > floor && out[-1] != '/';)
                out--;
        } else if (length > 1 || (length == 1 && *part != '.')) {
            out = (char *)memmove(out, part, whole) + whole;
            floor = up ? out : floor;
        }
        part += whole;
    }
    *out = '\0';
}

static const char *source_path(Dwarf_Die *unit, const char *file, struct arena *arena)
{
    if (!file)
        return NULL;
    const char *folder = *file == '/' ? NULL : die_text(unit, DW_AT_comp_dir);
    /* libdw has already put the folder in front of the files that lie directly in it. */
    bool joined = !folder || (strncmp(file, folder, strlen(folder)) == 0 && file[strlen(folder)] == '/');
    char *path = joined ? arena_text(arena, file) : arena_format(arena, "%s/%s", folder, file);
    tidy_path(path);
    return path;
}

static void locate(struct draft *call, Dwarf_Die *unit, const struct source_line *line, struct arena *arena)
{
    Dwarf_Files *files;
    if (!line || dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return;
    call->file = source_path(unit, dwarf_filesrc(files, line->file, NULL, NULL), arena);
    call->line = line->line;
    call->column = line->column;
}

static void locate_inlined_call(struct draft *call, Dwarf_Die *unit, Dwarf_Die *inlined, struct arena *arena)
{
    struct source_line line = {0, die_number(inlined, DW_AT_call_file), die_number(inlined, DW_AT_call_line),
                               die_number(inlined, DW_AT_call_column)};
    if (dwarf_hasattr(inlined, DW_AT_call_file))
        locate(call, unit, &line, arena);
}

/* Valgrind knows an inlined call by its bare name. */
static void name_from_dwarf(struct draft *call, struct binary *binary, Dwarf_Die *function, struct arena *arena)
{
    const char *name = die_text(function, DW_AT_name), *linkage = die_linkage_name(function);
    call->function_line = die_number(function, DW_AT_decl_line);
    call->linkage = name;
    if (linkage && (demangle_is_mangled(linkage) || !name))
        call->function = demangle(linkage, arena);
    else if (name)
        call->function = source_names_qualified(binary->names, function, arena);
    if (linkage)
        *(name ? &call->aliases : &call->linkage) = linkage;
}

/* Fortran's `solve_` and `MAIN__` are `solve` and the program's own name. */
static bool is_fortran_spelling(const char *linkage, const char *name)
{
    size_t length = name ? strlen(name) : 0;
    return length && (strcmp(linkage, "MAIN__") == 0 ||
                      (strncmp(linkage, name, length) == 0 && strcmp(linkage + length, "_") == 0));
}

static void name_from_symtab(struct draft *call, struct binary *binary, uint64_t address, struct arena *arena)
{
    struct elf_symbol symbol;
    if (!symtab_find(binary_symtab(binary), SYMBOL_FUNCTION, address, &symbol))
        return;
    const char *name = demangle(symbol.name, arena);
    if (!is_fortran_spelling(name, call->function))
        call->function = name;
    call->linkage = symbol.name;
    call->aliases = symtab_aliases(binary_symtab(binary), &symbol, arena);
}

static const struct source_call *work_out(struct binary *binary, uint64_t key, uint64_t address)
{
    struct arena arena = {0};
    struct answers *answers = binary->answers;
    struct code_place *place = scopes_at(binary_scopes(binary), address);
    size_t known = place ? place->calls.count : 0, count = known ? known : 1;
    struct source_call *calls = arena_alloc(&arena, count * sizeof *calls);
    for (size_t i = 0; i < count; i++) {
        struct draft call = {0};
        if (i > 0)
            locate_inlined_call(&call, &place->unit, &place->calls.at[i - 1], &arena);
        else if (place)
            locate(&call, &place->unit, lines_at(binary->lines, &place->unit, address), &arena);
        if (i < known)
            name_from_dwarf(&call, binary, &place->calls.at[i], &arena);
        if (i == count - 1)
            name_from_symtab(&call, binary, address, &arena);
        calls[i] = (struct source_call){answers_intern(answers, call.function),
                                        answers_intern(answers, call.linkage),
                                        answers_intern(answers, call.aliases),
                                        answers_intern(answers, call.file),
                                        call.line,
                                        call.column,
                                        call.function_line};
    }
    bool named = known || calls->function || calls->file;
    const struct source_call *answer = binary_remember(binary, key, calls, named ? count * sizeof *calls : 0);
    arena_free(&arena);
    return answer;
}

const struct source_call *source_calls_at(struct binary *binary, uint64_t address, size_t *count)
{
    uint64_t key = answers_key(ASK_CALLS, address, 0);
    const struct source_call *calls = binary_recall(binary, key, 0);
    if (!calls)
        calls = work_out(binary, key, address);
    *count = answers_size(calls) / sizeof *calls;
    return calls;
}
