// The loader keeps pointers into its cache of libraries after unmapping it, and a large block takes that place.
//
// expect: lose definite 1 1000000
#include <dlfcn.h>

#include "known.h"

SITE void lose(void)
{
    LOSE(1000000);
}

int main(void)
{
    MUST(!dlopen("libthat-is-not-there.so.1", RTLD_NOW));
    lose();
    scrub();
    return 0;
}
