/* Leaks 100 bytes, then lives as its argument says, then leaks 200 bytes. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "known/known.h"

SITE void leak_first(void)
{
    LOSE(100);
}
SITE void leak_last(void)
{
    LOSE(200);
}

static void churn(int rounds)
{
    for (int i = 0; i < rounds; i++) {
        void *p = malloc(16 + random() % 1000);
        USE(p);
        free(p);
    }
}

static void announce(void)
{
    printf("%d %d\n", getpid(), getppid());
    fflush(stdout);
}

static void await_file(const char *name)
{
    for (int i = 0; i < 6000 && access(name, F_OK); i++)
        usleep(10000);
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static void refuse_ptrace(char **command)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    MUST(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    MUST(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof filter / sizeof *filter, filter}));
    execv(command[0], command);
}

static volatile sig_atomic_t signals;
static void count(int signal)
{
    signals += signal != 0;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    pthread_t thread;
    if (!strcmp(mode, "sandbox"))
        refuse_ptrace(argv + 2);
    leak_first();
    scrub();
    if (!strcmp(mode, "counts-signals")) {
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count, .sa_flags = SA_NODEFER}, NULL);
        announce();
        while (!signals)
            usleep(1000);
        usleep(300000);
        printf("%d\n", signals);
    } else if (!strcmp(mode, "waits") || (!strcmp(mode, "daemon") && !daemon(1, 0))) {
        announce();
        await_file("go");
        churn(300000);
    } else if (!strcmp(mode, "churns")) {
        churn(2000000);
    } else if (!strcmp(mode, "threaded")) {
        MUST(!pthread_create(&thread, NULL, idle, NULL) && !pthread_detach(thread));
    } else if (!strcmp(mode, "changes-user")) {
        MUST(!setgid(65534) && !setuid(65534));
        MUST(!pthread_create(&thread, NULL, idle, NULL) && !pthread_detach(thread));
        if (!fork())
            execl(argv[0], argv[0], NULL);
        int status;
        MUST(wait(&status) > 0 && !status);
    } else if (!strcmp(mode, "raw-fork")) {
        if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))
            wait(NULL);
    } else if (!strcmp(mode, "new-namespace")) {
        MUST(dlmopen(LM_ID_NEWLM, "libm.so.6", RTLD_NOW));
    } else if (!strcmp(mode, "crashes")) {
        abort();
    }
    leak_last();
    return 0;
}
