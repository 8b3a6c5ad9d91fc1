/* Makes names and paths fit a width by leaving out what says least. Results are raw text, in `arena` or the argument
 * itself, and can still be too wide. */
#pragma once

#include "viewer/model/query.h"
#include "viewer/tui/pen.h"

/* A function or type loses its parameters, then its template arguments from the deepest, then `struct` and its scopes.
 */
const char *fit_name(const char *name, int width, struct arena *arena);
/* The same, without parameters or template arguments even where they would fit. */
const char *fit_short_name(const char *name, int width, struct arena *arena);
/* "g_cache > .buckets[] > struct entry > .value" loses its middle. */
const char *fit_path(const struct retention *path, int width, struct arena *arena);
/* A list with semicolons loses its last phrases. */
const char *fit_phrases(const char *list, int width, struct arena *arena);

/* These draw in the room that the pen has. */
void fit_draw_name(struct pen *pen, enum style style, const char *name);
/* A call's short name, and its place if it has a name or a file. The place is whole or left out. */
void fit_draw_call(struct pen *pen, enum style style, const struct call *call);
