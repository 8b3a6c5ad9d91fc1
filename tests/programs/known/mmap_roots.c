// Program mappings are roots; pages past the end of a file raise SIGBUS, and a large untouched reservation must not
// stall the scan.
//
// expect: kept_in_anonymous_map reachable 1 15001
// expect: kept_in_moved_map reachable 1 15003
// expect: kept_in_short_file_map reachable 1 15005
// expect: leak_after_munmap definite 1 15007
#include <sys/mman.h>

#include "known.h"

static void **volatile maps[4];
static void **map(size_t n, int prot, int flags, int fd)
{
    void *m = mmap(NULL, n, prot, flags, fd, 0);
    MUST(m != MAP_FAILED);
    return m;
}
#define RW (PROT_READ | PROT_WRITE)
#define ANON (MAP_PRIVATE | MAP_ANONYMOUS)
SITE void kept_in_anonymous_map(void)
{
    maps[0] = map(256u << 20, RW, ANON | MAP_NORESERVE, -1);
    maps[0][1 << 20] = malloc(15001);
}
SITE void kept_in_moved_map(void)
{
    void **m = map(4096, RW, ANON, -1);
    m[3] = malloc(15003);
    MUST((maps[1] = mremap(m, 4096, 1 << 20, MREMAP_MAYMOVE)) != MAP_FAILED);
}
SITE void kept_in_short_file_map(void)
{
    int fd = memfd_create("short", 0);
    MUST(fd >= 0 && !ftruncate(fd, 4096));
    maps[2] = map(3 * 4096, RW, MAP_SHARED, fd);
    maps[2][5] = malloc(15005);
    close(fd);
}
SITE void leak_after_munmap(void)
{
    void **m = map(4096, RW, ANON, -1);
    m[0] = malloc(15007);
    USE(m);
    MUST(!munmap(m, 4096));
}
int main(void)
{
    kept_in_anonymous_map();
    kept_in_moved_map();
    kept_in_short_file_map();
    leak_after_munmap();
    maps[3] = map((size_t)1 << 30, PROT_NONE, ANON | MAP_NORESERVE, -1);
    scrub();
    return 0;
}
