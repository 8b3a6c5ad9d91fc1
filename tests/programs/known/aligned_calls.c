// Every aligned call keeps its alignment and its errors, and an empty block is a block.
//
// expect: leak_memalign definite 1 101
// expect: leak_aligned_alloc definite 1 256
// expect: leak_posix_memalign definite 1 103
// expect: leak_valloc definite 1 105
// expect: leak_pvalloc definite 1
// expect: leak_empty definite 1 0
// expect: keep_empty reachable 1 0
// expect: resize_aligned none
// expect: fail_to_align none
#include <errno.h>
#include <malloc.h>

#include "known.h"

#define ALIGNED(p, alignment) MUST((p) && (uintptr_t)(p) % (alignment) == 0)

static void *volatile kept;

SITE void leak_memalign(void)
{
    void *p = memalign(1 << 20, 101);
    ALIGNED(p, 1 << 20);
    USE(p);
}
SITE void leak_aligned_alloc(void)
{
    void *p = aligned_alloc(128, 256);
    ALIGNED(p, 128);
    USE(p);
}
SITE void leak_posix_memalign(void)
{
    void *p;
    MUST(!posix_memalign(&p, 64, 103));
    ALIGNED(p, 64);
}
SITE void leak_valloc(void)
{
    void *p = valloc(105);
    ALIGNED(p, getpagesize());
    USE(p);
}
SITE void leak_pvalloc(void)
{
    USE(pvalloc(107));
}
SITE void leak_empty(void)
{
    LOSE(0);
}
SITE void keep_empty(void)
{
    kept = malloc(0);
}
SITE void resize_aligned(void)
{
    void *p = realloc(memalign(256, 10), 100000);
    USE(p);
    free(p);
}

SITE void fail_to_align(void)
{
    void *untouched = &untouched, *p = untouched;
    errno = EDOM;
    MUST(posix_memalign(&p, 3, 10) == EINVAL && p == untouched);
    USE(p = malloc(1));
    free(p);
    MUST(errno == EDOM);
}

int main(void)
{
    leak_memalign();
    leak_aligned_alloc();
    leak_posix_memalign();
    leak_valloc();
    leak_pvalloc();
    leak_empty();
    keep_empty();
    resize_aligned();
    fail_to_align();
    return 0;
}
