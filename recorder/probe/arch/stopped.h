/* The registers of a thread that ptrace has stopped, for the scan. */
#pragma once

#include <errno.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "recorder/probe/arch/arch.h"

/* The system call that the stop interrupted; `number` is -1 if there is none. */
struct stopped_call {
    long number, result;
    uint64_t arguments[6];
};

static inline bool arch_register_set(enum __ptrace_request request, pid_t tid, long set, void *data, size_t bytes)
{
    return !ptrace(request, tid, set, &(struct iovec){data, bytes});
}

#if defined(__x86_64__)

/* Whether the kernel can still start an interrupted call again after the stop. */
enum { ARCH_KERNEL_RESTARTS = true };

static inline bool arch_read_stopped(pid_t tid, struct thread_context *context, struct stopped_call *call)
{
    struct user_regs_struct general;
    uint64_t vectors[ARCH_VECTOR_STATE_BYTES / sizeof(uint64_t)] = {0};
    if (!arch_register_set(PTRACE_GETREGSET, tid, NT_PRSTATUS, &general, sizeof general))
        return false;
    *context = (struct thread_context){
        .stack_pointer = general.rsp - ARCH_RED_ZONE,
        .thread_pointer = general.fs_base,
        .pc = general.rip,
        .in_system_call = (long)general.orig_rax >= 0,
        .tid = tid,
    };
    arch_add_registers(context, &general, sizeof general);
    if (!context->in_system_call && arch_register_set(PTRACE_GETREGSET, tid, NT_X86_XSTATE, vectors, sizeof vectors))
        arch_add_registers(context, vectors, sizeof vectors);
    *call = (struct stopped_call){(long)general.orig_rax,
                                  (long)general.rax,
                                  {general.rdi, general.rsi, general.rdx, general.r10, general.r8, general.r9}};
    return true;
}

static inline void arch_set_call_result(pid_t tid, long result)
{
    ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, rax), result);
}

/* The kernel starts a call again when it finds this result and no handler has to run. */
static inline void arch_restart_call(pid_t tid, const struct stopped_call *call)
{
    enum { ERESTARTNOHAND = 514 };
    (void)call;
    arch_set_call_result(tid, -ERESTARTNOHAND);
}

/* Takes arch_restart_call back. Here the kernel does that if need be. */
static inline void arch_cancel_restart(pid_t tid)
{
    (void)tid;
}

static inline void arch_finish_transfer(pid_t tid, uint64_t finisher)
{
    struct user_regs_struct general;
    if (!arch_register_set(PTRACE_GETREGSET, tid, NT_PRSTATUS, &general, sizeof general))
        return;
    general.rcx = general.rip;
    general.r11 = general.orig_rax;
    general.orig_rax = -1;
    general.rip = finisher;
    arch_register_set(PTRACE_SETREGSET, tid, NT_PRSTATUS, &general, sizeof general);
}

#else

enum { ARCH_KERNEL_RESTARTS = false };

static inline bool arch_is_system_call(pid_t tid, uint64_t address)
{
    return (uint32_t)ptrace(PTRACE_PEEKTEXT, tid, address, NULL) == ARCH_CALL_INSTRUCTION;
}

/* By the time of the stop, the kernel has forgotten the call, and its result has replaced the first argument. */
static inline struct stopped_call arch_interrupted_call(pid_t tid, const struct user_regs_struct *general)
{
    struct stopped_call call = {(long)general->regs[8], (long)general->regs[0], {0}};
    memcpy(call.arguments, general->regs, sizeof call.arguments);
    if (call.result != -EINTR || !arch_is_system_call(tid, general->pc - ARCH_CALL_BYTES))
        call.number = -1;
    return call;
}

static inline bool arch_read_stopped(pid_t tid, struct thread_context *context, struct stopped_call *call)
{
    struct user_regs_struct general;
    struct user_fpsimd_struct vectors;
    *context = (struct thread_context){.tid = tid};
    if (!arch_register_set(PTRACE_GETREGSET, tid, NT_PRSTATUS, &general, sizeof general) ||
        !arch_register_set(PTRACE_GETREGSET, tid, NT_ARM_TLS, &context->thread_pointer, sizeof context->thread_pointer))
        return false;
    context->stack_pointer = general.sp;
    context->pc = general.pc;
    *call = arch_interrupted_call(tid, &general);
    /* The kernel has already stepped back to a call that it will start again. */
    context->in_system_call = call->number >= 0 || arch_is_system_call(tid, general.pc);
    arch_add_registers(context, general.regs, sizeof general.regs);
    if (arch_register_set(PTRACE_GETREGSET, tid, NT_PRFPREG, &vectors, sizeof vectors))
        arch_add_vectors(context, vectors.vregs);
    return true;
}

static inline void arch_resume_with(pid_t tid, uint64_t first_register, long distance)
{
    struct user_regs_struct general;
    if (!arch_register_set(PTRACE_GETREGSET, tid, NT_PRSTATUS, &general, sizeof general))
        return;
    general.regs[0] = first_register;
    general.pc += distance;
    arch_register_set(PTRACE_SETREGSET, tid, NT_PRSTATUS, &general, sizeof general);
}

static inline void arch_set_call_result(pid_t tid, long result)
{
    arch_resume_with(tid, result, 0);
}

static inline void arch_restart_call(pid_t tid, const struct stopped_call *call)
{
    arch_resume_with(tid, call->arguments[0], -ARCH_CALL_BYTES);
}

static inline void arch_cancel_restart(pid_t tid)
{
    arch_resume_with(tid, -EINTR, ARCH_CALL_BYTES);
}

static inline void arch_finish_transfer(pid_t tid, uint64_t finisher)
{
    (void)tid;
    (void)finisher;
}

#endif
