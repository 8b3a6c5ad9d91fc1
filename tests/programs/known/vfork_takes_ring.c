// A thread's first recorded call is made by its vfork child. The child's end must not free the thread's ring.
//
// expect: churn none
// expect: lose definite 2 48
// allocations: 2000000
#include <pthread.h>
#include <sys/wait.h>

#include "known.h"

static pthread_barrier_t spawned, together;

SITE void churn(void)
{
    for (int i = 0; i < 1000000; i++) {
        void *block = malloc(24);
        USE(block);
        free(block);
        if (i % 100000 == 0)
            pthread_barrier_wait(&together);
    }
}

SITE void lose(void)
{
    LOSE(24);
}

static void *work(void *spawns)
{
    if (spawns) {
        if (!vfork()) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
            execl("/bin/true", "true", NULL);
            _exit(1);
        }
        MUST(wait(NULL) > 0);
        pthread_barrier_wait(&spawned);
    }
    churn();
    lose();
    return NULL;
}

int main(void)
{
    pthread_t first, second;
    pthread_barrier_init(&spawned, NULL, 2);
    pthread_barrier_init(&together, NULL, 2);
    MUST(!pthread_create(&first, NULL, work, &spawned));
    pthread_barrier_wait(&spawned);
    MUST(!pthread_create(&second, NULL, work, NULL));
    MUST(!pthread_join(first, NULL) && !pthread_join(second, NULL));
    return 0;
}
