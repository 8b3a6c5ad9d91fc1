#include "viewer/tui/actions.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "viewer/model/suppressions.h"
#include "viewer/model/text.h"
#include "viewer/report/report.h"
#include "viewer/tui/panes.h"
#include "viewer/tui/prompt.h"
#include "viewer/tui/terminal.h"
#include "viewer/tui/views/views.h"
#include "viewer/tui/waiting.h"

enum { MAX_NUMBERED_NAMES = 1000, MAX_ENTRIES_AT_ONCE = 1000 };

/* The typed name with a leading ~/ expanded, as a shell would. */
static const char *typed_path(const struct prompt *prompt, struct arena *arena)
{
    const char *home = getenv("HOME");
    bool at_home = home && strncmp(prompt->text, "~/", 2) == 0;
    return arena_format(arena, "%s%s", at_home ? home : "", prompt->text + at_home);
}

static report_writer *writer_for(const char *path)
{
    static const struct {
        const char *extension;
        report_writer *writer;
    } formats[] = {
        {".json", report_json}, {".folded", report_folded}, {".massif", report_massif}, {".sarif", report_sarif}};
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < sizeof formats / sizeof *formats; i++)
        if (strcmp(extension, formats[i].extension) == 0)
            return formats[i].writer;
    return report_text;
}

/* Reports name a state for every record, so states are not merged as on the screen. */
static bool write_subject(struct page *page, FILE *out, report_writer *writer)
{
    bool by_type = page->view == &types_view && (writer == report_text || writer == report_json);
    struct query query = page_query(page->lens, &page->subject, by_type ? BY_TYPE : BY_STACK);
    if (!page->subject.classes)
        query.show = SHOW_CHECKS;
    else if (page->view == &time_view)
        query.show |= SHOW_CHECKS;
    query.paths = true;
    struct progress progress = waiting_begin(page->viewer);
    struct result result = {0};
    bool answered = page_ask(page->lens, &page->subject, &query, &result, &progress);
    if (answered)
        writer(out, page->lens->run, &result, &(struct report_options){0});
    result_free(&result);
    return answered;
}

static bool write_page(struct page *page, FILE *out, report_writer *writer, struct error *error)
{
    const struct report_options options = {0};
    if (page->view->diff && writer != report_text && writer != report_json)
        return error_set(error, "Changes can be written only as text or .json");
    if (page->lens->now.freed && writer != report_folded)
        return error_set(error, "Freed blocks can be written only as .folded stacks");
    if (page->view->diff)
        (writer == report_json ? report_diff_json : report_diff_text)(out, page->view->diff(page), &options);
    return page->view->diff || write_subject(page, out, writer) || error_set(error, "Cancelled");
}

static bool close_written(FILE *out)
{
    bool failed = ferror(out);
    return fclose(out) == 0 && !failed;
}

static bool write_report(struct page *page, const char *path, struct error *error)
{
    FILE *out = fopen(path, "wxe");
    if (!out)
        return error_set(error, "%s: %s", path,
                         errno == EEXIST ? "exists already; choose another name" : strerror(errno));
    bool written = write_page(page, out, writer_for(path), error);
    if (!close_written(out))
        written = error_set(error, "%s: %s", path, strerror(errno));
    if (!written)
        unlink(path);
    return written;
}

/* A page that is about no objects, such as the help, stands for the one that it was opened from. */
void actions_write_report(struct viewer *viewer)
{
    struct page *page = viewer->page;
    while (page->parent && !page->subject.classes && !page->view->diff)
        page = page->parent;
    struct prompt prompt = {.label = "Write this view to: ",
                            .advice = "Text, unless the name ends in .json, .folded, .massif or .sarif"};
    const char *extension = page->lens->now.freed ? "folded" : "txt";
    snprintf(prompt.text, sizeof prompt.text, "leaktrail-report.%s", extension);
    for (int number = 2; access(prompt.text, F_OK) == 0 && number < MAX_NUMBERED_NAMES; number++)
        snprintf(prompt.text, sizeof prompt.text, "leaktrail-report-%d.%s", number, extension);
    struct error error;
    while (prompt_ask(viewer, &prompt) && *prompt.text) {
        if (write_report(page, typed_path(&prompt, &viewer->scratch), &error)) {
            viewer_say(viewer, STYLE_GOOD, "Wrote %s", prompt.text);
            return;
        }
        prompt.complaint = error.text;
    }
}

/* Writes an entry for each stack of the selected row, and returns how many, or 0 after saying why. */
static size_t write_entries(struct viewer *viewer, const struct detail *detail, FILE *out)
{
    struct run *run = detail->lens->run;
    if (detail->finding) {
        report_finding_suppression(out, run, detail->finding);
        return 1;
    }
    struct result result = {0};
    struct query query = page_query(detail->lens, &detail->subject, BY_STACK);
    struct progress progress = waiting_begin(viewer);
    if (detail->subject.classes && !page_ask(detail->lens, &detail->subject, &query, &result, &progress))
        return 0;
    size_t count = result.groups.count <= MAX_ENTRIES_AT_ONCE ? result.groups.count : 0;
    for (size_t i = 0; i < count; i++)
        report_group_suppression(out, run, &result.groups.at[i]);
    if (!count)
        viewer_say(viewer, STYLE_DOUBT,
                   result.groups.count ? "This row has over 1,000 stacks; open it and choose among them"
                                       : "There is nothing to suppress on this row");
    result_free(&result);
    return count;
}

