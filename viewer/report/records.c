#include "viewer/report/records.h"

#include <string.h>

#include "viewer/model/text.h"
#include "viewer/model/verdict.h"

struct record record_of_group(const struct group *group)
{
    return (struct record){.group = group, .category = category_of(group->class, group->state)};
}

struct record record_of_finding(const struct finding *finding)
{
    return (struct record){.finding = finding, .category = category_of_check(&finding->check)};
}

static int compare_records(const void *left, const void *right)
{
    const struct record *a = left, *b = right;
    if (a->category != b->category)
        return ORDER(category_rank(a->category), category_rank(b->category));
    if (a->finding)
        return ORDER(a->finding, b->finding);
    if (a->group->state == STATE_LEAKED && b->group->state == STATE_LEAKED)
        return ORDER(a->group->first.process, b->group->first.process) ?: ORDER(a->group->first.id, b->group->first.id);
    return ORDER(a->group, b->group);
}

struct records records_of(const struct result *result, size_t top)
{
    struct records records = {0};
    array_each(group, &result->groups)
        array_push(&records.list, record_of_group(group));
    array_each(finding, &result->findings)
        array_push(&records.list, record_of_finding(finding));
    array_sort(&records.list, compare_records);
    for (; top && records.list.count > top; records.list.count--, records.left_out++)
        records.left_out_bytes += array_last(&records.list)->group ? array_last(&records.list)->group->tally.bytes : 0;
    return records;
}

chain_id record_chain(const struct record *record)
{
    return record->group ? record->group->chain : record->finding->chain;
}

const rank_shares *record_ranks(const struct record *record)
{
    return record->group ? &record->group->ranks : &record->finding->ranks;
}

uint32_t record_process(const struct record *record)
{
    return record->group ? record->group->first.process : record->finding->process;
}

const char *severity_name(enum severity severity)
{
    return severity == SEVERITY_ERROR ? "error" : "warning";
}

const char *group_title(const struct run *run, const struct group *group, struct arena *arena)
{
    const struct type *type = run_type(run, group->type);
    if (type->guessed)
        return arena_format(arena, "%s (a guess)", type->name);
    return type->name || type->title != class_name(type->class) ? type->title : NULL;
}

static const char *finding_headline(const struct run *run, const struct finding *finding, struct arena *arena)
{
    const struct check *check = &finding->check;
    const char *call = run_string(run, finding->process, check->call);
    return arena_format(arena, "%s: %s%s%s%s", severity_name(check->severity), check_name(check->kind),
                        call ? " in " : "", call ?: "",
                        finding->count > 1 ? arena_format(arena, ", %s times", text_count(finding->count).text) : "");
}

const char *record_headline(const struct run *run, const struct record *record, struct arena *arena)
{
    if (record->finding)
        return finding_headline(run, record->finding, arena);
    const struct group *group = record->group;
    const char *phrase = verdict_phrase(record->category, group->tally, arena), *title = group_title(run, group, arena);
    if (record->category == CATEGORY_LIVE && group->class == CLASS_HEAP)
        phrase = arena_format(arena, "%s live", verdict_amount(group->tally, "block", arena));
    /* "1 descriptor left open: file descriptor" would say it twice. */
    if ((record->category == CATEGORY_FD || record->category == CATEGORY_MMAP) && title &&
        strstr(title, verdict_noun(record->category)))
        title = NULL;
    return title ? arena_format(arena, "%s: %s", phrase, title) : phrase;
}
