/* How run.c tells the model's other files to drop what they remember. Private to the model. */
#pragma once

#include "viewer/model/run.h"

/* A trace is shelved, or has grown so that its frames may have gained names and its sites types. */
void calls_forget(struct run_trace *trace);
void calls_free(struct run *run);
void matches_forget(struct run_trace *trace);
void matcher_free(struct run *run);
void populations_free(struct run *run);
