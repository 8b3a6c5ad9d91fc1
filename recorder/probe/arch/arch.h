/* What the probe needs to know about the CPU. Each CPU's header defines the same names. */
#pragma once

#include <elf.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

#include "recorder/probe/messages.h"

/* Where unwinding starts. ARCH_CALLER() makes one in a wrapper, and it lasts until the wrapper returns. */
struct caller {
    uintptr_t pc, sp, fp;
};

static inline void arch_add_registers(struct thread_context *context, const void *registers, size_t bytes)
{
    memcpy(context->registers + context->register_count, registers, bytes);
    context->register_count += bytes / sizeof(uint64_t);
}

#if defined(__x86_64__)
#include "recorder/probe/arch/x86_64.h"
#elif defined(__aarch64__)
#include "recorder/probe/arch/aarch64.h"
#else
#error "leaktrail runs on x86-64 and aarch64"
#endif
