/* A program with old leaks, of which EDITED fixes one and to which it adds another. Optimisers inline its small
 * functions, unroll its loop, turn malloc into calloc, and drop frames for tail calls. */
#include <stdlib.h>
#include <string.h>

struct tree {
    struct tree *left, *right;
};

static void *volatile sink;

static void lose(void *block)
{
    sink = block;
    sink = NULL;
}

__attribute__((noinline)) static void *take(size_t size)
{
    return malloc(size);
}

static void *cleared(size_t size)
{
    void *block = malloc(size);
    return block ? memset(block, 0, size) : NULL;
}

static struct tree *grow(int depth)
{
    struct tree *tree = cleared(sizeof *tree);
    if (depth) {
        tree->left = grow(depth - 1);
        tree->right = grow(depth - 1);
    }
    return tree;
}

__attribute__((noinline)) static void serve(void)
{
    for (int i = 0; i < 3; i++)
        lose(take(100));
    lose(take(100));
    lose(cleared(200));
    lose(grow(4));
}

__attribute__((noinline)) static void forward(void)
{
    serve();
}

static void load_config(void)
{
    lose(malloc(33));
    sink = malloc(55);
#ifdef EDITED
    free(sink);
    lose(malloc(77));
#endif
    lose(malloc(99));
}

/* Overwrites what the calls before it left on the stack. */
__attribute__((noinline)) static void scrub(void)
{
    volatile char room[4096];
    for (size_t i = 0; i < sizeof room; i++)
        room[i] = 0;
}

int main(void)
{
    load_config();
    forward();
    scrub();
    return 0;
}
