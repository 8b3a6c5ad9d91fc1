/* Runs the scenario that its argument names, all of them with leaktrail.h. */
#include <fcntl.h>
#include <leaktrail.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "../known/known.h"

static SITE void makes(const char *type, long handle)
{
    leaktrail_acquire(type, handle);
}

static SITE void frees(const char *type, long handle)
{
    leaktrail_release(type, handle);
}

static SITE void misuse(void)
{
    makes("a_t", 1), makes("b_t", 1), makes("a_t", 2), makes("a_t", 2);
    frees((char[]){"a_t"}, 1), frees("a_t", 2), frees("a_t", 99);
    for (int i = 0; i < 3; i++) {
        leaktrail_use("a_t", 1);
        leaktrail_use("a_t", 2);
        leaktrail_use("b_t", 1);
    }
    frees("a_t", 1);
}

static SITE void pools(void)
{
    char *outer = malloc(4096), *inner = outer;
    leaktrail_pool_allocate(&outer, "chunk", outer, 1024);
    for (int i = 0; i < 10; i++)
        leaktrail_pool_allocate(&inner, "struct node", inner + 24 * i, 24);
    leaktrail_pool_clear(&inner);
    for (int i = 0; i < 5; i++)
        leaktrail_pool_allocate(&inner, "struct leaf", inner + 40 * i, 40);
    leaktrail_pool_free(&inner, inner);
    leaktrail_pool_free(&inner, inner);
    leaktrail_pool_free(&inner, NULL);
    free(outer);
}

static SITE void types(void)
{
    static const char *const names[] = {"struct cat", "struct dog", "struct cat"};
    for (volatile int i = 0; i < 3; i++) {
        struct timespec *block = malloc(sizeof *block);
        leaktrail_type(block, names[i]);
    }
    leaktrail_type(names, "no block");
}

static SITE void reuses_address(void)
{
    LOSE(200);
}

static SITE void ignoring(void)
{
    void **head = malloc(64), *freed = malloc(200);
    *head = malloc(100);
    leaktrail_ignore(head);
    leaktrail_ignore(freed);
    free(freed);
    reuses_address();
    leaktrail_ignore(fopen("/dev/null", "r"));
    leaktrail_ignore(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    leaktrail_ignore_handle("file descriptor", open("/dev/null", O_RDONLY));
    makes("a_t", 1), makes("b_t", 1);
    leaktrail_ignore_handle("a_t", 1);
    if (!fork())
        exit(0);
    wait(NULL);
}

static SITE void *loses_early(void *unused)
{
    LOSE(11);
    scrub();
    return unused;
}

static SITE void *holds(void *unused)
{
    void *block = malloc(33);
    for (;;) {
        pause();
        USE(block);
    }
    return unused;
}

static SITE void phases(void)
{
    pthread_t thread;
    MUST(!pthread_create(&thread, NULL, loses_early, NULL) && !pthread_join(thread, NULL));
    leaktrail_mark("loaded");
    MUST(!pthread_create(&thread, NULL, holds, NULL) && !pthread_detach(thread));
    void *kept = malloc(22);
    USE(kept);
    MUST(leaktrail_scan() == 1);
    free(kept);
    LOSE(44);
}

enum { SLOTS = 8, HANDOVERS = 100000 };
static _Atomic long slots[SLOTS], last_handle;

/* Each handle is released by whichever thread finds it. */
static void *hands_over(void *unused)
{
    for (int i = 0; i < HANDOVERS; i++) {
        long handle = ++last_handle << 12;
        makes("job_t", handle);
        if ((handle = atomic_exchange(&slots[i % SLOTS], handle)))
            frees("job_t", handle);
    }
    return unused;
}

static SITE void churn(void)
{
    pthread_t threads[4];
    makes("old_t", 1);
    for (int i = 0; i < 4; i++)
        MUST(!pthread_create(&threads[i], NULL, hands_over, NULL));
    for (int i = 0; i < 4; i++)
        MUST(!pthread_join(threads[i], NULL));
    frees("old_t", 1);
    frees("old_t", 1);
}

int main(int argc, char **argv)
{
#define SCENARIO(name) (argc > 1 && !strcmp(argv[1], #name) ? name() : (void)0)
    SCENARIO(misuse), SCENARIO(pools), SCENARIO(types), SCENARIO(ignoring), SCENARIO(phases), SCENARIO(churn);
    scrub();
    return 0;
}
