/* Uses all of leaktrail.h in the part of the language that C89 and C++ share. It is also a plugin. */
#include <leaktrail.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C"
#endif
    void
    run(const char *type);

void run(const char *type)
{
    static char pool[64];
    int evaluated = 0;
    void *block = malloc(8);
    leaktrail_acquire(type, evaluated++);
    leaktrail_label(type, 0, "first");
    leaktrail_acquire(type, block);
    leaktrail_use(type, block);
    leaktrail_ignore_handle(type, block);
    leaktrail_release(type, block);
    leaktrail_pool_allocate(pool, "char[]", pool + 8, sizeof(int));
    leaktrail_pool_free(pool, pool + 8);
    leaktrail_pool_clear(pool);
    leaktrail_type(block, "struct point");
    leaktrail_ignore(block);
    leaktrail_mark("done");
    free(block);
    leaktrail_scan();
    printf("%d %d %d\n", evaluated, leaktrail_is_recording(), leaktrail_scan() > 0);
}

#ifndef PLUGIN
int main(void)
{
    run("ticket_t");
    return 0;
}
#endif
