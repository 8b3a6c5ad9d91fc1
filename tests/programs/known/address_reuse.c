// Threads free each other's blocks and get the addresses back at once; more of them than cores get preempted anywhere.
//
// expect: pass_around none
// expect: leak_now_and_then definite 800 19200
// allocations: 800000
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>

#include "known.h"

enum { THREADS = 8, ROUNDS = 100000, SLOTS = 4 };
static void *_Atomic slots[SLOTS];

SITE void leak_now_and_then(void)
{
    LOSE(24);
}

SITE void pass_around(unsigned round)
{
    void *block = atomic_exchange(&slots[round % SLOTS], malloc(24));
    if (round % 8 == 0)
        block = realloc(block, round % 16 ? 24 : 2000);
    free(block);
}

static void *work(void *unused)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        pass_around(round);
        if (round % 1000 == 0)
            leak_now_and_then();
    }
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    mallopt(M_ARENA_MAX, 1);
    for (int i = 0; i < THREADS; i++)
        MUST(!pthread_create(&threads[i], NULL, work, NULL));
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < SLOTS; i++)
        free(atomic_exchange(&slots[i], NULL));
    return 0;
}
