// A process that sends itself a fatal signal ends by it, whichever thread receives it and however soon the sender
// exits.
//
// expect: leak_before_kill definite 20 860
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "known.h"

SITE void leak_before_kill(void)
{
    LOSE(43);
}

static void *idle(void *unused)
{
    pause();
    return unused;
}
/* The signal is blocked in here, so the other thread gets it. */
static void die_by_default_action(int number)
{
    signal(number, SIG_DFL);
    kill(getpid(), number);
    _exit(1);
}
static void *kill_and_go_on(void *unused)
{
    kill(getpid(), SIGTERM);
    raise(SIGKILL);
    return unused;
}

static void die(int from_handler)
{
    pthread_t thread;
    leak_before_kill();
    scrub();
    MUST(!pthread_create(&thread, NULL, from_handler ? idle : kill_and_go_on, NULL) && !pthread_detach(thread));
    if (from_handler) {
        usleep(10000);
        signal(SIGTERM, die_by_default_action);
        raise(SIGTERM);
    }
    pause();
}

int main(void)
{
    for (int i = 0; i < 20; i++) {
        pid_t child = fork();
        if (!child)
            die(i % 2);
        int status;
        MUST(child && waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
    }
    return 0;
}
