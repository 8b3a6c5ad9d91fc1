/* leaktrail view */
#include "viewer/cli/command.h"
#include "viewer/cli/steps.h"
#include "viewer/tui/tui.h"

static int view(struct options *options, struct error *error)
{
    struct tui_options viewing = {.follow = options->given[OPTION_FOLLOW],
                                  .suppressions_path = options->given[OPTION_SUPPRESSIONS]};
    struct run *run = steps_open_run(options, options->operands, options->operand_count, error);
    bool shown = run && tui_view(run, &viewing, error);
    run_close(run);
    return shown ? 0 : EXIT_TROUBLE;
}

const struct command command_view = {
    .name = "view",
    .operands = "TRACE...",
    .purpose = "Browse a run by type, stack and time",
    .examples = "  leaktrail view run.trail\n"
                "  leaktrail view --follow server.trail\n"
                "  leaktrail view job/\n",
    .least_operands = 1,
    .options = {OPTION_FOLLOW, OPTION_SUPPRESSIONS, OPTION_NO_DEFAULT_SUPPRESSIONS},
    .run = view,
};
