#include "viewer/report/json_parts.h"

#include <inttypes.h>

#include "viewer/model/text.h"
#include "viewer/model/verdict.h"

const char *json_text(struct json *json, const char *text)
{
    return text_json(text, &json->scratch);
}

void json_next(struct json *json, bool first)
{
    fputs(first ? "\n  " : ",\n  ", json->out);
    arena_free(&json->scratch);
}

void json_texts(struct json *json, const char *const *texts, size_t count)
{
    putc('[', json->out);
    for (size_t i = 0; i < count; i++)
        fprintf(json->out, "%s%s", i ? ", " : "", json_text(json, texts[i]));
    putc(']', json->out);
}

static const char *call_object(struct json *json, call_id id)
{
    if (id >= json->calls.count)
        array_resize(&json->calls, id + 1);
    if (json->calls.at[id])
        return json->calls.at[id];
    const struct call *call = run_call(json->run, id);
    const char *line = call->line ? arena_format(&json->scratch, "%u", call->line) : "null";
    const char *extra = call->kind == FRAME_CUT ? ", \"cut\": true"
                        : call->function        ? ""
                                                : arena_format(&json->scratch, ", \"offset\": %" PRIu64, call->offset);
    return json->calls.at[id] = arena_format(
               &json->kept, "{\"function\": %s, \"file\": %s, \"line\": %s, \"module\": %s, \"inlined\": %s%s}",
               json_text(json, call->function), json_text(json, call->file), line, json_text(json, call->module),
               json_bool(call->inlined), extra);
}

void json_stack(struct json *json, chain_id chain)
{
    putc('[', json->out);
    for (const char *comma = ""; chain; chain = run_chain(json->run, chain).caller, comma = ", ") {
        fputs(comma, json->out);
        fputs(call_object(json, run_chain(json->run, chain).call), json->out);
    }
    putc(']', json->out);
}

void json_ranks(struct json *json, const rank_shares *ranks)
{
    putc('[', json->out);
    array_each(share, ranks)
        fprintf(json->out, "%s%d", share == ranks->at ? "" : ", ", share->rank);
    putc(']', json->out);
}

void json_identity(struct json *json, const struct record *record)
{
    const struct group *group = record->group;
    if (!group) {
        fprintf(json->out, "\"class\": \"check\", \"type\": \"%s\", \"state\": \"%s\"",
                check_name(record->finding->check.kind), severity_name(record->finding->check.severity));
        return;
    }
    const struct type *type = run_type(json->run, group->type);
    fprintf(json->out, "\"class\": \"%s\", \"type\": %s, \"state\": \"%s\"", class_name(group->class),
            json_text(json, type->name), state_name(group->state));
    if (type->guessed)
        fputs(", \"type_guessed\": true", json->out);
    else if (!type->name && group_title(json->run, group, &json->scratch))
        fprintf(json->out, ", \"title\": %s", json_text(json, type->title));
}

void json_doubts(struct json *json, const struct query *query)
{
    sentences doubts = {0};
    verdict_doubts(json->run, query, &doubts, &json->scratch);
    json_texts(json, doubts.at, doubts.count);
    array_free(&doubts);
}

void json_free(struct json *json)
{
    array_free(&json->calls);
    arena_free(&json->kept);
    arena_free(&json->scratch);
}
