/* leaktrail view */
#include "viewer/cli/command.h"
#include "viewer/tui/tui.h"

static int view(struct request *request, struct error *error)
{
    struct tui_options options = {request->given[OPTION_FOLLOW], request->given[OPTION_SUPPRESSIONS]};
    struct run *run = request_open(request, request->operands, request->operand_count, error);
    bool shown = run && tui_view(run, &options, error);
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
