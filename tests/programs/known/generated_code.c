// Generated code has no unwind data. Its frame pointer leads on if it keeps one, and is not followed if it is junk.
//
// expect: leak_under_framed definite 1 1101
// expect: leak_under_junk definite 3 3309
// stack: leak_under_framed run_code main
// stack: leak_under_junk (stack
// machine: x86_64
#include <sys/mman.h>

#include "known.h"

SITE void leak_under_framed(void)
{
    LOSE(1101);
}
SITE void leak_under_junk(void)
{
    LOSE(1103);
}

SITE void run_code(const char *code, size_t length, void (*callback)(void), uintptr_t junk)
{
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ((void (*)(void (*)(void), uintptr_t))memcpy(page, code, length))(callback, junk);
    munmap(page, 4096);
    USE(0);
}

int main(void)
{
    const char framed[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3"; /* push rbp; mov rbp, rsp; call rdi; pop rbp; ret */
    const char junk[] = "\x55\x48\x89\xf5\xff\xd7\x5d\xc3";   /* the same with mov rbp, rsi */
    volatile uintptr_t decoy[] = {0x1234, (uintptr_t)main + 1};
    run_code(framed, sizeof framed, leak_under_framed, 0);
    run_code(junk, sizeof junk, leak_under_junk, 0xdeadbeef);
    run_code(junk, sizeof junk, leak_under_junk, (uintptr_t)decoy);
    run_code(junk, sizeof junk, leak_under_junk, (uintptr_t)decoy + (512 << 10));
    return 0;
}
