/* Cuts a result by stack down to some of its stacks, where a filter cannot name them. */
#pragma once

#include "viewer/model/calltree.h"

void narrow_to_path(struct run *run, struct result *result, const struct call_path *path);
void narrow_to_chains(struct result *result, const chain_id *chains, size_t count);
