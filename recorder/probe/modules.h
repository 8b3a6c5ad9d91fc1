/* The table of loaded modules. It is changed under the loader's lock and read without any. */
#pragma once

#include "recorder/probe/dynamic.h"
#include "recorder/probe/messages.h"

#pragma GCC visibility push(hidden)

struct thread;

struct loaded_module {
    uintptr_t start;
    _Atomic uintptr_t end; /* 0 in a free slot */
    const char *path;      /* as the loader has it; empty for the program */
    const Elf64_Phdr *headers;
    uint32_t header_count;
    enum module_role role;
    uint64_t path_hash;
    uint64_t last_seen; /* the refresh that last found it loaded */
    int64_t tls_offset;
    bool hooked;
    uint8_t traits; /* the enum module_trait that families of wrappers have given it */
    struct dynamic dynamic;
};

/* Slot 0 stays free. */
extern struct loaded_module modules[];
extern _Atomic uint32_t modules_slot_limit;

/* NOLINTBEGIN(bugprone-macro-parentheses): `module` is a name being declared. */
#define modules_each(module)                                                                          \
    for (struct loaded_module *module = modules + 1; module < modules + modules_slot_limit; module++) \
        if (module->end)
/* NOLINTEND(bugprone-macro-parentheses) */

/* 0 for an address outside every module. */
uint32_t modules_slot_at(uintptr_t address);
/* The module's first program header of this type that covers `address`, or any of the type if `address` is 0. */
const Elf64_Phdr *module_header(const struct loaded_module *module, uint32_t type, uintptr_t address);

/* Tells a new channel about every module. */
void modules_announce(struct thread *thread);
/* Catches up with the loader, and waits until the collector has opened what is new. */
void modules_refresh(struct thread *thread);
/* Like modules_slot_at, but first catches up if the loader may know more. */
uint32_t modules_discover(struct thread *thread, uintptr_t address);

#pragma GCC visibility pop
