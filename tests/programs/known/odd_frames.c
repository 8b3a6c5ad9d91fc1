// Frames of changing size, realigned frames, and two callers whose frames lie at the same addresses.
//
// expect: leak_under_alloca definite 20 18020
// expect: leak_under_realigned definite 20 18060
// expect: leak_from_left definite 20 18100
// expect: leak_from_right definite 20 18140
// stack: leak_under_alloca with_alloca main
// stack: leak_under_realigned realigned main
// stack: leak_from_left main
#include <alloca.h>

#include "known.h"

SITE void leak_under_alloca(void)
{
    LOSE(901);
}
SITE void leak_under_realigned(void)
{
    LOSE(903);
}
SITE void with_alloca(int bytes)
{
    USE(alloca(bytes));
    leak_under_alloca();
    USE(0);
}

SITE void realigned(int bytes)
{
    _Alignas(128) char wide[128];
    USE(wide);
    USE(alloca(bytes));
    leak_under_realigned();
    USE(0);
}

static SITE void shared(size_t bytes)
{
    LOSE(bytes);
}
SITE void leak_from_left(void)
{
    shared(905);
    USE(0);
}
SITE void leak_from_right(void)
{
    shared(907);
    USE(0);
}

int main(void)
{
    for (int i = 0; i < 20; i++) {
        with_alloca(i * 40);
        realigned(i * 40);
        leak_from_left();
        leak_from_right();
    }
    return 0;
}
