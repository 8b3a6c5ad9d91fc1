// A stack of 20,000 frames is cut and says so; the shallow one after it is whole.
//
// expect: leak_deep_down definite 1 1001
// expect: leak_near_top definite 1 1003
// stack: leak_deep_down descend (stack
// stack: leak_near_top descend main
#include "known.h"

SITE void leak_deep_down(void)
{
    LOSE(1001);
}
SITE void leak_near_top(void)
{
    LOSE(1003);
}

SITE void descend(int depth)
{
    if (depth == 20000)
        leak_deep_down();
    else
        descend(depth + 1);
    void *p = malloc(8);
    USE(p);
    free(p);
    if (depth == 900)
        leak_near_top();
    USE(0);
}

int main(void)
{
    descend(0);
    return 0;
}
