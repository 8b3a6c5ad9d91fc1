/* What the programs with known answers share. tests/test_known_answers.py explains their header lines. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __clang__
#define SITE __attribute__((noinline, used))
#else
#define SITE __attribute__((noipa, used))
#endif

/* Keeps an allocation from being optimised away, and a call from becoming a jump. */
#define USE(p) __asm__ volatile("" : : "r"(p) : "memory")
#define LOSE(bytes) USE(malloc(bytes))

/* Status 90 means that the program itself saw wrong behaviour. */
#define MUST(condition)                                             \
    do {                                                            \
        if (!(condition)) {                                         \
            fprintf(stderr, "line %d: %s\n", __LINE__, #condition); \
            _exit(90);                                              \
        }                                                           \
    } while (0)

/* Wipes dead stack and scratch registers, so that no stale pointer hides a leak. */
static SITE void scrub(void)
{
    volatile uintptr_t pad[8192];
    for (size_t i = 0; i < 8192; i++)
        pad[i] = 0;
    USE(pad);
#ifdef __x86_64__
    __asm__ volatile(".irp r,rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11\n xor %%\\r,%%\\r\n .endr\n"
                     ".irp n,0,1,2,3,4,5,6,7\n pxor %%xmm\\n,%%xmm\\n\n .endr"
                     :
                     :
                     : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "cc", "xmm0", "xmm1", "xmm2",
                       "xmm3", "xmm4", "xmm5", "xmm6", "xmm7");
#endif
}
