// The frames by which libc aborts lie over dead ones that are full of pointers. The caller's variables are still live.
//
// expect: leak_before_abort definite 3 2463
// expect: keep_across_abort reachable 3 2469
// flags: -Wl,-z,now
// flags: -Wl,-z,now -O0
#include <assert.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "known.h"

static volatile int zero;

SITE void leak_before_abort(void)
{
    enum { DEAD_WORDS = 512, WORDS_LEFT_CLEAN = 16 };
    char *volatile block = malloc(821);
    char *volatile dead[DEAD_WORDS];
    for (size_t i = 0; i < DEAD_WORDS; i++)
        dead[i] = i < DEAD_WORDS - WORDS_LEFT_CLEAN ? block : NULL;
    USE(dead);
    block = NULL;
}
SITE void *keep_across_abort(void)
{
    void *p = malloc(823);
    USE(p);
    return p;
}
static void returning_handler(int signal)
{
    USE(signal);
}

static void fail_assertion(void)
{
    assert(zero);
}
static void fail_past_handler(void)
{
    signal(SIGABRT, returning_handler);
    assert(zero);
}
static void overflow_checked_buffer(void)
{
    static char buffer[4];
    USE(__builtin___memset_chk(buffer, 0, zero + 8, sizeof buffer));
}

static SITE void end_by(void (*cause)(void))
{
    void *held = keep_across_abort();
    leak_before_abort();
    cause();
    free(held);
}

int main(void)
{
    void (*const causes[])(void) = {fail_assertion, fail_past_handler, overflow_checked_buffer};
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (size_t i = 0; i < sizeof causes / sizeof *causes; i++) {
        pid_t child = fork();
        if (!child) {
            close(STDERR_FILENO);
            end_by(causes[i]);
        }
        int status;
        MUST(child && waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGABRT);
    }
    return 0;
}
