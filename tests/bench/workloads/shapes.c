/* shapes SHAPE COUNT [MORE]: one pattern of allocation each. Prints the peak resident KiB of itself and of its parent,
 * and the time at which main returns. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define USE(p) __asm__ volatile("" : : "r"(p) : "memory")

struct node {
    struct node *children[2];
    long value;
};

struct node *tree;
static long count;
static pthread_barrier_t together;

static struct node *grow(long nodes)
{
    if (!nodes)
        return NULL;
    struct node *node = malloc(sizeof *node);
    node->value = nodes;
    /* One call for both children, so that the blocks share a few stacks. */
    for (volatile int side = 0; side < 2; side++)
        node->children[side] = grow((nodes - side) / 2);
    return node;
}

static void churn(long allocations, size_t smallest, size_t spread)
{
    void *slots[64] = {0};
    uint64_t state = 1;
    for (long i = 0; i < allocations; i++) {
        state = state * 6364136223846793005U + 1;
        void **slot = &slots[state >> 58];
        free(*slot);
        USE(*slot = malloc(smallest + (state >> 20) % spread));
    }
    for (int i = 0; i < 64; i++)
        free(slots[i]);
}

static void *churn_together(void *unused)
{
    churn(count, 16, 200);
    pthread_barrier_wait(&together);
    return unused;
}

/* A server's pattern: one thread makes requests, and another frees them. */
static int requests[2];

static void *consume(void *unused)
{
    for (void *batch[256]; read(requests[0], batch, sizeof batch) > 0;)
        for (int i = 0; i < 256; i++)
            free(batch[i]);
    return unused;
}

static void hand_off(void)
{
    pthread_t consumer;
    if (pipe(requests) || pthread_create(&consumer, NULL, consume, NULL))
        abort();
    for (void *batch[256]; count > 0; count -= 256) {
        for (int i = 0; i < 256; i++)
            batch[i] = malloc(32 + i);
        if (write(requests[1], batch, sizeof batch) < 0)
            abort();
    }
    close(requests[1]);
    pthread_join(consumer, NULL);
}

static void run_threads(long threads)
{
    pthread_t *ids = calloc(threads, sizeof *ids);
    pthread_barrier_init(&together, NULL, threads);
    for (long i = 0; i < threads; i++)
        pthread_create(&ids[i], NULL, churn_together, NULL);
    for (long i = 0; i < threads; i++)
        pthread_join(ids[i], NULL);
    free(ids);
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Fills a gigabyte with a list, and prints the longest wait of the next four seconds. */
static void watch_clock(size_t size)
{
    for (size_t filled = 0; filled < 1000000000; filled += size) {
        struct node *node = memset(malloc(size), 1, size);
        node->children[0] = tree;
        tree = node;
    }
    double longest = 0;
    for (int i = 0; i < 4000; i++) {
        double before = seconds();
        usleep(1000);
        double waited = seconds() - before;
        longest = waited > longest ? waited : longest;
    }
    printf("%f ", longest);
}

static long peak_kib(pid_t pid)
{
    char text[4096] = {0};
    snprintf(text, sizeof text, "/proc/%d/status", pid);
    FILE *status = fopen(text, "r");
    const char *field = status && fread(text, 1, sizeof text - 1, status) ? strstr(text, "VmHWM:") : NULL;
    if (status)
        fclose(status);
    return field ? strtol(field + strlen("VmHWM:"), NULL, 10) : 0;
}

int main(int argc, char **argv)
{
    const char *shape = argc > 2 ? argv[1] : "";
    long extra = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
    count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (!strcmp(shape, "tree")) {
        tree = grow(count);
        churn(extra, 16, 200);
    } else if (!strcmp(shape, "large")) {
        churn(count, 4 << 10, 60 << 10);
    } else if (!strcmp(shape, "handoff")) {
        hand_off();
    } else if (!strcmp(shape, "threads")) {
        run_threads(extra);
    } else if (!strcmp(shape, "gigabyte")) {
        watch_clock(count);
    } else if (!strcmp(shape, "seconds")) {
        for (time_t end = time(NULL) + count; time(NULL) < end;)
            churn(100000, 16, 200);
    }
    printf("%ld %ld %f\n", peak_kib(getpid()), peak_kib(getppid()), seconds());
    return 0;
}
