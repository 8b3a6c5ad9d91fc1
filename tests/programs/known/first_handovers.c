// Each block comes from memory that only its maker has used, and is freed at once by a thread whose ring is read first.
//
// expect: make none
// expect: fill reachable 2000
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include "known.h"

enum { ROUNDS = 2000, REGION_BYTES = 64 << 10 };
static void *_Atomic passed;
void *fillers[ROUNDS];

SITE void fill(int round)
{
    fillers[round] = calloc(1, REGION_BYTES);
}

/* Too large for a thread's cache, so that it goes back to the maker's arena. */
SITE void make(void)
{
    passed = malloc(2000);
}

static void *work(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        make();
        while (passed)
            sched_yield();
        fill(round);
    }
    return unused;
}

int main(void)
{
    pthread_t maker;
    MUST(!pthread_create(&maker, NULL, work, NULL));
    for (int round = 0; round < ROUNDS; round++) {
        while (!passed)
            sched_yield();
        free(passed);
        passed = NULL;
    }
    pthread_join(maker, NULL);
    return 0;
}
