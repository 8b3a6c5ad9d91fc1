// An interior pointer makes a block possibly lost, unless the block's layout explains it.
//
// expect: point_into possible 1 1500
// expect: behind_interior possible 1 1501
// expect: point_past_end definite 1 1504
// expect: keep_counted_array reachable 1 48
// expect: keep_by_second_base reachable 1 32
// expect: keep_after_length reachable 1 108
// expect: keep_old_string reachable 1 35
// expect: keep_in_guarded_block reachable
#include <sys/mman.h>

#include "known.h"

struct Counted {
    int value = 0;
    ~Counted()
    {
        USE(value);
    }
};
struct First {
    long a = 1;
    virtual ~First() = default;
};
struct Second {
    long b = 2;
    virtual ~Second() = default;
};
struct Both : First, Second {
};

static void *volatile roots[8];

extern "C" {
SITE void behind_interior(void **holder)
{
    *holder = malloc(1501);
}
SITE void point_into()
{
    void **p = static_cast<void **>(malloc(1500));
    behind_interior(p);
    roots[0] = p + 5;
}
SITE void point_past_end()
{
    roots[1] = static_cast<char *>(malloc(1504)) + 1504;
}
SITE void keep_counted_array()
{
    roots[2] = new Counted[10];
}
SITE void keep_by_second_base()
{
    roots[3] = static_cast<Second *>(new Both);
}
SITE void keep_after_length()
{
    long *p = static_cast<long *>(malloc(108));
    *p = 100;
    roots[4] = p + 1;
}
SITE void keep_old_string()
{
    long *p = static_cast<long *>(malloc(35));
    p[0] = 5;
    p[1] = 10;
    roots[5] = p + 3;
}

SITE void keep_in_guarded_block()
{
    size_t page = getpagesize();
    char *p = static_cast<char *>(roots[6] = aligned_alloc(page, 3 * page));
    *reinterpret_cast<void **>(p + 2 * page) = malloc(10);
    MUST(!mprotect(p + page, page, PROT_NONE));
}
}

int main()
{
    point_into();
    point_past_end();
    keep_counted_array();
    keep_by_second_base();
    keep_after_length();
    keep_old_string();
    keep_in_guarded_block();
    return 0;
}
