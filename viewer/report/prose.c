#include "viewer/report/prose.h"

#include <stdarg.h>
#include <string.h>

#include "viewer/model/blame.h"
#include "viewer/model/ranks.h"
#include "viewer/model/shorten.h"
#include "viewer/model/text.h"
#include "viewer/model/verdict.h"
#include "viewer/report/report.h"

enum { MOST_LINES = 48, MOST_COMMAND_BYTES = 200, LONG_NAME_BYTES = 72 };

void prose_line(struct prose *prose, enum tone tone, const char *format, ...)
{
    static const char *const codes[] = {
        [TONE_HEADING] = "1", [TONE_BAD] = "1;31", [TONE_DOUBTFUL] = "1;35", [TONE_GOOD] = "1;32"};
    va_list arguments;
    va_start(arguments, format);
    const char *text = text_safe(arena_vformat(&prose->scratch, format, arguments), &prose->scratch);
    va_end(arguments);
    if (prose->colour && codes[tone])
        fprintf(prose->out, "\033[%sm%s\033[0m\n", codes[tone], text);
    else
        fprintf(prose->out, "%s\n", text);
}

enum tone prose_tone(enum category category)
{
    return FAIL_ON_DEFAULT >> category & 1 ? TONE_BAD : SHOW_LOST >> category & 1 ? TONE_DOUBTFUL : TONE_HEADING;
}

/* The standard library's templates would bury the user's own frames, which are never shortened. */
static const char *readable_title(const struct call *call, struct arena *arena)
{
    const char *title = call_title(call, arena);
    for (int nesting = 1; nesting >= 0 && strlen(title) > LONG_NAME_BYTES && call_is_in_runtime(call); nesting--)
        title = name_shorten(title, nesting, "...", arena);
    return title;
}

static const char *call_line(struct prose *prose, call_id id)
{
    if (id >= prose->calls.count)
        array_resize(&prose->calls, id + 1);
    if (prose->calls.at[id])
        return prose->calls.at[id];
    const struct call *call = run_call(prose->run, id);
    struct arena *arena = &prose->kept;
    bool is_code = call->kind == FRAME_RETURN || call->kind == FRAME_INTERRUPTED;
    const char *line = readable_title(call, arena);
    if (call->file && call->line)
        line = arena_format(arena, "%s %s", line, call_place(call, arena));
    else if (is_code && call->function && call->module)
        line = arena_format(arena, "%s (%s)", line, call->module);
    if (is_code && !call->line && !prose->lacks_lines)
        prose->lacks_lines = call->module;
    line = arena_format(arena, "    %s%s", line, call->inlined ? " (inlined)" : "");
    return prose->calls.at[id] = text_safe(line, arena);
}

static void write_stack(struct prose *prose, chain_id chain)
{
    for (unsigned lines = 0; run_chain_shown(prose->run, chain) && lines < MOST_LINES; lines++) {
        call_id call = run_chain(prose->run, chain).call;
        unsigned times = 0;
        for (; chain && run_chain(prose->run, chain).call == call; chain = run_chain(prose->run, chain).caller)
            times++;
        fputs(call_line(prose, call), prose->out);
        if (times > 1)
            fprintf(prose->out, " (%u times)", times);
        putc('\n', prose->out);
    }
    if (run_chain_shown(prose->run, chain))
        prose_line(prose, TONE_PLAIN, "    ... and %s, which --format json has",
                   text_counted(run_chain_shown(prose->run, chain), "more frame", &prose->scratch));
}

static void write_whereabouts(struct prose *prose, const struct record *record)
{
    const struct run *run = prose->run;
    uint32_t index = record_process(record), others = record->group ? record->group->processes - 1 : 0;
    if (record_ranks(record)->count)
        prose_line(prose, TONE_PLAIN, "  %s", ranks_describe(record_ranks(record), &prose->scratch));
    else if (run->processes.count > 1)
        prose_line(prose, TONE_PLAIN, "  in %s%s%s", run_process_title(run, index, &prose->scratch),
                   others ? " and " : "", others ? text_counted(others, "other process", &prose->scratch) : "");
}

/* Keeps both ends of a long path. */
static const char *short_path(const struct retention *path, struct arena *arena)
{
    enum { FIRST_STEPS = 4, LAST_STEPS = 4 };
    if (path->count <= FIRST_STEPS + LAST_STEPS + 2)
        return text_join(path->steps, path->count, " > ", arena);
    uint32_t first = strcmp(path->steps[2], "...") == 0 ? 2 : FIRST_STEPS - path->count % 2;
    return arena_format(arena, "%s > ... > %s", text_join(path->steps, first, " > ", arena),
                        text_join(path->steps + path->count - LAST_STEPS, LAST_STEPS, " > ", arena));
}

