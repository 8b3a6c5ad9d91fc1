/* What is known about the function that a call goes to. */
#pragma once

#include "recorder/symbols/machine.h"

struct callee {
    const char *linkage; /* empty if unknown */
    uint64_t address;    /* 0 if unknown, or in another module */
    bool described;
    Dwarf_Die die;
};

/* Looks through the stubs of the procedure linkage table. */
struct callee callee_at(struct binary *binary, const struct value *destination);
bool callee_never_returns(struct callee *callee);
/* As memset and strcpy do, which compilers count on. */
bool callee_returns_first_argument(const struct callee *callee);
