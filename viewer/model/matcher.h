/* Which suppression hides a stack. Stacks run through the entries' trie as through a lazily built automaton, so that
 * the cost follows the distinct frames and stacks, and not the entries or the objects. */
#pragma once

#include "viewer/model/run.h"

/* These return the number of the first entry that matches, counted from 1, or 0. */
uint32_t match_object(struct run *run, uint32_t process, site_id site, enum object_state state);
uint32_t match_check(struct run *run, uint32_t process, const struct check *check);
