/* The x86-64 side of arch.h. */
#pragma once

enum {
    ARCH_ELF_MACHINE = EM_X86_64,
    ARCH_DWARF_FP = 6,
    ARCH_DWARF_SP = 7,
    ARCH_RED_ZONE = 128,
    ARCH_UNWINDS_FROM_WRAPPER = false,   /* whether a stack from ARCH_CALLER() ends with a frame of the wrapper */
    ARCH_TRAPS_AFTER_ACCESS = true,      /* so that a watchpoint's handler can simply return */
    ARCH_VECTOR_STATE_BYTES = 2688,      /* up to the last AVX-512 register: memmove keeps pointers in those alone */
    ARCH_THREAD_DESCRIPTOR_BYTES = 2304, /* glibc's struct pthread, at which a pthread_t points */
};

#define ARCH_CALLEE_SAVED    \
    {                        \
        3, 6, 12, 13, 14, 15 \
    }

#define ARCH_CALLER()                                                                                    \
    ((struct caller){(uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_frame_address(0) + 16, \
                     *(uintptr_t *)__builtin_frame_address(0)})

/* Exports `name`, which passes its first three arguments to `chooser` and then jumps to the function that it returns.
 * That function sees the original caller, with no frame in between. */
#define ARCH_EXPORT_TAIL_CALL(name, chooser)                                                \
    __asm__(".pushsection .text\n.globl " #name "\n.type " #name ",@function\n" #name ":\n" \
            ".cfi_startproc\nendbr64\n"                                                     \
            "sub $24,%rsp\n.cfi_adjust_cfa_offset 24\n"                                     \
            "mov %rdi,(%rsp)\nmov %rsi,8(%rsp)\nmov %rdx,16(%rsp)\n"                        \
            "call " #chooser "\n"                                                           \
            "mov (%rsp),%rdi\nmov 8(%rsp),%rsi\nmov 16(%rsp),%rdx\n"                        \
            "add $24,%rsp\n.cfi_adjust_cfa_offset -24\n"                                    \
            "jmp *%rax\n.cfi_endproc\n.size " #name ",.-" #name "\n.popsection")

/* Defines `name(argument, function, top)`, which calls the function on another stack. Unwinders see through it. */
#define ARCH_DEFINE_STACK_SWITCH(name)                                                                         \
    __asm__(".pushsection .text\n.globl " #name "\n.hidden " #name "\n.type " #name ",@function\n" #name ":\n" \
            ".cfi_startproc\n"                                                                                 \
            "push %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset 6,-16\n"                                           \
            "mov %rsp,%rbp\n.cfi_def_cfa_register 6\n"                                                         \
            "mov %rdx,%rsp\ncall *%rsi\n"                                                                      \
            "leave\n.cfi_def_cfa 7,8\n"                                                                        \
            "ret\n.cfi_endproc\n.size " #name ",.-" #name "\n.popsection")

/* Defines `name`, to which the collector sends a thread whose read or write it has cut short. It comes as from the
 * system call, with the call's number in r11, moves the rest, and returns to rcx with the sum. */
#define ARCH_DEFINE_TRANSFER_FINISHER(name)                                                                    \
    __asm__(".pushsection .text\n.globl " #name "\n.hidden " #name "\n.type " #name ",@function\n" #name ":\n" \
            ".cfi_startproc\n.cfi_def_cfa_offset 0\n.cfi_register 16,2\n"                                      \
            "lea -160(%rsp),%rsp\n.cfi_def_cfa_offset 160\n"                                                   \
            "mov %rcx,24(%rsp)\n.cfi_offset 16,-136\n"                                                         \
            "mov %rsi,16(%rsp)\nmov %rdx,8(%rsp)\nmov %rax,(%rsp)\n"                                           \
            "add %rax,%rsi\nsub %rax,%rdx\nmov %r11,%rax\nsyscall\n"                                           \
            "test %rax,%rax\njns 1f\nxor %eax,%eax\n1:add (%rsp),%rax\n"                                       \
            "mov 8(%rsp),%rdx\nmov 16(%rsp),%rsi\nmov 24(%rsp),%rcx\n.cfi_register 16,2\n"                     \
            "lea 160(%rsp),%rsp\n.cfi_def_cfa_offset 0\n"                                                      \
            "notrack jmp *%rcx\n.cfi_endproc\n.size " #name ",.-" #name "\n.popsection")

static inline bool arch_relocation_holds_address(uint32_t type)
{
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}

static inline uintptr_t arch_plain_return_address(uintptr_t saved)
{
    return saved;
}

/* For a signal return that has no unwind data; glibc's has some on this CPU. */
static inline bool arch_is_signal_return(uintptr_t pc)
{
    (void)pc;
    return false;
}

/* Whether the 8 bytes before `pc` end with a call. */
static inline bool arch_follows_call(uintptr_t pc)
{
    const uint8_t *code = (const uint8_t *)pc;
    for (int length = 2; length <= 7; length++)
        if (code[-length] == 0xff && (code[1 - length] & 0x38) == 0x10)
            return true;
    return code[-5] == 0xe8;
}

/* The compiler would fetch the line for reading only. */
static inline __attribute__((always_inline)) void arch_prefetch_for_writing(const void *address)
{
    __asm__ volatile("prefetchw %0" : : "m"(*(const char *)address));
}

/* A copy of a new block's address that the probe left in one would hide a leak from the scan at a crash. */
static inline __attribute__((always_inline)) void arch_wipe_scratch_registers(void)
{
    __asm__ volatile(".irp r,ecx,edx,esi,edi,r8d,r9d,r10d,r11d\n xor %%\\r,%%\\r\n .endr\n pxor %%xmm0,%%xmm0"
                     :
                     :
                     : "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "xmm0", "cc", "memory");
}

static inline uintptr_t arch_thread_pointer(void)
{
    uintptr_t pointer;
    __asm__("mov %%fs:0,%0" : "=r"(pointer));
    return pointer;
}

static inline uintptr_t arch_interrupted_pc(const ucontext_t *interrupted)
{
    return interrupted->uc_mcontext.gregs[REG_RIP];
}

/* The interrupted frame, as if its instruction were a call. */
static inline struct caller arch_interrupted_frame(const ucontext_t *interrupted)
{
    const greg_t *registers = interrupted->uc_mcontext.gregs;
    return (struct caller){registers[REG_RIP] + 1, registers[REG_RSP], registers[REG_RBP]};
}

/* `has_code` tells that the interrupted instruction and the one before it can be read. */
static inline void arch_signal_context(const ucontext_t *interrupted, bool has_code, struct thread_context *context)
{
    (void)has_code;
    const mcontext_t *machine = &interrupted->uc_mcontext;
    context->stack_pointer = machine->gregs[REG_RSP] - ARCH_RED_ZONE;
    context->pc = machine->gregs[REG_RIP];
    arch_add_registers(context, machine->gregs, (REG_RSP + 1) * sizeof(uint64_t));
    /* At a system call, which leaves its return address in rcx, the vectors hold only stale values. */
    context->in_system_call = machine->gregs[REG_RCX] - context->pc <= 2;
    if (!context->in_system_call && machine->fpregs) {
        const struct _fpx_sw_bytes *extent = (const struct _fpx_sw_bytes *)(machine->fpregs + 1) - 1;
        size_t bytes = extent->magic1 == FP_XSTATE_MAGIC1 ? extent->xstate_size : sizeof *machine->fpregs;
        arch_add_registers(context, machine->fpregs, bytes < ARCH_VECTOR_STATE_BYTES ? bytes : ARCH_VECTOR_STATE_BYTES);
    }
}
