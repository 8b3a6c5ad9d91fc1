// A reused block still holds its previous owner's pointers, and they keep nothing alive.
//
// expect: leak_named_by_stale_word definite 1 600
// expect: keep_unwritten reachable 1 200
#include "known.h"

void *kept;

static SITE void leak_named_by_stale_word(void **holder)
{
    holder[10] = malloc(600);
}

static SITE void keep_unwritten(void)
{
    kept = malloc(200);
}

int main(void)
{
    void **holder = malloc(200);
    leak_named_by_stale_word(holder);
    USE(holder);
    free(holder);
    keep_unwritten();
    scrub();
    return 0;
}
