// glibc's second names mix freely with the first, also beneath an executable that defines some of those.
//
// expect: leak_by_second_name definite 1 851
// expect: leak_by_first_name definite 2 1706
// expect: mix_names none
// flags: -fno-builtin
// flags: -fno-builtin -DOWN_FREE
// flags: -fno-builtin -DOWN_FREE -DOWN_MALLOC
#include <malloc.h>

#include "known.h"

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__libc_malloc(size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);
/* NOLINTEND(bugprone-reserved-identifier) */

#ifdef OWN_FREE
void free(void *block)
{
    __libc_free(block);
}
#endif
#ifdef OWN_MALLOC
void *malloc(size_t size)
{
    return __libc_malloc(size);
}
#endif

SITE void leak_by_second_name(void)
{
    USE(__libc_malloc(851));
}
SITE void leak_by_first_name(void)
{
    LOSE(853);
    USE(calloc(853, 1));
}
SITE void mix_names(void)
{
    free(__libc_malloc(10));
    __libc_free(malloc(20));
    free(__libc_realloc(calloc(1, 30), 5000));
}

int main(void)
{
    leak_by_second_name();
    leak_by_first_name();
    mix_names();
    MUST(mallopt(M_PERTURB, 0x55));
    volatile unsigned char *filled = malloc(5000);
    MUST(filled[50] == 0xaa); /* NOLINT(clang-analyzer-core.UndefinedBinaryOperatorResult) */
    free((void *)filled);
    return 0;
}
