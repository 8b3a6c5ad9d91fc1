#include "viewer/model/suppressions.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "format/records.h"

enum { MOST_BYTES = 16 << 20 };

#define BIT(number) (1U << (number))
#define SCANNED_STATES (BIT(STATE_DEFINITE) | BIT(STATE_INDIRECT) | BIT(STATE_POSSIBLE) | BIT(STATE_REACHABLE))
#define EVERY_STATE (BIT(STATE_COUNT) - 1)
/* LeakSanitizer sees these handles as the memory behind them, so its users' entries are meant for them too. */
#define MEMORY_CLASSES (BIT(CLASS_HEAP) | BIT(CLASS_MPI) | BIT(CLASS_UCX) | BIT(CLASS_VERBS) | BIT(CLASS_USER))

/* Global, since link-time optimisation may part it from its user. */
__asm__(".pushsection .rodata\n"
        ".globl leaktrail_built_in_suppressions\n"
        "leaktrail_built_in_suppressions: .incbin \"viewer/model/built-in.supp\"\n"
        ".byte 0\n"
        ".popsection");
extern const char leaktrail_built_in_suppressions[] __attribute__((visibility("hidden")));

struct parser {
    struct suppressions *set;
    const char *file;
    char *rest;
    uint32_t line;
    ARRAY(struct pattern) patterns;
    struct error *error;
};

static bool refuse(const struct parser *parser, const char *what, const char *text)
{
    return error_set(parser->error, "%s:%u: %s '%.80s'", parser->file, parser->line, what, text);
}

static char *after(char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static char *trim(char *text)
{
    static const char spaces[] = " \t\f\v";
    text += strspn(text, spaces);
    for (char *end = text + strlen(text); end > text && strchr(spaces, end[-1]);)
        *--end = '\0';
    return text;
}

/* The next line that is neither empty nor a comment, or NULL. */
static char *next_line(struct parser *parser)
{
    while (*parser->rest) {
        char *line = parser->rest, *end = line + strcspn(line, "\r\n");
        parser->rest = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        parser->line++;
        *end = '\0';
        /* Files that were joined with cat have byte-order marks further down too. */
        line = trim(after(line, "\xef\xbb\xbf") ?: line);
        if (*line && *line != '#')
            return line;
    }
    return NULL;
}

/* Whether a list with commas between has `word` in it. */
static bool lists(const char *list, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = list; at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL)
        if (strncmp(at, word, length) == 0 && (at[length] == ',' || !at[length]))
            return true;
    return false;
}

static bool parse_own_kind(const struct parser *parser, const char *kind, struct suppression *entry)
{
    for (enum object_class class = 0; class < CLASS_LOAN; class ++)
        entry->classes |= strcmp(kind, class_name(class)) == 0 ? BIT(class) : 0;
    for (enum check_kind check = 0; check < CHECK_OTHER; check++)
        entry->checks |= strcmp(kind, check_name(check)) == 0 ? BIT(check) : 0;
    return entry->classes || entry->checks || refuse(parser, "no class of objects and no check is named", kind);
}

static bool parse_kind(const struct parser *parser, char *line, struct suppression *entry)
{
    char *colon = strchr(line, ':');
    if (!colon || after(line, "fun:") || after(line, "obj:") || after(line, "src:") || after(line, "match-leak-kinds:"))
        return refuse(parser, "expected a name and then a kind such as Memcheck:Leak, not", line);
    *colon = '\0';
    const char *kind = trim(colon + 1);
    bool memcheck = lists(line, "Memcheck"), own = lists(line, "Leaktrail");
    if ((memcheck || own) && strcmp(kind, "Leak") == 0)
        entry->classes = BIT(CLASS_HEAP);
    else if (memcheck && strcmp(kind, "Free") == 0)
        entry->checks = BIT(CHECK_DOUBLE_FREE) | BIT(CHECK_INVALID_FREE) | BIT(CHECK_MISMATCHED_FREE);
    else if (lists(line, "CoreError") && strcmp(kind, "FdNotClosed") == 0)
        entry->classes = BIT(CLASS_FD);
    else if (own && !parse_own_kind(parser, kind, entry))
        return false;
    entry->states = entry->classes ? EVERY_STATE : 0;
    return true;
}

