/* Answers the shells' completion scripts. */
#pragma once

#include "viewer/cli/command.h"

/* Prints what the last of `words`, which follow the program's name, may become. */
void complete_words(const struct command *const *commands, size_t command_count, char **words, int count);
