// A program's own versions of libc's functions get its calls and none of the probe's. Without position-independent
// code, taking a function's address makes the program's slot the one through which all modules call it.
//
// expect: leak_among_stand_ins definite 10 290
// flags: -fpie -pie
// flags: -fno-pie -no-pie
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "known.h"

static volatile int calls;

int clock_gettime(clockid_t clock, struct timespec *now)
{
    *now = (struct timespec){.tv_sec = clock + calls++};
    return 0;
}
pid_t getpid(void)
{
    return calls++;
}
uid_t geteuid(void)
{
    return 4242 + calls++;
}
void *mmap(void *hint, size_t length, int protection, int flags, int fd, off_t offset)
{
    return mmap64(hint, length, protection, flags, fd, offset);
}

SITE void leak_among_stand_ins(void)
{
    LOSE(29);
}

int main(void)
{
    int (*volatile unmap)(void *, size_t) = munmap;
    long (*volatile call)(long, ...) = syscall;
    void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(page != MAP_FAILED && !unmap(page, 1) && call(SYS_getppid) == getppid());
    for (int i = 0; i < 10; i++) {
        leak_among_stand_ins();
        usleep(2000);
    }
    MUST(!calls);
    return 0;
}
