/* The loans that a program makes itself, through leaktrail.h. */
#pragma once

#include "recorder/handles/handles.h"

#pragma GCC visibility push(hidden)

/* Returns the number by which to take it back; 0 if nothing is followed. */
uint64_t lending_lend(struct handle_call *call, uintptr_t start, size_t size, bool no_access);
/* Any other number is passed over. */
void lending_take_back(struct handle_call *call, uint64_t number);

#pragma GCC visibility pop
