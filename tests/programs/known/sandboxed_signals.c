// A fatal signal keeps its number in a sandbox that kills for a call which the program itself never makes.
//
// expect: leak_in_mild_sandbox definite 2 74
// expect: leak_in_harsh_sandbox live 1 39
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "known.h"

SITE void leak_in_mild_sandbox(void)
{
    LOSE(37);
}
SITE void leak_in_harsh_sandbox(void)
{
    LOSE(39);
}

static void forbid(unsigned call)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    MUST(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

static void terminate_without(unsigned call, void (*leak)(void))
{
    pid_t child = fork();
    if (!child) {
        leak();
        scrub();
        forbid(call);
        raise(SIGTERM);
    }
    int status;
    MUST(child && waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGTERM);
}

int main(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    terminate_without(SYS_rt_tgsigqueueinfo, leak_in_mild_sandbox);
    terminate_without(SYS_rt_sigreturn, leak_in_mild_sandbox);
    terminate_without(SYS_rt_sigaction, leak_in_harsh_sandbox);
    return 0;
}
