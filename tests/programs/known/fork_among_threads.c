// Children are forked while other threads allocate and resize. Only their own leaks are theirs.
//
// expect: leak_in_child definite 40 64040
// expect: churn none
// expect: held_by_idle_thread none
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include "known.h"

static atomic_bool finished;

SITE void leak_in_child(void)
{
    LOSE(1601);
}

SITE void *churn(void *unused)
{
    while (!finished) {
        void **holder = malloc(64);
        *holder = malloc(32);
        holder = realloc(holder, 3000);
        USE(holder);
        free(*holder);
        free(holder);
    }
    return unused;
}

SITE void *held_by_idle_thread(void *unused)
{
    void *p = malloc(1603);
    USE(p);
    while (!finished)
        usleep(1000);
    free(p);
    return unused;
}

int main(void)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        MUST(!pthread_create(&threads[i], NULL, i ? churn : held_by_idle_thread, NULL));
    for (int i = 0; i < 40; i++) {
        int status;
        pid_t child = fork();
        if (!child) {
            leak_in_child();
            scrub();
            exit(0);
        }
        MUST(waitpid(child, &status, 0) == child && !status);
    }
    finished = 1;
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
