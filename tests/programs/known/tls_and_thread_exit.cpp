// TLS of a live thread is a root, TLS left in the cached stack of a joined thread is not, and destructors run after the
// recorder tears down its own thread state.
//
// expect: kept_in_main_tls reachable 1 13001
// expect: kept_in_low_key reachable 1 13003
// expect: kept_in_high_key reachable 1 13005
// expect: leak_in_dead_thread_tls definite 1 13007
// expect: leak_in_last_key_dtor definite 1 13009
// expect: freed_by_key_dtor none
// expect: freed_by_thread_local_dtor none
#include <limits.h>
#include <pthread.h>

#include "known.h"

static __thread void *volatile slot;
static __thread int rounds;
static pthread_key_t plain[40], tidy, stubborn;
struct Owner {
    void *p = nullptr;
    ~Owner()
    {
        free(p);
    }
};
static thread_local Owner owner;

extern "C" {
SITE void kept_in_main_tls(void)
{
    slot = malloc(13001);
}
SITE void kept_in_low_key(void)
{
    MUST(!pthread_setspecific(plain[0], calloc(1, 13003)));
}
SITE void *kept_in_high_key(void)
{
    void *p = calloc(1, 13005);
    USE(p);
    return p;
}
SITE void store_in_high_key(void)
{
    MUST(!pthread_setspecific(plain[39], kept_in_high_key()));
}
SITE void leak_in_dead_thread_tls(void)
{
    slot = malloc(13007);
}
SITE void leak_in_last_key_dtor(void)
{
    LOSE(13009);
}
SITE void freed_by_key_dtor(void)
{
    MUST(!pthread_setspecific(tidy, calloc(1, 13011)));
}
SITE void freed_by_thread_local_dtor(void)
{
    owner.p = malloc(13013);
    USE(owner.p);
}
}
static void rearm(void *v)
{
    if (++rounds < PTHREAD_DESTRUCTOR_ITERATIONS)
        pthread_setspecific(stubborn, v);
    else {
        leak_in_last_key_dtor();
        scrub();
    }
}
static void *worker(void *)
{
    leak_in_dead_thread_tls();
    freed_by_key_dtor();
    freed_by_thread_local_dtor();
    pthread_setspecific(stubborn, &stubborn);
    scrub();
    return nullptr;
}
int main()
{
    pthread_t t;
    MUST(!pthread_key_create(&tidy, free) && !pthread_key_create(&stubborn, rearm));
    for (auto &k : plain)
        MUST(!pthread_key_create(&k, nullptr));
    kept_in_main_tls();
    kept_in_low_key();
    store_in_high_key();
    MUST(!pthread_create(&t, nullptr, worker, nullptr) && !pthread_join(t, nullptr));
    scrub();
    return 0;
}
