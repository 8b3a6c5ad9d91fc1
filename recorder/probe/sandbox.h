/* A seccomp filter may punish the probe's own system calls by killing the program. Recording ends before such a one. */
#pragma once

#include <linux/seccomp.h>
#include <stdint.h>

/* Before a filter is installed. `mode` is SECCOMP_MODE_STRICT or SECCOMP_MODE_FILTER. */
__attribute__((visibility("hidden"))) void sandbox_entering(uintptr_t mode, uintptr_t program);
