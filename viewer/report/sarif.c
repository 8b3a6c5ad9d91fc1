/* SARIF 2.1.0, for code-scanning services. Each record is a result, placed at its innermost call in the source tree. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "format/base/map.h"
#include "viewer/model/names.h"
#include "viewer/model/ranks.h"
#include "viewer/model/verdict.h"
#include "viewer/report/json_parts.h"
#include "viewer/report/report.h"

struct sarif {
    struct json json;
    const char *root; /* absolute, without a slash at its end */
    ARRAY(struct location {
        const char *text; /* as written */
        uint64_t name_hash;
    })
    locations; /* by call id */
};

/* What follows the folder in the path of a file below it, or NULL. */
static const char *below(const char *folder, const char *path)
{
    size_t length = strlen(folder);
    return path && strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

/* The top of the Git checkout that a folder is in, or else the folder. */
static const char *checkout_of(const char *folder, struct arena *arena)
{
    char *above = arena_text(arena, folder);
    for (char *slash; (slash = strrchr(above, '/')); *slash = '\0')
        if (access(arena_format(arena, "%s/.git", above), F_OK) == 0)
            return above;
    return folder;
}

static const char *resolved(const char *path, struct arena *arena)
{
    char *real = realpath(path, NULL), *copy = arena_text(arena, real ?: path);
    free(real);
    for (size_t length = strlen(copy); length && copy[length - 1] == '/';)
        copy[--length] = '\0';
    return copy;
}

/* The checkout that the user is in if any stack passes through it, and otherwise the one of the outermost source. */
static const char *find_root(struct run *run, const struct records *records, struct arena *arena)
{
    const char *here = checkout_of(resolved(".", arena), arena), *outermost = NULL;
    array_each(record, &records->list) {
        const char *last = NULL;
        for (chain_id chain = record_chain(record); run_chain_shown(run, chain); chain = run_chain(run, chain).caller) {
            const char *file = run_call(run, run_chain(run, chain).call)->file;
            if (*here && below(here, file))
                return here;
            last = file && *file == '/' ? file : last;
        }
        outermost = outermost ?: last;
    }
    return outermost ? checkout_of(arena_copy(arena, outermost, strrchr(outermost, '/') - outermost), arena) : here;
}

static const char *uri_path(const char *path, struct arena *arena)
{
    char *uri = arena_alloc(arena, 3 * strlen(path) + 1), *end = uri;
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        end += sprintf(end, (*at < 0x80 && isalnum(*at)) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
    return uri;
}

static const struct location *location_of(struct sarif *sarif, call_id id)
{
    if (id >= sarif->locations.count)
        array_resize(&sarif->locations, id + 1);
    struct location *location = &sarif->locations.at[id];
    if (location->text)
        return location;
    struct arena *arena = &sarif->json.scratch;
    const struct call *call = run_call(sarif->json.run, id);
    const char *relative = below(sarif->root, call->file), *physical = "";
    if (relative)
        physical = arena_format(
            arena, "\"physicalLocation\": {\"artifactLocation\": {\"uri\": \"%s\", \"uriBaseId\": \"SRCROOT\"}%s}, ",
            uri_path(relative, arena),
            call->line ? arena_format(arena, ", \"region\": {\"startLine\": %u}", call->line) : "");
    location->text =
        arena_format(&sarif->json.kept, "{%s\"logicalLocations\": [{\"name\": %s, \"kind\": \"function\"}]}", physical,
                     json_text(&sarif->json, call_title(call, arena)));
    location->name_hash = call->function ? map_hash_text(name_qualified(call->function, arena)) : 0;
    return location;
}

static const char *rule_of(const struct record *record)
{
    return record->finding ? check_name(record->finding->check.kind) : category_name(record->category);
}

static const char *message_of(struct sarif *sarif, const struct record *record)
{
    struct run *run = sarif->json.run;
    struct arena *arena = &sarif->json.scratch;
    const char *text = record_headline(run, record, arena);
    if (record->finding && record->finding->check.message)
        text = arena_format(arena, "%s. %s", text,
                            run_string(run, record->finding->process, record->finding->check.message));
    if (record_ranks(record)->count)
        text = arena_format(arena, "%s (%s)", text, ranks_describe(record_ranks(record), arena));
    return json_text(&sarif->json, text);
}

/* The innermost call in the source tree, passing over wrappers such as xmalloc. */
static call_id blamed_call(const struct sarif *sarif, const struct record *record)
{
    struct run *run = sarif->json.run;
    chain_id first = run_chain(run, record_chain(record)).caller;
    call_id maker = record->group ? record->group->maker : 0;
    for (chain_id chain = first; maker && chain; chain = run_chain(run, chain).caller)
        if (run_chain(run, chain).call == maker) {
            first = chain;
            break;
        }
    for (chain_id chain = first; chain; chain = run_chain(run, chain).caller)
        if (below(sarif->root, run_call(run, run_chain(run, chain).call)->file))
            return run_chain(run, chain).call;
    return run_chain(run, first).call;
}

static void write_result(struct sarif *sarif, const struct record *record)
{
    FILE *out = sarif->json.out;
    struct run *run = sarif->json.run;
    const char *level = FAIL_ON_DEFAULT >> record->category & 1 ? "error"
                        : SHOW_LOST >> record->category & 1     ? "warning"
                                                                : "note";
    struct tally tally = record->group ? record->group->tally : (struct tally){record->finding->count, 0};
    uint64_t fingerprint = map_hash_text(rule_of(record));
    fprintf(out, "{\"ruleId\": \"%s\", \"level\": \"%s\", \"message\": {\"text\": %s}, \"stacks\": [{\"frames\": [",
            rule_of(record), level, message_of(sarif, record));
    for (chain_id chain = record_chain(record); run_chain_shown(run, chain); chain = run_chain(run, chain).caller) {
        call_id call = run_chain(run, chain).call;
        fprintf(out, "%s{\"location\": %s}", chain == record_chain(record) ? "" : ", ", location_of(sarif, call)->text);
        fingerprint = map_hash_pair(fingerprint, location_of(sarif, call)->name_hash);
    }
    fprintf(out,
            "]}], \"locations\": [%s], \"partialFingerprints\": {\"leaktrailStack/v1\": \"%016" PRIx64
            "\"}, \"properties\": {",
            location_of(sarif, blamed_call(sarif, record))->text, fingerprint);
    json_identity(&sarif->json, record);
    fprintf(out, ", \"count\": %" PRIu64 ", \"bytes\": %" PRIu64 "}}", tally.count, tally.bytes);
}

static void write_rules(struct sarif *sarif, const struct records *records)
{
    struct map seen = {0};
    array_each(record, &records->list) {
        if ((*map_put(&seen, map_hash_text(rule_of(record))))++)
            continue;
        json_next(&sarif->json, seen.count == 1);
        fprintf(sarif->json.out, "{\"id\": \"%s\", \"shortDescription\": {\"text\": \"%s %s\"}}", rule_of(record),
                verdict_noun(record->category), verdict_state(record->category));
    }
    map_free(&seen);
}

static void write_invocation(struct sarif *sarif, const struct query *query)
{
    sentences doubts = {0};
    verdict_doubts(sarif->json.run, query, &doubts, &sarif->json.scratch);
    fprintf(sarif->json.out, "{\"executionSuccessful\": %s, \"toolExecutionNotifications\": [",
            json_bool(!doubts.count));
    array_each(doubt, &doubts)
        fprintf(sarif->json.out, "%s{\"level\": \"error\", \"message\": {\"text\": %s}}",
                doubt == doubts.at ? "" : ", ", json_text(&sarif->json, *doubt));
    fputs("]}", sarif->json.out);
    array_free(&doubts);
}

void report_sarif(FILE *out, struct run *run, const struct result *result, const struct report_options *options)
{
    struct sarif sarif = {.json = {.out = out, .run = run}};
    struct records records = records_of(result, options->top);
    struct arena *kept = &sarif.json.kept;
    sarif.root = options->source_root ? resolved(options->source_root, kept) : find_root(run, &records, kept);
    fputs("{\"version\": \"2.1.0\", \"$schema\": \"https://json.schemastore.org/sarif-2.1.0.json\", \"runs\": [{\n"
          " \"tool\": {\"driver\": {\"name\": \"leaktrail\", \"version\": \"" LEAKTRAIL_VERSION "\", \"rules\": [",
          out);
    write_rules(&sarif, &records);
    fprintf(out, "]}},\n \"originalUriBaseIds\": {\"SRCROOT\": {\"uri\": \"file://%s/\"}},\n \"invocations\": [",
            uri_path(sarif.root, kept));
    write_invocation(&sarif, &result->query);
    fputs("],\n \"results\": [", out);
    array_each(record, &records.list) {
        json_next(&sarif.json, record == records.list.at);
        write_result(&sarif, record);
    }
    fputs("]}]}\n", out);
    array_free(&records.list);
    array_free(&sarif.locations);
    json_free(&sarif.json);
}
