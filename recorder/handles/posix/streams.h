/* Records each FILE and DIR as the handle of its descriptor, which libc opens and closes where no wrapper sees it. */
#pragma once

#include <stdio.h>

#include "recorder/handles/handles.h"

/* Returns the stream, which may be NULL. */
__attribute__((visibility("hidden"))) FILE *stream_opened(struct handle_call *call, FILE *stream, const char *label);
