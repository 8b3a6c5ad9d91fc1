/* The pieces that the JSON report, the JSON diff and SARIF share. They are streamed, since a report can be far larger
 * than a tree of json-c objects should be. */
#pragma once

#include <stdio.h>

#include "viewer/report/records.h"

/* Start from {out, run}, and release with json_free. */
struct json {
    FILE *out;
    struct run *run;
    ARRAY(const char *) calls; /* as written, by id */
    struct arena kept, scratch;
};

/* Quoted, or `null`. It lasts until the next json_next. */
const char *json_text(struct json *json, const char *text);
/* Begins a line for an array's item, after a comma unless it is the first. */
void json_next(struct json *json, bool first);
void json_texts(struct json *json, const char *const *texts, size_t count);
void json_stack(struct json *json, chain_id chain);
void json_ranks(struct json *json, const rank_shares *ranks);
/* The members "class", "type" and "state". */
void json_identity(struct json *json, const struct record *record);
void json_doubts(struct json *json, const struct query *query);
void json_free(struct json *json);

static inline const char *json_bool(bool value)
{
    return value ? "true" : "false";
}
