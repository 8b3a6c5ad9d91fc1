/* Asks for a line of text in the footer. */
#pragma once

#include "viewer/tui/viewer.h"

struct prompt {
    const char *label;
    char text[MAX_TYPED];  /* what is offered, and then the answer */
    const char *advice;    /* shown above the line, or NULL */
    const char *complaint; /* shown instead of the advice until the next key, or NULL */
    /* Called, if set, as the text changes. Returning false marks the text as matching nothing. It may give up
     * when a key is waiting. */
    bool (*changed)(struct viewer *viewer, const char *text, void *context);
    void *context;
};

/* The current page must be loaded. Returns true at Enter, and false at Esc. */
bool prompt_ask(struct viewer *viewer, struct prompt *prompt);
