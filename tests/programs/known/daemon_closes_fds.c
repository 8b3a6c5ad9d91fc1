// The program closes every descriptor and reuses the numbers; the record must survive and must not land in the files of
// the program.
//
// expect: leak_before_closing_fds definite 1 11001
// expect: leak_after_closing_fds definite 5 55015
// expect: busy_after_closing_fds none
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "known.h"

SITE void leak_before_closing_fds(void)
{
    LOSE(11001);
}
SITE void leak_after_closing_fds(void)
{
    LOSE(11003);
}
SITE void busy_after_closing_fds(size_t n)
{
    void *p = malloc(n);
    USE(p);
    free(p);
}
int main(void)
{
    int mine[32];
    leak_before_closing_fds();
    MUST(!chdir("/"));
    for (int fd = 0; fd < 1024; fd++)
        close(fd);
#ifdef SYS_close_range
    syscall(SYS_close_range, 3u, ~0u, 0u); /* bypasses any libc wrapper */
#endif
    for (int i = 0; i < 32; i++)
        MUST((mine[i] = memfd_create("daemon-data", 0)) >= 0);
    for (int i = 0; i < 100000; i++)
        busy_after_closing_fds(16 + i % 3000);
    for (int i = 0; i < 5; i++)
        leak_after_closing_fds();
    usleep(200000);
    for (int i = 0; i < 32; i++) {
        struct stat s;
        if (fstat(mine[i], &s) || s.st_size)
            _exit(91); /* 91: the tool wrote into our file */
        close(mine[i]);
    }
    scrub();
    return 0;
}
