/* Records the calls that jemalloc, tcmalloc and mimalloc offer beside the standard ones. */
#pragma once

#include "recorder/probe/modules.h"

void extensions_hook(const struct loaded_module *module);
