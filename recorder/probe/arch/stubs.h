/* Numbered entry points, for wrapping many functions whose arguments are all integers or pointers with one function
 * in C. ARCH_STUBS(name, count, handler) defines `count` of them from `name` on, ARCH_STUB_BYTES apart. Each returns
 * handler(its number, its stub_frame). */
#pragma once

#include "recorder/probe/arch/arch.h"

#define ARCH_STUBS_BEGIN(name) \
    ".pushsection .text\n.balign 16\n.hidden " #name "\n.type " #name ",%function\n" #name ":\n.cfi_startproc\n"
#define ARCH_STUBS_END(name) ".cfi_endproc\n.size " #name ",.-" #name "\n.popsection"
#define ARCH_TEXT_OF(number) #number

#if defined(__x86_64__)

enum { ARCH_ARGUMENT_REGISTERS = 6 };

#define ARCH_STUBS(name, count, handler)                                                       \
    __asm__(ARCH_STUBS_BEGIN(name) ".set .Lstub,0\n.rept " ARCH_TEXT_OF(                       \
        count) "\n"                                                                            \
               "endbr64\nmov $.Lstub,%r11d\njmp 1f\n.balign 16\n.set .Lstub,.Lstub+1\n.endr\n" \
               "1:sub $72,%rsp\n.cfi_adjust_cfa_offset 72\n"                                   \
               "mov %rdi,(%rsp)\nmov %rsi,8(%rsp)\nmov %rdx,16(%rsp)\n"                        \
               "mov %rcx,24(%rsp)\nmov %r8,32(%rsp)\nmov %r9,40(%rsp)\n"                       \
               "mov 72(%rsp),%rax\nmov %rax,48(%rsp)\nlea 80(%rsp),%rax\nmov %rax,56(%rsp)\n"  \
               "mov %rbp,64(%rsp)\nmov %r11d,%edi\nmov %rsp,%rsi\ncall " #handler "\n"         \
               "add $72,%rsp\n.cfi_adjust_cfa_offset -72\nret\n" ARCH_STUBS_END(name))

#else

enum { ARCH_ARGUMENT_REGISTERS = 8 };

#define ARCH_STUBS(name, count, handler)                                                                       \
    __asm__(ARCH_STUBS_BEGIN(name) ".set .Lstub,0\n.rept " ARCH_TEXT_OF(                                       \
        count) "\n"                                                                                            \
               "hint 34\nmov w17,.Lstub\nb 1f\nnop\n.set .Lstub,.Lstub+1\n.endr\n"                             \
               "1:mov x16,sp\nstp x29,x30,[sp,-112]!\n"                                                        \
               ".cfi_def_cfa_offset 112\n.cfi_offset 29,-112\n.cfi_offset 30,-104\n"                           \
               "stp x0,x1,[sp,16]\nstp x2,x3,[sp,32]\nstp x4,x5,[sp,48]\nstp x6,x7,[sp,64]\n"                  \
               "stp x30,x16,[sp,80]\nstr x29,[sp,96]\nmov x29,sp\nmov w0,w17\nadd x1,sp,16\nbl " #handler "\n" \
               "ldp x29,x30,[sp],112\n.cfi_def_cfa_offset 0\n.cfi_restore 29\n.cfi_restore 30\n"               \
               "ret\n" ARCH_STUBS_END(name))

#endif

enum { ARCH_STUB_BYTES = 16 };

struct stub_frame {
    uintptr_t registers[ARCH_ARGUMENT_REGISTERS];
    struct caller caller; /* the further arguments are the words at its stack pointer */
};
