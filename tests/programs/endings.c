/* Loses 100 bytes, and then ends in the way that its argument names. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "known/known.h"

static int *volatile nowhere;

SITE void leak_first(void)
{
    LOSE(100);
}

static void become_daemon(void)
{
    struct stat output;
    char folder[2];
    MUST(!daemon(0, 0) && getsid(0) == getpid() && getcwd(folder, sizeof folder));
    MUST(!fstat(STDOUT_FILENO, &output) && S_ISCHR(output.st_mode));
    LOSE(200);
}

static void *exit_soon(void *unused)
{
    usleep(2000);
    exit(unused != NULL);
}

static void exit_twice(void)
{
    static void **volatile list;
    for (int i = 0; i < 500000; i++) {
        void **node = malloc(sizeof *node);
        *node = list;
        list = node;
    }
    pthread_t thread;
    pthread_create(&thread, NULL, exit_soon, NULL);
}

static void enter_sandbox(uint32_t verdict_on_futex)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_futex, 0, 1),
        BPF_STMT(BPF_RET, verdict_on_futex),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    MUST(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    MUST(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &(struct sock_fprog){sizeof steps / sizeof *steps, steps}));
    for (int i = 0; i < 500000; i++) {
        void *block = malloc(10);
        USE(block);
        free(block);
    }
    MUST(!system("exit 0"));
}

static void exit_in_vfork_child(void)
{
    if (!vfork()) /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        exit(0);  /* NOLINT(clang-analyzer-unix.Vfork) */
    wait(NULL);
}

int main(int count, char **arguments)
{
    const char *way = count > 1 ? arguments[1] : "";
    leak_first();
    if (count > 2)
        *nowhere = 1;
    if (!strcmp(way, "daemon"))
        become_daemon();
    if (!strcmp(way, "twice"))
        exit_twice();
    if (!strcmp(way, "vfork"))
        exit_in_vfork_child();
    if (strstr(way, "sandbox"))
        enter_sandbox(!strcmp(way, "harsh-sandbox") ? SECCOMP_RET_KILL : SECCOMP_RET_ALLOW);
    return 0;
}