static void write_group(struct prose *prose, const struct group *group)
{
    struct arena *arena = &prose->scratch;
    if (group->dragged.count)
        prose_line(prose, TONE_PLAIN, "  drags along %s in %s: %s in all",
                   text_counted(group->dragged.bytes, "byte", arena),
                   text_counted(group->dragged.count, "block", arena),
                   text_counted(group->dragged.bytes + group->tally.bytes, "byte", arena));
    for (uint32_t i = 0; i < group->label_count; i++)
        prose_line(prose, TONE_PLAIN, "  - %s%s", group->labels[i],
                   i + 1 == GROUP_LABELS && group->tally.count > GROUP_LABELS ? ", and others" : "");
    if (group->retained_by.count)
        prose_line(prose, TONE_PLAIN, "  %s %s", group->state == STATE_INDIRECT ? "under the lost" : "retained by",
                   short_path(&group->retained_by, arena));
    if (group->chains > 1)
        prose_line(prose, TONE_PLAIN, "  from %s, most of all:", text_counted(group->chains, "stack", arena));
    write_stack(prose, group->chain);
}

static void write_finding(struct prose *prose, const struct finding *finding)
{
    struct run *run = prose->run;
    const struct check *check = &finding->check;
    stack_id made_at = trace_site(run->processes.at[finding->process].trace, check->object_site).stack;
    if (check->message)
        prose_line(prose, TONE_PLAIN, "  %s", run_string(run, finding->process, check->message));
    if (check->object_site) {
        const struct type *type = run_type(run, run_named_type_of(run, finding->process, check->object_site));
        if (type->class == CLASS_HEAP)
            prose_line(prose, TONE_PLAIN, "  the block: %s%s%s",
                       text_counted(check->object_size, "byte", &prose->scratch), type->name ? " of " : "",
                       type->name ?: "");
        else
            prose_line(prose, TONE_PLAIN, "  the handle: %s", type->title);
    }
    write_stack(prose, finding->chain);
    for (uint32_t i = 0; i < check->related_count; i++) {
        if (!check->related[i].stack)
            continue;
        prose_line(prose, TONE_PLAIN, "  %s", run_string(run, finding->process, check->related[i].role) ?: "see also");
        write_stack(prose, run_chain_of(run, finding->process, check->related[i].stack));
        made_at = check->related[i].stack == made_at ? 0 : made_at;
    }
    if (made_at && made_at != check->stack) {
        prose_line(prose, TONE_PLAIN, "  made at");
        write_stack(prose, run_chain_of(run, finding->process, made_at));
    }
}

void prose_details(struct prose *prose, const struct record *record)
{
    write_whereabouts(prose, record);
    if (record->group)
        write_group(prose, record->group);
    else
        write_finding(prose, record->finding);
    putc('\n', prose->out);
    arena_free(&prose->scratch);
}

uint32_t report_leading_process(const struct run *run, const struct scope *scope, uint32_t *count)
{
    uint32_t first = NO_PROCESS;
    *count = 0;
    for (uint32_t index = 0; index < run->processes.count; index++) {
        if (!scope_has(run, scope, index))
            continue;
        const struct process *process = &run_process_data(run, index)->process;
        if (first == NO_PROCESS ||
            (process->origin == ORIGIN_EXEC && run_relative(run, index, process->parent) == first))
            first = index;
        *count += process->end != END_EXEC;
    }
    return first;
}

const char *prose_run_title(struct prose *prose, const struct query *query)
{
    const struct run *run = prose->run;
    struct arena *arena = &prose->scratch;
    uint32_t count, first = report_leading_process(run, &query->filter.scope, &count);
    rank_shares ranks = {0};
    for (uint32_t index = 0; index < run->processes.count; index++)
        if (scope_has(run, &query->filter.scope, index))
            ranks_add(&ranks, run->processes.at[index].rank, (struct tally){0});
    ranks_settle(&ranks);
    const char *title = run->traces.at[0].trace->path;
    if (first != NO_PROCESS) {
        const char *command = run_command(run, first, arena);
        title = arena_format(arena, "%.*s%s: %s after %s", MOST_COMMAND_BYTES, command,
                             strlen(command) > MOST_COMMAND_BYTES ? "..." : "", run_ending(run, first, arena),
                             text_duration(run->duration).text);
    }
    if (count > 1)
        title = arena_format(arena, "%s, %s", title, text_counted(count, "process", arena));
    if (ranks.count)
        title = arena_format(arena, "%s, %s", title, ranks_list(&ranks, arena));
    if (query->at.kind != MOMENT_END)
        title = arena_format(arena, "%s; at %s", title, moment_title(&query->at, arena));
    array_each(scan, &run->scans)
        if (query->at.scanned_only && scan->number == query->at.scan && run->traces.count == 1 && count > 1)
            title = arena_format(arena, "%s, of %s alone", title, run_process_title(run, scan->process, arena));
    if (query->filter.text)
        title = arena_format(arena, "%s; only records with %s", title, text_shell(query->filter.text, arena));
    array_free(&ranks);
    return title;
}

bool prose_doubts(struct prose *prose, const struct query *query, const char *prefix)
{
    sentences doubts = {0};
    verdict_doubts(prose->run, query, &doubts, &prose->scratch);
    array_each(doubt, &doubts)
        prose_line(prose, TONE_DOUBTFUL, "%s%s", prefix, *doubt);
    bool any = doubts.count;
    array_free(&doubts);
    return any;
}

void prose_no_full_verdict(struct prose *prose)
{
    prose_line(prose, TONE_DOUBTFUL, "This is no full verdict, for the reasons at the top.");
}

void prose_free(struct prose *prose)
{
    array_free(&prose->calls);
    arena_free(&prose->kept);
    arena_free(&prose->scratch);
}
