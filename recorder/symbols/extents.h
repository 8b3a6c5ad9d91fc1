/* Where variables begin and end, so that a buffer can be held against the one that it lies in. */
#pragma once

#include "format/base/array.h"
#include "format/records.h"

struct binary;

enum extent_base { EXTENT_IN_MODULE, EXTENT_FROM_CFA, EXTENT_FROM_SP, EXTENT_FROM_FP };

struct extent {
    enum extent_base base;
    bool in_scope; /* otherwise it only shares the frame, and maybe its place */
    int64_t offset;
    uint64_t size;
    char name[64];
};

typedef ARRAY(struct extent) extent_list;

/* Both append: the global variable that covers an address, and the variables of the frame that returns to one. */
void extents_of_global(struct binary *binary, uint64_t address, extent_list *extents);
void extents_of_frame(struct binary *binary, uint64_t return_address, extent_list *extents);
