/* The generic code of C++ and Rust containers says what it allocates, even where no variable is left to say so. */
#pragma once

#include "recorder/symbols/inference/block_use.h"

/* Looks among the function and the inlined calls at an address that has debug information. The clue's type is of
 * kind TYPE_NONE if none of them is such code. */
struct clue containers_clue(struct binary *binary, uint64_t address);
