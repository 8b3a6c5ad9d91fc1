// What handlers leave on an alternate stack is dead, wherever that lies. The frames that a running one interrupted are
// live, even beneath a stack that is a local variable, and those below them are not.
//
// expect: leak_in_handler definite 4 3284
// expect: leak_deep_down definite 1 823
// expect: keep_in_interrupted reachable 1 825
// expect: keep_in_handler reachable 1 827
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "known.h"

enum { STACK = 128 << 10 };

SITE void leak_in_handler(int signal)
{
    void *volatile left = malloc(821);
    USE(left);
    USE(signal);
}
SITE void leak_deep_down(void)
{
    void *volatile frame[16384];
    frame[0] = malloc(823);
    USE(frame);
}
SITE void keep_in_handler(int signal)
{
    void *volatile held = malloc(827);
    _exit(!held || !signal);
}

static void handle_on(void *stack, void (*handler)(int))
{
    MUST(!stack || !sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = STACK}, NULL));
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}

SITE void keep_in_interrupted(void *stack)
{
    void *volatile held = malloc(825);
    leak_deep_down();
    scrub();
    handle_on(stack, keep_in_handler);
    free(held);
}

int main(void)
{
    static char in_data[STACK], *volatile stacks[4];
    stacks[1] = in_data;
    stacks[2] = malloc(STACK);
    stacks[3] = mmap(NULL, STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < 4; i++) {
        if (!fork()) {
            handle_on(stacks[i], leak_in_handler);
            return 0;
        }
        wait(NULL);
    }
    char local[STACK];
    keep_in_interrupted(local);
    return 1;
}
