/* How many threads of this process can run at once. */
#pragma once

#include <sched.h>

/* The call fails only where there are more than the set holds. */
static inline unsigned cpus_available(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) ? CPU_SETSIZE : CPU_COUNT(&cpus);
}
