/* The probe's side of leaktrail.h. */
#pragma once

#include "recorder/probe/modules.h"

void user_hook(const struct loaded_module *module);
