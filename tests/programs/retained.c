/* Keeps blocks alive through variables and members. `untyped` hides a block's type from the code that makes it. */
#include <stdlib.h>

#define SITE __attribute__((noinline))

struct payload {
    long words[5];
};
struct entry {
    struct entry *next;
    struct payload *value;
};
struct table {
    size_t count;
    struct entry *slots[];
};
struct cache {
    long hits;
    struct entry *buckets[100000];
    struct table *overflow;
    struct entry *sorted;
};

struct cache g_cache;
__thread struct {
    int depth;
    char *scratch;
} t_state;
void *volatile sink;
volatile size_t eight = 8;

SITE void untyped(void)
{
    sink = calloc(1, sizeof(struct payload));
}

SITE void in_bucket(void)
{
    g_cache.buckets[77777] = calloc(1, sizeof(struct entry));
}

SITE void in_flexible_member(void)
{
    g_cache.overflow->slots[6] = calloc(1, sizeof(struct entry));
}

SITE void in_array(void)
{
    g_cache.sorted[5].next = calloc(1, sizeof(struct entry));
}

SITE void in_thread_local(void)
{
    t_state.scratch = malloc(100);
}

SITE void in_function_static(void)
{
    static struct entry *volatile last;
    if (!last)
        last = calloc(1, sizeof *last);
}

int main(void)
{
    g_cache.overflow = calloc(1, sizeof(struct table) + eight * sizeof(struct entry *));
    g_cache.sorted = calloc(eight, sizeof *g_cache.sorted);
    in_bucket();
    untyped();
    g_cache.buckets[77777]->value = sink;
    sink = NULL;
    in_flexible_member();
    in_array();
    in_thread_local();
    in_function_static();
    return 0;
}
