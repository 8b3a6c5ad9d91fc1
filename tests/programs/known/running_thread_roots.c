// Threads still run at exit with all signals blocked; their live stack, TLS and registers are roots, their dead stack
// is not (x86-64).
//
// expect: kept_on_blocked_thread_stack reachable 1 14001
// expect: kept_in_blocked_thread_tls reachable 1 14003
// expect: kept_in_thread_register reachable 1 14005
// expect: leak_below_stack_pointer definite 1 14007
// machine: x86_64
#include <pthread.h>
#include <signal.h>

#include "known.h"

static volatile int parked_a, parked_b;
static __thread void *volatile slot;
SITE void *kept_on_blocked_thread_stack(void)
{
    void *p = malloc(14001);
    USE(p);
    return p;
}
SITE void kept_in_blocked_thread_tls(void)
{
    slot = malloc(14003);
}
SITE uintptr_t kept_in_thread_register(void)
{
    return ~(uintptr_t)malloc(14005);
}
SITE void leak_below_stack_pointer(void)
{
    void *volatile frame[16384];
    frame[0] = malloc(14007); /* deliberately left 128 KiB down, out of reach of scrub() */
    USE(frame);
}
static void *on_stack(void *arg)
{
    void *volatile held = kept_on_blocked_thread_stack();
    kept_in_blocked_thread_tls();
    leak_below_stack_pointer();
    scrub();
    parked_a = 1;
    while (held)
        pause();
    return arg;
}
static void *in_register(void *arg)
{
    uintptr_t masked = kept_in_thread_register();
    scrub();
    __asm__ volatile("mov %1,%%r12\n not %%r12\n movl $1,%0\n 1: mov $34,%%eax\n syscall\n jmp 1b" /* pause() */
                     : "=m"(parked_b)
                     : "r"(masked)
                     : "r12", "rax", "rcx", "r11");
    return arg;
}
int main(void)
{
    pthread_t a, b;
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &old);
    MUST(!pthread_create(&a, NULL, on_stack, NULL) && !pthread_create(&b, NULL, in_register, NULL));
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    while (!parked_a || !parked_b)
        usleep(1000);
    usleep(20000);
    scrub();
    return 0;
}
