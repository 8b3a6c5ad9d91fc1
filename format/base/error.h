/* Why a call failed, as one line for the user. The caller owns the struct, and only `main` prints it. */
#pragma once

#include <stdbool.h>

struct error {
    char text[1024];
};

/* Always returns false, so that a failing function can end with `return error_set(...)`. */
bool error_set(struct error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
