// A PTHREAD_STACK_MIN thread with 4 KiB already used leaves little room for the frames or static TLS of a recorder.
//
// expect: leak_on_tiny_stack definite 4 88004
// stack: leak_on_tiny_stack tiny_thread
// flags: -Wl,-z,now
#include <limits.h>
#include <pthread.h>

#include "known.h"

SITE void leak_on_tiny_stack(void)
{
    LOSE(22001);
}
SITE void small_scrub(void)
{
    volatile char pad[2048];
    for (int i = 0; i < 2048; i++)
        pad[i] = 0;
    USE(pad);
}
SITE void *tiny_thread(void *arg)
{
    char used[4096];
    memset(used, 0, sizeof used);
    USE(used);
    leak_on_tiny_stack();
    small_scrub();
    USE(used);
    return arg;
}
int main(void)
{
    pthread_attr_t attr;
    pthread_t t[4];
    MUST(!pthread_attr_init(&attr) && !pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN));
    for (int i = 0; i < 4; i++)
        MUST(!pthread_create(&t[i], &attr, tiny_thread, NULL));
    for (int i = 0; i < 4; i++)
        pthread_join(t[i], NULL);
    scrub();
    return 0;
}
