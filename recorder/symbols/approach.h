/* Learns what the registers hold as a call is made, by running the code that leads to it. Both ways leave the machine
 * just before the callee runs. */
#pragma once

#include "recorder/symbols/machine.h"

/* Runs the few instructions that lie before the call. Returns the callee's address as far as it is known. */
struct value approach_nearby(struct machine *machine, struct binary *binary, uint64_t return_address);
/* Runs some path from the start of the function, which costs far more. Returns whether there was one. */
bool approach_from_entry(struct machine *machine, struct binary *binary, Dwarf_Die *function, uint64_t return_address);
