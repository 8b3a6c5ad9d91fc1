/* Puts wrappers in front of functions without exporting their names, so that a program which does not use a library
 * cannot tell that its wrappers exist. For use from a family's function in loading.c, which runs for each new module
 * after its relocation and before its constructors. */
#pragma once

#include "recorder/probe/modules.h"

#pragma GCC visibility push(hidden)

struct hook {
    const char *name;
    void *wrapper;
    void **real; /* receives the function; may be NULL */
};

/* Every use of the module's definitions of these names reaches the wrapper instead: calls bound already or later,
 * from any scope, and dlsym. Names that the module does not define are skipped. */
void hooks_replace(const struct loaded_module *module, const struct hook *hooks, size_t count);
/* The module's own uses of these names reach the wrapper, and nobody else notices. `real` is not used. */
void hooks_import(const struct loaded_module *module, const struct hook *hooks, size_t count);
/* Gives the probe's exported wrappers to modules that look past it, as RTLD_DEEPBIND makes them. */
void hooks_replace_exported(void);
/* Binds the probe's own calls to libc. A program's stand-in for getpid or clock_gettime must neither mislead the probe
 * nor be called by it, and the slot through which an executable lends a function its address may get a hook. */
void hooks_bind_probe_to_libc(void);

#pragma GCC visibility pop
