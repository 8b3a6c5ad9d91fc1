#include "recorder/probe/sandbox.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "recorder/probe/signals.h"
#include "recorder/probe/thread.h"

/* A refusal with an error number only loses the verdict, but these may not be fatal. */
static const struct seccomp_data own_calls[] = {
    {.nr = SYS_futex, .args = {0, FUTEX_WAIT}},
    {.nr = SYS_futex, .args = {0, FUTEX_WAKE}},
    {.nr = SYS_madvise, .args = {0, 0, MADV_DONTFORK}},
    {.nr = SYS_mmap, .args = {0, 0, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE}},
    {.nr = SYS_prctl, .args = {PR_GET_NAME}},
    {.nr = SYS_shmat},
    {.nr = SYS_shmdt},
    {.nr = SYS_getpid},
    {.nr = SYS_getppid},
    {.nr = SYS_gettid},
    {.nr = SYS_geteuid},
    {.nr = SYS_tgkill},
    {.nr = SYS_sigaltstack},
    {.nr = SYS_rt_sigprocmask},
    {.nr = SYS_rt_sigaction},
};

/* Without these, a fatal signal can still be given its effect in another way. */
static const struct seccomp_data resending_calls[] = {{.nr = SYS_rt_tgsigqueueinfo}, {.nr = SYS_rt_sigreturn}};

static bool jump_is_taken(uint16_t operation, uint32_t value, uint32_t operand)
{
    return operation == BPF_JEQ   ? value == operand
           : operation == BPF_JGT ? value > operand
           : operation == BPF_JGE ? value >= operand
                                  : value & operand;
}

/* Knows the instructions that filter compilers emit, and assumes the worst of any other. */
static uint32_t run_filter(const struct sock_fprog *program, const struct seccomp_data *call)
{
    uint32_t value = 0, scratch[BPF_MEMWORDS] = {0};
    for (size_t at = 0; at < program->len; at++) {
        struct sock_filter step = program->filter[at];
        if (step.code == (BPF_LD | BPF_W | BPF_ABS) && step.k <= sizeof *call - sizeof value)
            memcpy(&value, (const char *)call + step.k, sizeof value);
        else if (step.code == (BPF_LD | BPF_MEM))
            value = scratch[step.k % BPF_MEMWORDS];
        else if (step.code == BPF_ST)
            scratch[step.k % BPF_MEMWORDS] = value;
        else if (step.code == (BPF_ALU | BPF_AND))
            value &= step.k;
        else if (step.code == (BPF_JMP | BPF_JA))
            at += step.k;
        else if (BPF_CLASS(step.code) == BPF_JMP && BPF_SRC(step.code) == BPF_K)
            at += jump_is_taken(BPF_OP(step.code), value, step.k) ? step.jt : step.jf;
        else
            return step.code == BPF_RET ? step.k : SECCOMP_RET_KILL;
    }
    return SECCOMP_RET_KILL;
}

/* Libraries test for seccomp by passing no program. */
static bool kills_for(const struct sock_fprog *program, const struct seccomp_data *calls, size_t count)
{
    for (size_t i = 0; program && program->filter && i < count; i++) {
        struct seccomp_data call = calls[i];
        call.arch = ARCH_ELF_MACHINE | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE;
        if ((run_filter(program, &call) & SECCOMP_RET_ACTION) <= SECCOMP_RET_TRAP)
            return true;
    }
    return false;
}

void sandbox_entering(uintptr_t mode, uintptr_t program)
{
    const struct sock_fprog *filter = mode == SECCOMP_MODE_FILTER ? (const struct sock_fprog *)program : NULL;
    if (kills_for(filter, resending_calls, COUNT_OF(resending_calls)))
        probe.may_not_resend = true;
    if (mode != SECCOMP_MODE_STRICT && !kills_for(filter, own_calls, COUNT_OF(own_calls)))
        return;
    if (!probe_start() || probe_in_borrowed_memory())
        return;
    thread_tell(MESSAGE_SANDBOXED, NULL, 0);
    probe.sandboxed = true;
    probe_stop();
    signals_withdraw();
}
