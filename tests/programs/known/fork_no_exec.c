// The child needs its own record and the blocks it inherited; totals are summed over both processes.
//
// expect: leak_in_fork_parent definite 1 4401
// expect: leak_in_fork_child definite 2 8806
// expect: inherited_lost_by_child definite 1 4405
// expect: inherited_freed_by_both none
#include <sys/wait.h>

#include "known.h"

static void *volatile tidy, *volatile untidy;
SITE void inherited_freed_by_both(void)
{
    tidy = malloc(4407);
}
SITE void inherited_lost_by_child(void)
{
    untidy = malloc(4405);
}
SITE void leak_in_fork_parent(void)
{
    LOSE(4401);
}
SITE void leak_in_fork_child(void)
{
    LOSE(4403);
}
int main(void)
{
    inherited_freed_by_both();
    inherited_lost_by_child();
    pid_t kid = fork();
    MUST(kid >= 0);
    if (kid == 0) {
        leak_in_fork_child();
        leak_in_fork_child();
    } else {
        int st;
        MUST(waitpid(kid, &st, 0) == kid && st == 0);
        leak_in_fork_parent();
        free(untidy);
    }
    free(tidy);
    tidy = untidy = NULL;
    scrub();
    return 0;
}
