// Threads that wipe nothing wait in libc just above the dead frames of their last allocation.
//
// expect: leak_before_waiting definite 3 2583
// flags: -Wl,-z,now
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>

#include "known.h"

static atomic_int leaks;

SITE void leak_before_waiting(void)
{
    char *volatile block = malloc(861);
    block[0] = 1;
    block = NULL;
}

static void *wait_in(void *call)
{
    leak_before_waiting();
    leaks++;
    if (call == (void *)0)
        pause();
    if (call == (void *)1)
        sleep(1000);
    poll(NULL, 0, -1);
    return NULL;
}

int main(void)
{
    pthread_t thread;
    for (intptr_t call = 0; call < 3; call++)
        MUST(!pthread_create(&thread, NULL, wait_in, (void *)call) && !pthread_detach(thread));
    while (leaks < 3)
        usleep(1000);
    usleep(300000);
    return 0;
}
