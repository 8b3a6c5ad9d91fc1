#include "recorder/handles/buffers/pool_lock.h"

#include <linux/membarrier.h>
#include <sched.h>

enum { SPINS_BEFORE_YIELD = 100, STORES_DRAINED_MICROSECONDS = 20000 };

struct pool_guard pool_guard;
__thread bool pool_is_first_thread;
static pid_t first_pid;

/* Once every CPU has passed a barrier, the first thread either shows as inside or will see the flag. */
static void end_plain_locking(void)
{
    _Atomic uint32_t never_woken = 0;
    pool_guard.shared = true;
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0) ||
        syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0))
        futex_wait(&never_woken, 0, STORES_DRAINED_MICROSECONDS);
    while (pool_guard.first_is_inside && first_pid == probe.pid)
        sched_yield();
}

void pool_lock_slowly(void)
{
    KEEP_ERRNO();
    if (pool_is_first_thread)
        pool_guard.first_is_inside = pool_is_first_thread = false;
    for (unsigned spins = 0;
         pool_guard.holder == probe.pid || atomic_exchange(&pool_guard.holder, probe.pid) == probe.pid; spins++)
        if (spins >= SPINS_BEFORE_YIELD)
            sched_yield();
    if (!first_pid) {
        first_pid = probe.pid;
        pool_guard.first_is_inside = pool_is_first_thread = true;
        pool_guard.holder = 0;
    } else if (!pool_guard.shared) {
        end_plain_locking();
    }
}
