// A process keeps its status and gets a scan however little stack it has left, and whatever state that is in.
//
// expect: leak_before_ending definite 9 7299
// expect: keep_across_ending reachable 9 7317
// flags: -w -fstack-protector-all
// flags: -w -fstack-protector-all -O0
#include <signal.h>
#include <stdbool.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "known.h"

enum { EXITS = -1 };
static int *volatile nowhere;

SITE void leak_before_ending(void)
{
    LOSE(811);
}
SITE void *keep_across_ending(void)
{
    void *p = malloc(813);
    USE(p);
    return p;
}

/* Room for one signal and a short handler, above a guard page. */
static void use_small_stack(void)
{
    enum { LEAST_SIGNAL_STACK = 51 };
    size_t size = (getauxval(LEAST_SIGNAL_STACK) ?: 8192) + 1536, page = getpagesize();
    char *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(!mprotect(memory, page, PROT_NONE) && !sigaltstack(&(stack_t){.ss_sp = memory + page, .ss_size = size}, NULL));
}
static void crash_into(void (*handler)(int))
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    *nowhere = 1;
}

/* Through pointers, as binding a symbol lazily takes more stack than there is. */
static void (*volatile bound_abort)(void) = abort, (*volatile bound_exit)(int) = _exit;
static void aborting(int signal)
{
    USE(signal);
    bound_abort();
}
static void exiting(int signal)
{
    USE(signal);
    bound_exit(0);
}

static void fault_on_small_stack(void)
{
    use_small_stack();
    *nowhere = 1;
}
static void terminate_on_small_stack(void)
{
    use_small_stack();
    raise(SIGTERM);
}
static void abort_in_handler(void)
{
    use_small_stack();
    crash_into(aborting);
}
static void exit_in_handler(void)
{
    use_small_stack();
    crash_into(exiting);
}
static void abort_though_ignored(void)
{
    signal(SIGABRT, SIG_IGN);
    abort();
}
static void call_wild_pointer(void)
{
    void (*volatile wild)(void) = (void (*)(void))0x123450;
    wild();
    USE(0);
}
static SITE void overrun(volatile char *buffer)
{
    for (int i = 0; i < 64; i++)
        buffer[i] = 'A';
}
static SITE void smash(void)
{
    char buffer[8];
    overrun(buffer);
}
static void smash_stack(void)
{
    char spare[256];
    USE(spare);
    close(STDERR_FILENO);
    smash();
    USE(spare);
}
static void resize_in_damaged_heap(void)
{
    static char *volatile block;
    block = malloc(100000);
    memset(block, 0x7f, 100016);
    close(STDERR_FILENO);
    block = realloc(block, 120000);
}
static void exit_by_number(void)
{
    syscall(SYS_exit_group, 0);
}

static const struct ending {
    void (*cause)(void);
    int signal;
} endings[] = {
    {fault_on_small_stack, SIGSEGV},
    {terminate_on_small_stack, SIGTERM},
    {abort_in_handler, SIGABRT},
    {exit_in_handler, EXITS},
    {abort_though_ignored, SIGABRT},
    {call_wild_pointer, SIGSEGV},
    {smash_stack, SIGABRT},
    {exit_by_number, EXITS},
    {resize_in_damaged_heap, SIGABRT},
};

static SITE void end_by(void (*cause)(void))
{
    void *volatile held = keep_across_ending();
    leak_before_ending();
    scrub();
    cause();
    free(held);
}

static bool is_parent_after(int signal)
{
    pid_t child = fork();
    int status;
    MUST(!child || (waitpid(child, &status, 0) == child && (signal == EXITS ? !status : WTERMSIG(status) == signal)));
    return child;
}

int main(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        if (!is_parent_after(endings[i].signal))
            end_by(endings[i].cause);
    return 0;
}
