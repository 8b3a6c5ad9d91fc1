/* One finding: what happened, to which object, and every stack that has a part in it. */
#include "viewer/model/ranks.h"
#include "viewer/model/shorten.h"
#include "viewer/model/text.h"
#include "viewer/tui/views/items.h"
#include "viewer/tui/views/sheet.h"
#include "viewer/tui/words.h"

enum { LABEL_WIDTH = 16 };

struct check_page {
    struct sheet sheet;
    struct finding finding; /* without its ranks, which belong to a result */
    const char *ranks;
};

/* Two stacks often end in the same helper, so its caller is named too. */
static void add_stack(struct sheet *sheet, const char *role, chain_id chain)
{
    enum { CALLS_NAMED = 2 };
    const struct run *run = sheet->page.lens->run;
    struct arena *arena = &sheet->arena;
    call_id blamed = run_blame(run, chain, 0);
    const char *text = NULL;
    struct chain link = {.caller = chain};
    for (int named = 0; named < CALLS_NAMED && run_chain_shown(run, link.caller);) {
        link = run_chain(run, link.caller);
        if (!named && link.call != blamed)
            continue;
        const struct call *call = run_call(run, link.call);
        const char *name = name_shorten(call_title(call, arena), 0, glyphs()->ellipsis, arena);
        name = arena_format(arena, "%s %s", name, call_place(call, arena));
        text = named++ ? arena_format(arena, "%s %s %s", text, glyphs()->caller, name) : name;
    }
    if (text)
        sheet_add(sheet, (struct sheet_line){.label = role, .text = text, .stack_title = role, .chain = chain});
}

static void add_object(struct sheet *sheet, const struct finding *finding)
{
    struct run *run = sheet->page.lens->run;
    const struct check *check = &finding->check;
    const struct item item = {.key = {finding->process, finding->process, check->object}, .site = check->object_site};
    struct detail detail = {0};
    items_point_at(run, &item, &detail);
    const char *text = check->object ? items_title(run, &item, &sheet->arena)
                                     : run_type(run, run_named_type_of(run, finding->process, item.site))->title;
    if (check->object_size)
        text = arena_format(&sheet->arena, "%s, %s", text, text_counted(check->object_size, "byte", &sheet->arena));
    sheet_add(sheet, (struct sheet_line){.label = "object",
                                         .text = text,
                                         .stack_title = "made at",
                                         .chain = detail.chain,
                                         .focus = detail.focus,
                                         .link = check->object ? LINK_OBJECT : NO_LINK,
                                         .object = item.key});
}

static void arrange(struct page *page)
{
    struct check_page *self = (struct check_page *)page;
    struct sheet *sheet = &self->sheet;
    struct arena *arena = &sheet->arena;
    struct run *run = page->lens->run;
    const struct check *check = &self->finding.check;
    uint32_t process = self->finding.process;
    const char *message = run_string(run, process, check->message);
    bool error = check->severity == SEVERITY_ERROR;
    sheet_clear(sheet, LABEL_WIDTH);
    sheet_say(sheet, error ? "error" : "warning", error ? STYLE_BAD : STYLE_DOUBT, "%s",
              words_join(arena_format(arena, "%s, %s", check_name(check->kind),
                                      text_counted(self->finding.count, "time", arena)),
                         self->ranks, arena));
    if (message)
        sheet_say(sheet, NULL, STYLE_BOLD, "%s", message);
    sheet_add(sheet, (struct sheet_line){.label = "first",
                                         .link = LINK_MOMENT,
                                         .moment = moment_of_event(run, process, check->position),
                                         .text = arena_format(arena, "at %s in %s, thread %s",
                                                              text_duration(run_time(run, process, check->time)).text,
                                                              words_process(run, process, arena),
                                                              words_thread(run, process, check->thread, arena))});
    add_stack(sheet, "called at", self->finding.chain);
    for (uint32_t i = 0; i < check->related_count; i++)
        add_stack(sheet, run_string(run, process, check->related[i].role),
                  run_chain_of(run, process, check->related[i].stack));
    if (check->object_site)
        add_object(sheet, &self->finding);
}

static void describe(struct page *page, struct detail *detail)
{
    detail->finding = &((struct check_page *)page)->finding;
    detail->chain = detail->finding->chain;
    detail->title = "called at";
    sheet_describe(page, detail);
}

static const struct view check_view = {
    .size = sizeof(struct check_page),
    .hints = (const enum request[]){REQUEST_OPEN, REQUEST_PANE, REQUEST_EDIT, REQUEST_SUPPRESS, REQUEST_NONE},
    .arrange = arrange,
    .release = sheet_release,
    .selectable = sheet_selectable,
    .matches = sheet_matches,
    .request = sheet_request,
    .describe = describe,
    .draw_row = sheet_draw_row,
};

void check_open(struct viewer *viewer, struct lens *lens, const struct finding *finding)
{
    struct check_page *self =
        (struct check_page *)viewer_open(viewer, &check_view, lens, check_name(finding->check.kind), NULL);
    self->finding = *finding;
    self->finding.ranks = (rank_shares){0};
    self->ranks = ranks_describe(&finding->ranks, &self->sheet.page.arena);
}
