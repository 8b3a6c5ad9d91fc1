// A plugin's thread-local storage is a heap block: a root while its thread runs, and no root afterwards.
//
// expect: keep_in_main_thread reachable 1 301
// expect: keep_in_running_thread reachable 1 303
// expect: leak_in_finished_thread definite 1 305
// plugin: storage -DLIBRARY
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>

#include "known.h"

#ifdef LIBRARY
static __thread void *volatile slots[512];
void store(void *block)
{
    slots[300] = block;
}
#else
static void (*store)(void *block);
static sem_t stored;

SITE void keep_in_main_thread(void)
{
    store(malloc(301));
    USE(0);
}
SITE void keep_in_running_thread(void)
{
    store(malloc(303));
    USE(0);
}
SITE void leak_in_finished_thread(void)
{
    store(malloc(305));
    USE(0);
}

static void *run(void *keeps_running)
{
    store(NULL);
    (keeps_running ? keep_in_running_thread : leak_in_finished_thread)();
    scrub();
    sem_post(&stored);
    while (keeps_running)
        pause();
    return NULL;
}

int main(void)
{
    pthread_t thread;
    MUST((store = dlsym(dlopen("./plugin_tls.storage.so", RTLD_NOW), "store")));
    store(NULL);
    keep_in_main_thread();
    MUST(!pthread_create(&thread, NULL, run, &thread) && !pthread_detach(thread) && !sem_wait(&stored));
    MUST(!pthread_create(&thread, NULL, run, NULL) && !pthread_join(thread, NULL));
    return 0;
}
#endif
