/* Records C++ new and delete under their own names. */
#pragma once

#include "recorder/probe/modules.h"

void operators_hook(const struct loaded_module *module);
