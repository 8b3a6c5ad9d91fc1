// _exit runs no handlers, so a flush or scan hung on atexit never happens.
//
// expect: leak_before_raw_exit definite 3 26403
// expect: kept_at_raw_exit reachable 1 8803
// expect: freed_just_before_raw_exit none
// exit: 8
#include "known.h"

static void *volatile kept;
SITE void leak_before_raw_exit(void)
{
    LOSE(8801);
}
SITE void kept_at_raw_exit(void)
{
    kept = malloc(8803);
}
SITE void freed_just_before_raw_exit(void)
{
    void *p = malloc(8805);
    USE(p);
    free(p);
}
int main(void)
{
    for (int i = 0; i < 3; i++)
        leak_before_raw_exit();
    kept_at_raw_exit();
    freed_just_before_raw_exit();
    scrub();
    _exit(8);
}
