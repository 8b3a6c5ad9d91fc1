// What is lost before a fork counts once. What only the parent goes on to use is not lost in the child.
//
// expect: leak_before_fork definite 1 1701
// expect: only_for_parent none
// expect: leak_in_grandchild definite 3 5109
// expect: keep_under_inherited reachable 3 5115
#include <sys/wait.h>

#include "known.h"

static void **volatile table;

SITE void leak_before_fork(void)
{
    LOSE(1701);
}
SITE void *only_for_parent(void)
{
    void *p = malloc(1707);
    USE(p);
    return p;
}
SITE void leak_in_grandchild(void)
{
    LOSE(1703);
}
SITE void keep_under_inherited(void)
{
    *table = malloc(1705);
}

static SITE void be_child(void **parents_block)
{
    *parents_block = NULL;
    if (!fork()) {
        leak_in_grandchild();
        keep_under_inherited();
    }
    wait(NULL);
    scrub();
    quick_exit(0);
}

int main(void)
{
    table = calloc(1, sizeof *table);
    leak_before_fork();
    void *block = only_for_parent();
    scrub();
    for (int i = 0; i < 3; i++) {
        if (!fork())
            be_child(&block);
        wait(NULL);
    }
    free(block);
    free(table);
    return 0;
}
