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
    struct source_line line = {.file = die_number(inlined, DW_AT_call_file),
                               .line = die_number(inlined, DW_AT_call_line),
                               .column = die_number(inlined, DW_AT_call_column)};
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

/* Each Fortran compiler has a spelling of its own, such as `solve_`, `MAIN__`, `grid_mp_solve_` or `_QMgridPsolve`. */
static bool is_fortran_spelling(struct binary *binary, Dwarf_Die *function, const char *name)
{
    Dwarf_Die declaration = die_declaration(*function);
    return (strncmp(name, "_Q", 2) == 0 || (*name && name[strlen(name) - 1] == '_')) &&
           source_names_language(binary->names, &declaration) == LANGUAGE_FORTRAN;
}

/* `function` is NULL without debug information. */
static void name_from_symtab(struct draft *call, struct binary *binary, Dwarf_Die *function, uint64_t address,
                             struct arena *arena)
{
    struct elf_symbol symbol;
    if (!symtab_find(binary_symtab(binary), SYMBOL_FUNCTION, address, &symbol))
        return;
    const char *name = demangle(symbol.name, arena);
    if (!function || !call->function || !is_fortran_spelling(binary, function, name))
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
            name_from_symtab(&call, binary, known ? &place->calls.at[i] : NULL, address, &arena);
        calls[i] = (struct source_call){.function = answers_intern(answers, call.function),
                                        .linkage = answers_intern(answers, call.linkage),
                                        .aliases = answers_intern(answers, call.aliases),
                                        .file = answers_intern(answers, call.file),
                                        .line = call.line,
                                        .column = call.column,
                                        .function_line = call.function_line};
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
