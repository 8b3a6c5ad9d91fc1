// Frames vanish without returning, which breaks cached or shadow call stacks; exception objects must still be freed.
//
// expect: leak_skipped_by_longjmp definite 10 20010
// expect: leak_skipped_by_throw definite 10 20030
// expect: leak_after_unwinding definite 1 2005
// expect: freed_by_unwinding none
// expect: throw_with_payload none
// stack: leak_skipped_by_longjmp jump_middle jump_outer main
// stack: leak_skipped_by_throw freed_by_unwinding throw_outer main
// stack: leak_after_unwinding main
#include <setjmp.h>
#include <stdexcept>

#include "known.h"

static jmp_buf landing;
struct Guard {
    void *p;
    ~Guard()
    {
        free(p);
    }
};
extern "C" {
SITE void leak_skipped_by_longjmp(void)
{
    LOSE(2001);
    longjmp(landing, 1);
}
SITE void jump_middle(void)
{
    leak_skipped_by_longjmp();
    USE(0);
}
SITE void jump_outer(void)
{
    if (!setjmp(landing))
        jump_middle();
    USE(0);
}
SITE void throw_with_payload(void)
{
    throw std::runtime_error("a message long enough to need its own block");
}
SITE void leak_skipped_by_throw(void)
{
    void *p = malloc(2003);
    USE(p);
    throw_with_payload();
    free(p);
}
SITE void freed_by_unwinding(void)
{
    Guard g{malloc(2007)};
    USE(g.p);
    leak_skipped_by_throw();
}
SITE void throw_outer(void)
{
    try {
        freed_by_unwinding();
    } catch (const std::exception &) {
    }
}
SITE void leak_after_unwinding(void)
{
    LOSE(2005);
}
}
int main()
{
    for (int i = 0; i < 10; i++) {
        jump_outer();
        throw_outer();
    }
    leak_after_unwinding();
    scrub();
    return 0;
}
