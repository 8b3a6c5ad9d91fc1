/* Lends buffers through leaktrail.h, without MPI. The comments are those of job.h. */
#include <leaktrail.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define CASE static __attribute__((noinline)) void

static volatile char memory[100000];
static volatile sig_atomic_t traps;

static void count_trap(int signal)
{
    traps += signal == SIGTRAP;
}

/* expect: send-buffer-modified */
CASE change_read_only(void)
{
    unsigned long loan = leaktrail_lend(memory, 1000, LEAKTRAIL_READ_ONLY);
    memory[0]++;
    leaktrail_take_back(loan);
}

/* watched: recv-buffer-read recv-buffer-modified */
CASE touch_no_access(void)
{
    unsigned long loan = leaktrail_lend(memory, 1000, LEAKTRAIL_NO_ACCESS);
    memory[2000] = memory[0];
    memory[1] = 77;
    leaktrail_take_back(loan);
}

/* expect: buffer-freed-in-flight buffer-overlap buffer-out-of-bounds */
CASE misplace(void)
{
    char *block = calloc(1, 100);
    unsigned long first = leaktrail_lend(block + 10, 20, LEAKTRAIL_NO_ACCESS);
    leaktrail_take_back(leaktrail_lend(block + 29, 72, LEAKTRAIL_READ_ONLY));
    free(block);
    leaktrail_take_back(first);
}

CASE behave(void)
{
    static unsigned long loans[sizeof memory];
    int ends[2];
    unsigned long loan = leaktrail_lend(memory, 4, LEAKTRAIL_NO_ACCESS);
    if (pipe(ends) || write(ends[1], "data", 4) != 4 || read(ends[0], (char *)memory, 4) != 4)
        abort();
    close(ends[0]), close(ends[1]);
    leaktrail_take_back(loan);
    leaktrail_take_back(loan);
    for (size_t i = 0; i < sizeof memory; i++)
        loans[i] = leaktrail_lend(memory + i, 1, i % 2 ? LEAKTRAIL_NO_ACCESS : LEAKTRAIL_READ_ONLY);
    for (size_t i = 0; i < sizeof memory; i++)
        leaktrail_take_back(loans[i]), memory[i]++;
}

CASE lend_unreadable(void)
{
    char *pages = mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    leaktrail_take_back(leaktrail_lend(pages, 1 << 20, LEAKTRAIL_READ_ONLY));
    mprotect(pages + (1 << 19), 1 << 16, PROT_NONE);
    leaktrail_take_back(leaktrail_lend(pages, 1 << 20, LEAKTRAIL_READ_ONLY));
    leaktrail_take_back(leaktrail_lend(pages + (1 << 19), 8, LEAKTRAIL_READ_ONLY));
    munmap(pages, 1 << 20);
}

/* The probe's own pointers to it must not keep it alive.
 * expect: definite */
CASE lose_lent_block(void)
{
    leaktrail_lend(calloc(1, 333), 333, LEAKTRAIL_READ_ONLY);
}

int main(void)
{
    signal(SIGTRAP, count_trap);
    lose_lent_block();
    change_read_only();
    touch_no_access();
    misplace();
    behave();
    lend_unreadable();
    raise(SIGTRAP);
    return traps != 1;
}
