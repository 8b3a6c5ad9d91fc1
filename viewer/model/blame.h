/* Which call of a stack a user wants to see first. */
#pragma once

#include "viewer/model/calls.h"

/* The first call from `from` outwards that is not in the C, C++ or Rust library, such as strdup or
 * std::vector::push_back; `from` itself where all are. Without `from`, it begins above the recorded call. */
call_id run_blame(const struct run *run, chain_id chain, call_id from);
/* The same for the stack of a site, beginning above the allocator and its wrappers. */
call_id run_blame_site(struct run *run, uint32_t process, site_id site);
