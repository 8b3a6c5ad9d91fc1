/* many_stacks DEPTH BLOCKS: makes BLOCKS blocks at each of 2^DEPTH different stacks. Those of every 16th stack are
 * lost, and the others stay reachable. */
#include <stdlib.h>

#define STEP __attribute__((noinline)) static void

static void *volatile kept, *volatile lost;
static long blocks, stacks;

STEP descend(int depth);

STEP go_left(int depth)
{
    descend(depth);
    __asm__ volatile("# left");
}

STEP go_right(int depth)
{
    descend(depth);
    __asm__ volatile("# right");
}

STEP descend(int depth)
{
    if (depth) {
        go_left(depth - 1);
        go_right(depth - 1);
        __asm__ volatile("");
        return;
    }
    void *volatile *list = stacks++ % 16 ? &kept : &lost;
    for (long i = 0; i < blocks; i++) {
        void **block = malloc(32);
        *block = *list;
        *list = block;
    }
    lost = NULL;
}

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    blocks = strtol(arguments[2], NULL, 10);
    descend((int)strtol(arguments[1], NULL, 10));
    return 0;
}
