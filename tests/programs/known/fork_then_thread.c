// A forked child hands its first blocks to a new thread before the collector has heard from it.
//
// expect: make none
// expect: lose definite 200 4800
#include <pthread.h>
#include <sys/wait.h>

#include "known.h"

enum { CHILDREN = 200 };
void *made;

SITE void make(void)
{
    made = malloc(100);
}

SITE void lose(void)
{
    LOSE(24);
}

static void *release(void *unused)
{
    free(made);
    return unused;
}

int main(void)
{
    for (int i = 0; i < CHILDREN; i++) {
        if (!fork()) {
            pthread_t thread;
            make();
            MUST(!pthread_create(&thread, NULL, release, NULL) && !pthread_join(thread, NULL));
            lose();
            scrub();
            exit(0);
        }
        MUST(wait(NULL) > 0);
    }
    return 0;
}
