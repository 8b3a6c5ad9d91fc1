/* Starts the command with the probe preloaded, and otherwise just as `record` itself was started. */
#pragma once

#include <signal.h>

#include "format/base/error.h"
#include "recorder/probe/channel.h"

struct launch {
    char *const *command;
    char *program;
    char *probe;
    char *link_folder; /* holds another name for a probe whose own cannot be preloaded */
    sigset_t mask;
    bool ignores_children;
};

/* On failure `*status` is what `record` should exit with. */
bool launch_prepare(struct launch *launch, char *const *command, int *status, struct error *error);
/* Returns the command's pid, or -1 with errno set. */
pid_t launch_start(const struct launch *launch, int lobby_id, uint64_t token);
/* Once no process will start any more. */
void launch_remove_link(const struct launch *launch);
void launch_free(struct launch *launch);
