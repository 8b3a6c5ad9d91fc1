/* Records the memory that each module maps, so that the scan can tell the program's from the allocator's. The names
 * are not exported: UCX would patch the probe's code instead of libc's, and miss unmaps. */
#pragma once

#include "recorder/probe/modules.h"

void mappings_hook(const struct loaded_module *module);
