// Each way to crash keeps its signal and gets a scan, in which the crashing frames' variables are live.
//
// expect: leak_before_crash definite 5 4005
// expect: keep_across_crash reachable 5 4015
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "known.h"

static int *volatile nowhere;
static volatile int for_ever = 1;

SITE void leak_before_crash(void)
{
    LOSE(801);
}
SITE void *keep_across_crash(void)
{
    void *p = malloc(803);
    USE(p);
    return p;
}
static void returning_handler(int signal)
{
    USE(signal);
}

static void write_nowhere(void)
{
    *nowhere = 1;
}
static void abort_past_handler(void)
{
    signal(SIGABRT, returning_handler);
    abort();
}
static SITE void overflow(void)
{
    volatile char frame[256];
    frame[0] = 0;
    if (for_ever)
        overflow();
    USE(frame);
}
static void *overflow_thread(void *unused)
{
    /* Only a thread that has made a recorded call has a stack for the handler. */
    void *block = malloc(1);
    USE(block);
    free(block);
    overflow();
    return unused;
}

static void overflow_in_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, overflow_thread, NULL);
    pthread_join(thread, NULL);
}

static void expect_crash(void (*crash)(void), int signal)
{
    pid_t child = fork();
    if (!child) {
        void *held = keep_across_crash();
        leak_before_crash();
        scrub();
        crash();
        free(held);
        _exit(0);
    }
    int status;
    MUST(waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == signal);
}

int main(void)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_STACK, &(struct rlimit){8 << 20, 8 << 20});
    void (*volatile crashes[])(void) = {write_nowhere, abort, abort_past_handler, overflow, overflow_in_thread};
    const int signals[] = {SIGSEGV, SIGABRT, SIGABRT, SIGSEGV, SIGSEGV};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        expect_crash(crashes[i], signals[i]);
    return 0;
}
