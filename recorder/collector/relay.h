/* Passes signals that were sent to `record` on to the command, except those that the command got as well: from the
 * terminal, or through their process group. A witness in the group, to whom nobody else sends signals, tells which. */
#pragma once

#include <signal.h>

struct relay {
    int signals; /* readable when one has come */
    int witness_socket;
    pid_t witness;
};

/* All signals that the relay passes on. They must be blocked before it starts. */
sigset_t relay_signals(void);
void relay_start(struct relay *relay);
void relay_pass_on(struct relay *relay, pid_t command);
void relay_stop(struct relay *relay);
