// The recorder must forward to the allocator of the program and know its extended calls, which mix freely with malloc
// and free.
//
// expect: leak_jemalloc_malloc definite 2 46002
// expect: leak_jemalloc_mallocx definite 1 23003
// expect: malloc_then_sdallocx none
// expect: mallocx_then_free none
// flags: -ljemalloc
#include "known.h"

void *mallocx(size_t size, int flags);
void sdallocx(void *p, size_t size, int flags);
SITE void leak_jemalloc_malloc(void)
{
    LOSE(23001);
}
SITE void leak_jemalloc_mallocx(void)
{
    void *p = mallocx(23003, 0);
    USE(p);
}
SITE void malloc_then_sdallocx(void)
{
    void *p = malloc(2305);
    USE(p);
    sdallocx(p, 2305, 0);
}
SITE void mallocx_then_free(void)
{
    void *p = mallocx(4307, 0);
    USE(p);
    free(p);
}
int main(void)
{
    leak_jemalloc_malloc();
    leak_jemalloc_malloc();
    leak_jemalloc_mallocx();
    malloc_then_sdallocx();
    mallocx_then_free();
    scrub();
    return 0;
}
