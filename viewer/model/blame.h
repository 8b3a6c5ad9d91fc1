/* Which call of a stack a user wants to see first. */
#pragma once

#include "viewer/model/calls.h"

/* Whether it is the recorded call or in the C, C++ or Rust library, like strdup or std::vector::push_back. */
bool call_is_in_runtime(const struct call *call);
/* The first other call from `from` outwards, or else `from`. Without `from`, it looks at the whole stack. */
call_id run_blame(const struct run *run, chain_id chain, call_id from);
/* The same for the stack of a site, beginning above the allocator and its wrappers. */
call_id run_blame_site(struct run *run, uint32_t process, site_id site);
