// Thousands of threads come and go, joined or detached, while a few stay. The argument of one that ended is lost.
//
// expect: leak_in_thread definite 3000 120000
// expect: leak_argument definite 1 44
#include <pthread.h>
#include <semaphore.h>

#include "known.h"

static sem_t done, never;

SITE void *leak_in_thread(void *unused)
{
    LOSE(40);
    scrub();
    sem_post(&done);
    return unused;
}
SITE void *leak_argument(void)
{
    void *p = malloc(44);
    USE(p);
    return p;
}
static void *ignore(void *argument)
{
    USE(argument);
    return NULL;
}
static void *stay(void *unused)
{
    free(strdup(""));
    sem_wait(&never);
    return unused;
}

int main(void)
{
    pthread_t thread;
    for (int i = 0; i < 3000; i++) {
        if (i % 100 == 0)
            MUST(!pthread_create(&thread, NULL, stay, NULL) && !pthread_detach(thread));
        MUST(!pthread_create(&thread, NULL, leak_in_thread, NULL));
        MUST(!(i % 2 ? pthread_join(thread, NULL) : pthread_detach(thread)));
        sem_wait(&done);
    }
    MUST(!pthread_create(&thread, NULL, ignore, leak_argument()) && !pthread_join(thread, NULL));
    return 0;
}
