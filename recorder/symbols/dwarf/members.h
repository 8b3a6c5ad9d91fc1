/* Finds what lies at an offset within a type. */
#pragma once

#include "recorder/symbols/dwarf/types.h"

/* Offsets from `start` up to `end` repeat every `stride` bytes, being within an array. */
struct member_fold {
    uint64_t start, end, stride;
};

struct member {
    text_key path;              /* such as `.buckets[].next`; empty if the type is itself a pointer */
    text_key hidden;            /* the last member of a library class, which the path leaves out */
    struct source_type pointee; /* if the member is a typed pointer */
    struct member_fold fold;    /* the outermost array in which this is not the first element, if any */
};

const struct member *members_at(struct binary *binary, const struct source_type *holder, uint64_t offset);

enum pointer_kind { NO_POINTER, VOID_POINTER, TYPED_POINTER };
/* What the pointer at an offset within `holder`, which may be a pointer itself, points at. */
enum pointer_kind members_pointee(struct binary *binary, Dwarf_Die *holder, uint64_t offset, Dwarf_Die *pointee);
