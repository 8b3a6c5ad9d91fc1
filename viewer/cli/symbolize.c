/* leaktrail symbolize */
#include "recorder/symbols/symbolize.h"

#include "viewer/cli/command.h"
#include "viewer/cli/steps.h"
#include "viewer/model/text.h"

static void print_result(struct symbolized *result, struct arena *arena)
{
    array_each(shortfall, &result->shortfalls) {
        const char *path = text_safe(shortfall->path, arena), *build_id = text_safe(shortfall->build_id, arena);
        if (shortfall->lacks == LACKS_BUILD_ID)
            printf("%s: has no build-id to match a debug file by\n", path);
        else if (shortfall->lacks == LACKS_DEBUG_FILE)
            printf("%s: found no debug information for build-id %s\n", path, build_id);
        else
            printf("%s: types also need the module itself, with build-id %s\n", path, build_id);
    }
    printf("Named %s and typed %s.\n", text_counted(result->frames, "frame", arena),
           text_counted(result->sites, "allocation site", arena));
}

/* One rank's trace that cannot be added to must not keep the others as they are. */
static bool symbolize_run(struct run *run, struct debug_store *store, struct arena *arena)
{
    struct symbolized result = {0};
    size_t done = 0;
    array_each(reason, &run->unreadable)
        steps_say("%s", *reason);
    array_each(source, &run->traces) {
        struct error error;
        run_take_frames(run, source);
        if (symbolize_trace(source->trace, store, &result, &error))
            done++;
        else
            steps_say("%s", error.text);
    }
    if (done)
        print_result(&result, arena);
    symbolized_free(&result);
    if (debug_store_trouble(store))
        steps_say("%s", debug_store_trouble(store));
    return done == run->traces.count && !run->unreadable.count && !debug_store_trouble(store);
}

static int symbolize(struct options *options, struct error *error)
{
    struct run *run = run_open(options->operands, options->operand_count, error);
    struct debug_store *store = debug_store_create();
    bool done = run;
    array_each(path, &options->debug_dirs)
        done = done && debug_store_add(store, *path, error);
    done = done && symbolize_run(run, store, &options->arena);
    debug_store_free(store);
    run_close(run);
    return done ? 0 : EXIT_TROUBLE;
}

const struct command command_symbolize = {
    .name = "symbolize",
    .operands = "TRACE...",
    .purpose = "Add names, lines and types to the trace of a stripped program",
    .examples = "  leaktrail symbolize --debug-dir build/ run.trail\n"
                "  DEBUGINFOD_URLS=https://debuginfod.example.org leaktrail symbolize run.trail\n",
    .least_operands = 1,
    .options = {OPTION_DEBUG_DIR},
    .run = symbolize,
};
