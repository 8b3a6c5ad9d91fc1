/* A program with an allocator linked in, which the probe never hears from. */
#include "known/known.h"

static _Alignas(16) char pool[1 << 20];
static size_t used;

SITE void *malloc(size_t size)
{
    void *block = pool + used;
    used += (size + 31) & ~15;
    return block;
}

void *calloc(size_t count, size_t size)
{
    return malloc(count * size);
}
void *realloc(void *block, size_t size)
{
    return block ? memmove(malloc(size), block, size) : malloc(size);
}
void free(void *block)
{
    USE(block);
}

int main(void)
{
    LOSE(100);
#ifdef RARE_CALL
    USE(valloc(100));
#endif
    return 0;
}
