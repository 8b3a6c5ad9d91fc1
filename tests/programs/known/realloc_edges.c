// A failed resize keeps the old block, size zero frees it, a successful resize moves ownership to the resizing call.
//
// expect: leak_after_failed_realloc definite 1 1101
// expect: leak_realloc_from_null definite 1 1103
// expect: leak_realloc_grown definite 1 301105
// expect: leak_realloc_shrunk definite 1 107
// expect: leak_reallocarray definite 1 1113
// expect: seed_for_resize none
// expect: freed_by_realloc_zero none
// expect: requests_that_fail none
#include "known.h"

static volatile size_t too_big = SIZE_MAX / 4, zero = 0;
static void *volatile no_block;

SITE void *seed_for_resize(size_t n)
{
    void *p = malloc(n);
    USE(p);
    return p;
}
SITE void leak_realloc_from_null(void)
{
    void *p = realloc(no_block, 1103);
    USE(p);
}
SITE void leak_realloc_grown(void)
{
    void *p = realloc(seed_for_resize(31), 301105);
    USE(p);
}
SITE void leak_realloc_shrunk(void)
{
    void *p = realloc(seed_for_resize(5003), 107);
    USE(p);
}
SITE void leak_reallocarray(void)
{
    void *p = reallocarray(seed_for_resize(33), 7, 159);
    USE(p);
}
SITE void freed_by_realloc_zero(void)
{
    void *p = malloc(1109);
    USE(p);
    free(realloc(p, zero));
}
SITE void leak_after_failed_realloc(void)
{
    void *p = malloc(1101);
    USE(p);
    MUST(realloc(p, too_big) == NULL);
    MUST(reallocarray(p, too_big, 64) == NULL);
}
SITE void requests_that_fail(void)
{
    void *a = malloc(too_big), *b = calloc(too_big, 64);
    USE(a);
    USE(b);
    MUST(!a && !b);
}
int main(void)
{
    leak_realloc_from_null();
    leak_realloc_grown();
    leak_realloc_shrunk();
    leak_reallocarray();
    freed_by_realloc_zero();
    requests_that_fail();
    leak_after_failed_realloc();
    scrub();
    return 0;
}
