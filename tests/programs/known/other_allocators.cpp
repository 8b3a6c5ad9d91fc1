// An allocator's free lists, caches and tables hold pointers to blocks, and keep none of them alive.
//
// expect: leak_small definite 1000 48000
// expect: leak_large definite 1 5000000
// expect: leak_new definite 1 1301
// expect: leak_copy definite 1 6
// expect: leak_named_by_freed definite 1 1303
// expect: leak_in_thread definite 1 1305
// expect: keep_in_mapping reachable 1 1307
// expect: keep_in_slack reachable 1 1309
// flags: -Wl,--no-as-needed -ljemalloc
// flags: -Wl,--no-as-needed -ltcmalloc_minimal
// flags: -Wl,--no-as-needed -ltcmalloc
// flags: -Wl,--no-as-needed -lmimalloc
// flags: -fno-pie -no-pie
#include <malloc.h>
#include <sys/mman.h>
#include <thread>

#include "known.h"

static void **volatile mapping, **volatile roomy;
static const char *volatile text = "hello";

extern "C" {
SITE void leak_small()
{
    LOSE(48);
}
SITE void leak_large()
{
    LOSE(5000000);
}
SITE void leak_new()
{
    USE(new char[1301]);
}
SITE void leak_copy()
{
    USE(strdup(text));
}
SITE void leak_named_by_freed(void **owner)
{
    owner[20] = malloc(1303);
    USE(owner);
}
SITE void leak_in_thread()
{
    LOSE(1305);
}
SITE void keep_in_mapping()
{
    mapping[7] = malloc(1307);
}
SITE void keep_in_slack()
{
    roomy[malloc_usable_size(roomy) / sizeof *roomy - 1] = malloc(1309);
}
}

int main()
{
    mapping = static_cast<void **>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    roomy = static_cast<void **>(malloc(137));
    for (int i = 0; i < 1000; i++) {
        leak_small();
        void *p = malloc(48);
        USE(p);
        free(p);
    }
    void **owner = static_cast<void **>(malloc(400));
    leak_named_by_freed(owner);
    free(owner);
    leak_large();
    leak_new();
    leak_copy();
    keep_in_mapping();
    keep_in_slack();
    std::thread(leak_in_thread).join();
    return 0;
}
