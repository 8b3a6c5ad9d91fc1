/* Preloaded, it makes a second pass between any two looks at the clock, so that all work is long work. */
#include <time.h>

int clock_gettime(clockid_t clock, struct timespec *time)
{
    static time_t seconds;
    (void)clock;
    *time = (struct timespec){.tv_sec = ++seconds};
    return 0;
}
