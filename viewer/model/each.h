/* array_each for const arrays, until format/base/array.h allows them. */
#pragma once

#include "format/base/array.h"

#undef array_each
#define array_each(item, array) \
    for (__typeof__(*(array)->at) *item = (array)->at; item && item < (array)->at + (array)->count; item++)