/* An existing file must read as suppressions, so that a slip of the finger cannot spoil some other file. */
static bool append_entries(const char *path, const char *entries, struct error *error)
{
    struct stat status = {0};
    if (stat(path, &status) == 0) {
        struct suppressions existing = {0};
        bool fit = S_ISREG(status.st_mode) ? suppressions_load(&existing, path, error)
                                           : error_set(error, "%s: not a regular file", path);
        suppressions_free(&existing);
        if (!fit)
            return false;
    }
    FILE *out = fopen(path, "ae");
    if (out)
        fprintf(out, "%s%s", status.st_size ? "\n" : "", entries);
    if (!out || !close_written(out))
        return error_set(error, "%s: %s", path, strerror(errno));
    return true;
}

static void apply_entries(struct viewer *viewer, const char *path, const char *entries)
{
    struct suppressions *applied = NULL;
    struct error error;
    for (int side = viewer->comparing ? OLD : NEW; side <= NEW; side++) {
        struct run *run = viewer->lenses[side].run;
        if (run->suppressions != applied &&
            !suppressions_parse(run->suppressions, path, entries, strlen(entries), &error))
            viewer_say(viewer, STYLE_BAD, "%s", error.text);
        applied = run->suppressions;
        run_suppress(run, applied);
        lens_changed(&viewer->lenses[side]);
    }
    for (struct page *page = viewer->page; page; page = page->parent)
        lens_changed(page->lens);
}

static void ask_where_to_suppress(struct viewer *viewer, const char *entries, size_t count)
{
    struct error label, error;
    snprintf(label.text, sizeof label.text, "Add %s to: ", text_counted(count, "suppression", &viewer->scratch));
    struct prompt prompt = {.label = label.text, .advice = "In Valgrind's syntax; use the file with --suppressions"};
    const char *offered = viewer->options.suppressions_path;
    snprintf(prompt.text, sizeof prompt.text, "%s", offered ? offered : "leaktrail.supp");
    while (prompt_ask(viewer, &prompt) && *prompt.text) {
        const char *path = typed_path(&prompt, &viewer->lenses[NEW].arena);
        if (append_entries(path, entries, &error)) {
            viewer_say(viewer, STYLE_GOOD, "Added %s to %s", text_counted(count, "suppression", &viewer->scratch),
                       prompt.text);
            viewer->options.suppressions_path = path;
            apply_entries(viewer, path, entries);
            return;
        }
        prompt.complaint = error.text;
    }
}

void actions_suppress(struct viewer *viewer)
{
    struct detail detail = viewer_detail(viewer);
    if (detail.lens->now.freed) {
        viewer_say(viewer, STYLE_DOUBT, "Suppressions hide what is live or lost; press v first");
        return;
    }
    char *entries = NULL;
    size_t length, count = 0;
    FILE *out = open_memstream(&entries, &length);
    if (out)
        count = write_entries(viewer, &detail, out);
    if (out && fclose(out) == 0 && count)
        ask_where_to_suppress(viewer, entries, count);
    free(entries);
}

/* The shell reads only the user's own setting. The path is an argument, and cannot pass for an option. */
static int run_editor(const char *editor, const char *path, long line, struct arena *arena)
{
    char *const arguments[] = {arena_text(arena, "/bin/sh"),
                               arena_text(arena, "-c"),
                               arena_format(arena, "%s \"$@\"", editor),
                               arena_text(arena, "sh"),
                               arena_format(arena, "+%ld", line),
                               arena_format(arena, "%s%s", *path == '/' ? "" : "./", path),
                               NULL};
    return terminal_run(arguments);
}

void actions_edit(struct viewer *viewer)
{
    struct detail detail = viewer_detail(viewer);
    const struct call *call = panes_call(viewer, &detail);
    const char *editor = getenv("VISUAL");
    editor = editor && *editor ? editor : getenv("EDITOR");
    editor = editor && *editor ? editor : "vi";
    if (!call || !call->file) {
        viewer_say(viewer, STYLE_DOUBT, "No source line is selected%s", call ? "; Tab moves to the stack" : "");
    } else if (!viewer->source.path) {
        viewer_say(viewer, STYLE_DOUBT, "%s %s", call->file, viewer->source.problem);
    } else {
        long line = MAX((long)call->line + viewer->position.line_offset, 1);
        int status = run_editor(editor, viewer->source.path, line, &viewer->scratch);
        if (status == -1 || (WIFEXITED(status) && WEXITSTATUS(status) >= 126))
            viewer_say(viewer, STYLE_BAD, "Cannot run the editor '%s'; set VISUAL or EDITOR", editor);
        source_free(&viewer->source);
    }
}
