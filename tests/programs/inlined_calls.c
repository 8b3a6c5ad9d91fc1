/* Leaks a block through two inlined calls. Each call is marked with the name of the function that makes it. */
#include <stdlib.h>

struct record {
    long key, value;
};

struct record *volatile sink;

static inline __attribute__((always_inline)) void innermost(void)
{
    sink = malloc(sizeof *sink); /* in innermost */
}

static inline __attribute__((always_inline)) void middle(void)
{
    innermost(); /* in middle */
    sink = NULL;
}

static __attribute__((noinline)) void outer(void)
{
    middle(); /* in outer */
}

int main(void)
{
    outer(); /* in main */
    return 0;
}
