// Code runs before the probe's constructor and after main: a library's constructor and destructor, and preinit.
//
// expect: leak_in_preinit definite 1 201
// expect: leak_in_constructor definite 1 203
// expect: leak_in_destructor definite 1 205
// expect: freed_by_destructor none
// expect: freed_by_exit_handler none
// plugin: early -DLIBRARY
// flags: -Wl,--no-as-needed $OUT.early.so
#include "known.h"

#ifdef LIBRARY
static void *volatile late;
SITE void freed_by_destructor(void)
{
    late = malloc(207);
}
SITE void freed_by_exit_handler(void **place)
{
    *place = malloc(209);
}
static void release(int status, void *block)
{
    (void)status;
    free(block);
}

__attribute__((constructor)) SITE void leak_in_constructor(void)
{
    void *block;
    LOSE(203);
    freed_by_destructor();
    freed_by_exit_handler(&block);
    on_exit(release, block);
}

__attribute__((destructor)) SITE void leak_in_destructor(void)
{
    free(late);
    late = NULL;
    LOSE(205);
}
#else
SITE void leak_in_preinit(void)
{
    LOSE(201);
}
__attribute__((section(".preinit_array"), used)) static void (*const preinit)(void) = leak_in_preinit;

int main(void)
{
    return 0;
}
#endif
