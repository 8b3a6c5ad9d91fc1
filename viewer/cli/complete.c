/* Answers the shells' completion scripts from the tables that the parser uses. The first line says what to offer, with
 * a number:
 *
 *   words, items, files, traces, folders, pids   after that many bytes of the word being completed
 *   command                                      another program's command line, which begins after that many words
 *
 * Words and the items of a list follow, one a line, each with a tab and a description if it has one. The script picks
 * those that fit. */
#include "viewer/cli/complete.h"

#include <string.h>

static enum option_id option_named(const struct command *command, const char *word)
{
    size_t length = strcspn(word, "=");
    for (const enum option_id *id = command->options; *id; id++) {
        const char *name = option_rows[*id].name;
        if (word[1] == '-' ? length == strlen(name) + 2 && strncmp(word + 2, name, length - 2) == 0
                           : word[1] == option_letters[*id])
            return *id;
    }
    return OPTION_END;
}

static void offer_choices(const char *choices, size_t skip)
{
    printf("words %zu\n", skip);
    for (; *choices; choices++)
        putchar(*choices == '|' ? '\n' : *choices);
    putchar('\n');
}

static void offer_categories(unsigned allowed, const char *word, size_t skip)
{
    const char *comma = strrchr(word, ',');
    printf("items %zu\n%s", comma ? (size_t)(comma + 1 - word) : skip, comma ? "" : "all\n");
    for (enum category category = 0; category < CATEGORY_REPLACED; category++)
        if (allowed >> category & 1)
            puts(category_name(category));
}

static void offer_values(const struct command *command, enum option_id id, const char *word, size_t skip)
{
    const char *value = option_rows[id].value ?: "";
    if (option_categories(id))
        offer_categories(option_categories(id), word, skip);
    else if (strcmp(value, "FILE") == 0 || strcmp(value, "PATH") == 0)
        printf("files %zu\n", skip);
    else if (strcmp(value, "FOLDER") == 0)
        printf("folders %zu\n", skip);
    else if (strcmp(value, "MOMENT") == 0)
        offer_choices("peak|end|scan:1", skip);
    else
        offer_choices(id == OPTION_FORMAT ? command->formats : strchr(value, '|') ? value : "", skip);
}

static void offer_options(const struct command *command)
{
    printf("words 0\n--help\t%s\n", option_rows[OPTION_HELP].help);
    for (const enum option_id *id = command->options; *id; id++)
        printf("--%s\t%s\n", option_rows[*id].name, option_rows[*id].help);
}

static void offer_operands(const struct command *command, int words_before)
{
    if (command->runs_operands)
        printf("command %d\n", words_before);
    else
        puts(strcmp(command->operands, "PID") == 0 ? "pids 0" : "traces 0");
}

static void complete_command(const struct command *command, char **words, int last)
{
    for (int at = 1; at < last; at++) {
        const char *word = words[at];
        if (strcmp(word, "--") == 0)
            return offer_operands(command, at + 1);
        if (*word != '-' && command->runs_operands)
            return offer_operands(command, at);
        enum option_id id = *word == '-' && word[1] ? option_named(command, word) : OPTION_END;
        bool value_follows = option_rows[id].value && (word[1] == '-' ? !strchr(word, '=') : !word[2]);
        if (value_follows && ++at == last)
            return offer_values(command, id, words[last], 0);
    }
    const char *word = words[last], *equals = strchr(word, '=');
    if (*word != '-')
        offer_operands(command, last);
    else if (equals)
        offer_values(command, option_named(command, word), word, equals + 1 - word);
    else
        offer_options(command);
}

void complete_words(const struct command *const *commands, size_t command_count, char **words, int count)
{
    if (count == 1 && **words == '-')
        return offer_choices("--help|--version", 0);
    bool wants_command = count == 1 || (count == 2 && strcmp(*words, "help") == 0);
    if (wants_command)
        puts("words 0");
    for (size_t i = 0; i < command_count; i++)
        if (wants_command)
            printf("%s\t%s\n", commands[i]->name, commands[i]->purpose);
        else if (strcmp(*words, commands[i]->name) == 0)
            complete_command(commands[i], words, count - 1);
}
