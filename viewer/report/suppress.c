/* Writes suppressions that hide a record here and, where it knows the kind, in Valgrind. */
#include <string.h>

#include "format/base/map.h"
#include "viewer/model/blame.h"
#include "viewer/model/names.h"
#include "viewer/model/text.h"
#include "viewer/report/records.h"
#include "viewer/report/report.h"

/* Valgrind keeps 12 frames by default, of which it may spend two on the allocator, and a longer entry never matches. */
enum { MOST_FRAMES = 11 };

struct entry {
    ARRAY(const char *) lines;
    name_list names;
    struct arena arena;
};

/* Escapes would not match the name, so whatever needs one becomes a wildcard. */
static void add_pattern(struct entry *entry, const char *kind, const char *glob)
{
    char *line = arena_format(&entry->arena, "%s:%s", kind, glob);
    bool harmless = text_safe(line, &entry->arena) == line;
    for (char *at = line; *at; at++)
        if ((!harmless && (*at < ' ' || *at > '~')) || (*at == ' ' && (!at[1] || at[-1] == ':')))
            *at = '?';
    array_push(&entry->lines, line);
}

/* Of the names at one address, Valgrind shows the shortest, and then the first in the alphabet. */
static const char *preferred_name(const name_list *names, struct arena *arena)
{
    const char *best = names->at[0];
    bool versioned = false;
    array_each(name, names) {
        size_t length = strcspn(*name, "@"), best_length = strcspn(best, "@");
        bool profiling = **name == 'P' && strncmp(*name + 1, "MPI_", 4) == 0, settled = strncmp(best, "PMPI_", 5) == 0;
        if (!settled && (profiling || length < best_length || (length == best_length && strcmp(*name, best) < 0)))
            best = *name;
        versioned |= (*name)[length] == '@';
    }
    return arena_format(arena, "%.*s%s", (int)strcspn(best, "@"), best, versioned ? "*" : "");
}

static void add_symbol(struct entry *entry, const struct trace *trace, const struct symbol *symbol, bool inlined)
{
    const char *function = trace->strings.at[symbol->function];
    entry->names.count = 0;
    names_of_symbol(trace, symbol, &entry->names, &entry->arena);
    if (!entry->names.count) {
        add_pattern(entry, "fun", "*");
    } else if (inlined && function && (strcmp(function, entry->names.at[0]) != 0 || strpbrk(function, ":(<"))) {
        /* Valgrind's versions differ in whether an inlined call's name is mangled. Both forms contain the identifier.
         */
        const char *bare = name_bare(function, &entry->arena);
        int length = strncmp(bare, "operator", 8) == 0 ? 0 : (int)strcspn(bare, "<[");
        add_pattern(entry, "fun", arena_format(&entry->arena, "*%.*s%s", length, bare, length ? "*" : ""));
    } else {
        add_pattern(entry, "fun", preferred_name(&entry->names, &entry->arena));
    }
}

static void add_frame(struct entry *entry, const struct trace *trace, const struct trace_frame *frame)
{
    const char *function =
        frame->symbol_count ? trace->strings.at[frame->symbols[frame->symbol_count - 1].function] : NULL;
    const struct spelling *spelling = function && frame->frame.kind == FRAME_ENTRY ? spelling_of(function) : NULL;
    if (spelling) {
        add_pattern(entry, "fun", spelling->glob);
        array_push(&entry->lines, "...");
    } else if (!function && frame->symbol_count <= 1) {
        add_pattern(entry, "obj", trace->strings.at[trace->modules.at[frame->frame.module].path] ?: "*");
    } else {
        for (uint32_t i = 0; i < frame->symbol_count; i++)
            add_symbol(entry, trace, &frame->symbols[i], i + 1 < frame->symbol_count);
    }
}

static void add_stack(struct entry *entry, const struct trace *trace, stack_id stack)
{
    size_t before = entry->lines.count;
    for (unsigned count = 0; stack && count < MOST_FRAMES && !stack_is_startup(trace, stack); count++) {
        const struct trace_frame *frame = &trace->frames.at[trace_stack(trace, stack).frame];
        if (frame->frame.kind != FRAME_CUT)
            add_frame(entry, trace, frame);
        stack = trace_stack(trace, stack).caller;
    }
    if (entry->lines.count == before)
        add_pattern(entry, "fun", "*");
}

static void add_kind(struct entry *entry, const struct record *record)
{
    const struct group *group = record->group;
    if (!group)
        add_pattern(entry, "Leaktrail", check_name(record->finding->check.kind));
    else if (group->class != CLASS_HEAP)
        add_pattern(entry, "Leaktrail", class_name(group->class));
    else
        add_pattern(entry, "Memcheck", "Leak");
    if (!group || group->class != CLASS_HEAP || group->states & 1U << STATE_LIVE)
        return;
    const char *kinds[STATE_COUNT];
    size_t count = 0;
    for (enum object_state state = STATE_DEFINITE; state <= STATE_REACHABLE; state++)
        if (group->states >> state & 1)
            kinds[count++] = state_name(state);
    if (count)
        array_push(&entry->lines,
                   arena_format(&entry->arena, "match-leak-kinds: %s", text_join(kinds, count, ",", &entry->arena)));
}

static const char *entry_name(struct run *run, const struct record *record, struct arena *arena)
{
    const char *what = record->group ? category_name(record->category) : check_name(record->finding->check.kind);
    const struct call *call =
        run_call(run, run_blame(run, record_chain(record), record->group ? record->group->maker : 0));
    return arena_format(arena, "%s in %s", what,
                        call->function ? name_qualified(call->function, arena) : call_title(call, arena));
}

/* `written`, if not NULL, keeps an entry from being written twice. */
static void write_entry(FILE *out, struct run *run, const struct record *record, struct map *written)
{
    struct entry entry = {0};
    struct run_trace *source = &run->traces.at[run->processes.at[record_process(record)].trace_index];
    const struct trace *trace = source->trace;
    run_take_frames(run, source);
    add_kind(&entry, record);
    add_stack(&entry, trace,
              record->group ? trace_site(trace, record->group->site).stack : record->finding->check.stack);
    const char *body = text_join(entry.lines.at, entry.lines.count, "\n   ", &entry.arena);
    if (!written || !(*map_put(written, map_hash_text(body)))++) {
        if (written)
            fprintf(out, "# %s\n", text_safe(record_headline(run, record, &entry.arena), &entry.arena));
        fprintf(out, "{\n   %s\n   %s\n}\n", text_safe(entry_name(run, record, &entry.arena), &entry.arena), body);
    }
    array_free(&entry.lines);
    array_free(&entry.names);
    arena_free(&entry.arena);
}

void report_group_suppression(FILE *out, struct run *run, const struct group *group)
{
    struct record record = record_of_group(group);
    write_entry(out, run, &record, NULL);
}

void report_finding_suppression(FILE *out, struct run *run, const struct finding *finding)
{
    struct record record = record_of_finding(finding);
    write_entry(out, run, &record, NULL);
}

void report_suppressions(FILE *out, struct run *run, const struct result *result, const struct report_options *options)
{
    struct records records = records_of(result, options->top);
    struct map written = {0};
    array_each(record, &records.list)
        write_entry(out, run, record, &written);
    if (records.left_out)
        fprintf(out, "# %zu more hidden by --top\n", records.left_out);
    map_free(&written);
    array_free(&records.list);
}
