/* Learns what the registers hold as a call is made, by running the code that leads to it. Both ways leave the emulator
 * just before the callee runs. */
#pragma once

#include "recorder/symbols/inference/emulator.h"

/* Runs the few instructions that lie before the call. Returns the callee's address as far as it is known. */
struct value before_call_run_nearby(struct emulator *emulator, struct binary *binary, uint64_t return_address);
/* Runs some path from the start of the function, which costs far more. Returns whether there was one. */
bool before_call_run_from_entry(struct emulator *emulator, struct binary *binary, Dwarf_Die *function,
                                uint64_t return_address);
