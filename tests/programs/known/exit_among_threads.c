// The last thread exits after the first one has, while others are moving blocks with realloc.
//
// expect: held_by_moving_block reachable 300 570300
// expect: leak_in_last_thread definite 1 1903
#include <pthread.h>
#include <semaphore.h>

#include "known.h"

static sem_t ready;

SITE void held_by_moving_block(void **holder)
{
    for (int i = 0; i < 100; i++)
        holder[i] = malloc(1901);
}

SITE void leak_in_last_thread(void)
{
    LOSE(1903);
}

static void *move(void *unused)
{
    void **holder = malloc(800);
    held_by_moving_block(holder);
    scrub();
    sem_post(&ready);
    for (unsigned i = 0; holder; i++)
        USE(holder = realloc(holder, 800 + (i % 7) * 90000));
    return unused;
}

static void *finish(void *first)
{
    for (int i = 0; i < 3; i++)
        sem_wait(&ready);
    pthread_join((pthread_t)first, NULL);
    leak_in_last_thread();
    scrub();
    exit(0);
}

int main(void)
{
    pthread_t thread;
    for (int i = 0; i < 4; i++)
        MUST(!pthread_create(&thread, NULL, i < 3 ? move : finish, (void *)pthread_self()) && !pthread_detach(thread));
    pthread_exit(NULL);
}
