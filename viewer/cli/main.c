/* Finds the command, reads its options, runs it, and prints why it failed. */
#include <string.h>

#include "viewer/cli/complete.h"
#include "viewer/cli/steps.h"

static const struct command *const commands[] = {&command_record, &command_view,     &command_report,
                                                 &command_diff,   &command_snapshot, &command_symbolize};
enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

static void print_help(void)
{
    puts("usage: leaktrail COMMAND [OPTION]... [ARGUMENT]...\n\n"
         "Finds leaked memory and handles in unmodified programs, and replays their runs.\n");
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        printf("  %-11s%s\n", commands[i]->name, commands[i]->purpose);
    puts("\nExamples:\n"
         "  leaktrail record -o run.trail ./app --its-option\n"
         "  leaktrail view run.trail\n\n"
         "More: leaktrail COMMAND --help, leaktrail --version, man leaktrail");
}

static const struct command *find_command(const char *name, struct error *error)
{
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(name, commands[i]->name) == 0)
            return commands[i];
    error_set(error, "unknown %s '%s'; see 'leaktrail --help'", *name == '-' ? "option" : "command", name);
    return NULL;
}

static int run_named_command(int count, char **arguments, struct error *error)
{
    const struct command *command = find_command(arguments[0], error);
    struct options options = {0};
    int status = EXIT_TROUBLE;
    if (command && options_parse(command, count, arguments, &options, error)) {
        if (options.given[OPTION_HELP])
            options_help(command, stdout);
        status = options.given[OPTION_HELP] ? 0 : command->run(&options, error);
    }
    options_free(&options);
    return status;
}

int main(int count, char **arguments)
{
    struct error error = {0};
    int status = 0;
    const char *word = count > 1 ? arguments[1] : NULL;
    if (!word) {
        error_set(&error, "no command given; see 'leaktrail --help'");
        status = EXIT_TROUBLE;
    } else if (strcmp(word, "--version") == 0) {
        puts("leaktrail " LEAKTRAIL_VERSION);
    } else if (strcmp(word, "--complete") == 0 && count > 2) {
        complete_words(commands, COMMAND_COUNT, arguments + 2, count - 2);
    } else if (strcmp(word, "help") == 0 && count > 2) {
        status = run_named_command(2, (char *[]){arguments[2], "--help", NULL}, &error);
    } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        print_help();
    } else {
        status = run_named_command(count - 1, arguments + 1, &error);
    }
    if (!status && !steps_close_output(stdout, &(struct options){0}, &error))
        status = EXIT_TROUBLE;
    if (*error.text)
        steps_say("%s", error.text);
    return status;
}