static bool parse_leak_kinds(const struct parser *parser, char *list, struct suppression *entry)
{
    entry->states = 0;
    for (char *word; (word = strsep(&list, ","));) {
        unsigned states = strcmp(word = trim(word), "all") == 0 ? SCANNED_STATES : 0;
        for (enum object_state state = STATE_DEFINITE; state <= STATE_REACHABLE; state++)
            states |= strcmp(word, state_name(state)) == 0 ? BIT(state) : 0;
        if (!states && strcmp(word, "none") != 0)
            return refuse(parser, "match-leak-kinds takes definite, indirect, possible, reachable, all or none, not",
                          word);
        entry->states |= states;
    }
    if (entry->states == SCANNED_STATES)
        entry->states = EVERY_STATE;
    return true;
}

static bool parse_frame(struct parser *parser, char *line)
{
    struct pattern pattern = {PATTERN_ANY_FRAMES, "", 0};
    char *glob;
    if ((glob = after(line, "fun:"))) {
        /* Symbol versions differ between systems. After a wildcard, though, the version may be all that is asked for.
         */
        size_t name = strcspn(glob, "@*?");
        if (name && glob[name] == '@')
            glob[name] = '\0';
        pattern.kind = PATTERN_FUNCTION;
    } else if ((glob = after(line, "obj:"))) {
        pattern.kind = PATTERN_OBJECT;
    } else if ((glob = after(line, "src:"))) {
        char *colon = strrchr(glob, ':');
        if (colon && (!colon[1] || strlen(colon) > 10 || colon[1 + strspn(colon + 1, "0123456789")]))
            return refuse(parser, "expected src:FILE or src:FILE:LINE, not", line);
        if (colon) {
            *colon = '\0';
            pattern.line = strtoul(colon + 1, NULL, 10);
        }
        pattern.kind = PATTERN_SOURCE;
    } else if (strcmp(line, "...") != 0) {
        return refuse(parser, "expected fun:, obj:, src:, ... or }, not", line);
    }
    if (glob)
        pattern.glob = trim(glob);
    array_push(&parser->patterns, pattern);
    return true;
}

static void add_entry(struct parser *parser, struct suppression *entry)
{
    size_t size = parser->patterns.count * sizeof *parser->patterns.at;
    if (size)
        entry->patterns = memcpy(arena_alloc(&parser->set->arena, size), parser->patterns.at, size);
    entry->pattern_count = parser->patterns.count;
    entry->file = parser->file;
    array_push(&parser->set->entries, *entry);
    parser->patterns.count = 0;
}

static bool parse_entry_line(struct parser *parser, char *line, uint32_t index, struct suppression *entry)
{
    if (index == 0)
        entry->name = line;
    else if (index == 1)
        return parse_kind(parser, line, entry);
    else if (index == 2 && entry->classes == BIT(CLASS_HEAP) && after(line, "match-leak-kinds:"))
        return parse_leak_kinds(parser, after(line, "match-leak-kinds:"), entry);
    else if (entry->classes || entry->checks)
        return parse_frame(parser, line);
    return true;
}

static bool parse_valgrind_entry(struct parser *parser)
{
    struct suppression entry = {.line = parser->line};
    uint32_t lines = 0;
    for (char *line; !(line = next_line(parser)) || strcmp(line, "}") != 0; lines++) {
        if (!line || strcmp(line, "{") == 0)
            return error_set(parser->error, "%s:%u: this entry has no closing }", parser->file, entry.line);
        if (!parse_entry_line(parser, line, lines, &entry))
            return false;
    }
    bool has_frame = lines > 2 && !entry.classes && !entry.checks;
    array_each(pattern, &parser->patterns)
        has_frame |= pattern->kind != PATTERN_ANY_FRAMES;
    if (!has_frame)
        return error_set(parser->error, "%s:%u: an entry needs a name, a kind and a fun:, obj: or src: line",
                         parser->file, entry.line);
    add_entry(parser, &entry);
    return true;
}

static bool parse_sanitizer_entry(struct parser *parser, char *line)
{
    struct suppression entry = {.name = line, .line = parser->line};
    if (after(line, "leak:")) {
        const char *text = trim(after(line, "leak:"));
        bool at_start = *text == '^';
        int length = (int)strcspn(text += at_start, "$");
        if (!length)
            return refuse(parser, "no pattern in", line);
        char *glob =
            arena_format(&parser->set->arena, "%s%.*s%s", at_start ? "" : "*", length, text, text[length] ? "" : "*");
        array_push(&parser->patterns, (struct pattern){PATTERN_ANY_FRAMES, "", 0});
        array_push(&parser->patterns, (struct pattern){PATTERN_ANYWHERE, glob, 0});
        entry.classes = MEMORY_CLASSES;
        entry.states = EVERY_STATE;
    }
    add_entry(parser, &entry);
    return true;
}

static bool is_sanitizer_entry(char *line)
{
    static const char kinds[] = "leak,race,race_top,mutex,thread,signal,deadlock,called_from_lib,interceptor_name,"
                                "interceptor_via_fun,interceptor_via_lib,odr_violation,vptr_check";
    char *colon = strchr(line, ':');
    if (!colon)
        return false;
    *colon = '\0';
    bool known = !strchr(line, ',') && lists(kinds, line);
    *colon = ':';
    return known;
}

/* A misspelt entry or one that lost its brace must not pass for a title. */
static bool may_be_title(const char *line)
{
    size_t word = strspn(line, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_");
    return *line != '{' && *line != '}' && !(line[word] == ':' && line[word + 1] != ' ' && line[word + 1] != '/');
}

static bool parse_entries(struct parser *parser)
{
    static const char stray[] = "expected { or leak:PATTERN, not";
    size_t before = parser->set->entries.count;
    const char *title = NULL;
    uint32_t title_line = 0;
    for (char *line; (line = next_line(parser));) {
        bool parsed = true;
        if (strcmp(line, "{") == 0) {
            parsed = parse_valgrind_entry(parser);
        } else if (is_sanitizer_entry(line)) {
            parsed = parse_sanitizer_entry(parser, line);
        } else if (!title && parser->set->entries.count == before && may_be_title(line)) {
            title = line;
            title_line = parser->line;
        } else {
            parsed = refuse(parser, stray, line);
        }
        if (!parsed)
            return false;
    }
    parser->line = title_line;
    if (title && parser->set->entries.count == before)
        return refuse(parser, stray, title);
    if (title)
        array_push(&parser->set->warnings, arena_format(&parser->set->arena, "%s:%u: ignoring the title line '%.80s'",
                                                        parser->file, title_line, title));
    return true;
}

bool suppressions_parse(struct suppressions *set, const char *name, const char *text, size_t length,
                        struct error *error)
{
    if (length > MOST_BYTES)
        return error_set(error, "%s: a suppression file can have at most %d MiB", name, MOST_BYTES >> 20);
    if (memchr(text, '\0', length))
        return error_set(error, "%s: not a suppression file: it is binary or UTF-16, not UTF-8 text", name);
    struct parser parser = {set, arena_text(&set->arena, name), arena_copy(&set->arena, text, length), .error = error};
    size_t before = set->entries.count;
    bool parsed = parse_entries(&parser);
    if (!parsed)
        set->entries.count = before;
    array_free(&parser.patterns);
    return parsed;
}

bool suppressions_load(struct suppressions *set, const char *path, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set(error, "%s: %s", path, strerror(errno));
    ARRAY(char) text = {0};
    do {
        array_reserve(&text, text.count + BUFSIZ);
        text.count += fread(text.at + text.count, 1, text.capacity - text.count, file);
    } while (text.count == text.capacity && text.count <= MOST_BYTES);
    bool loaded = ferror(file) ? error_set(error, "%s: %s", path, strerror(errno))
                               : suppressions_parse(set, path, text.at, text.count, error);
    fclose(file);
    array_free(&text);
    return loaded;
}

void suppressions_add_built_in(struct suppressions *set)
{
    struct error error;
    size_t first = set->entries.count;
    const char *text = leaktrail_built_in_suppressions;
    suppressions_parse(set, "built-in", text, strlen(text), &error);
    for (size_t i = first; i < set->entries.count; i++)
        set->entries.at[i].built_in = true;
}

void suppressions_disregard_reachable(struct suppressions *set)
{
    array_each(entry, &set->entries)
        if (!entry->built_in)
            return;
    array_each(entry, &set->entries)
        entry->states &= ~BIT(STATE_REACHABLE);
}

void suppressions_free(struct suppressions *set)
{
    array_free(&set->entries);
    array_free(&set->warnings);
    arena_free(&set->arena);
}
