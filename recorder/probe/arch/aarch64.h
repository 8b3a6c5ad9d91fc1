/* The aarch64 side of arch.h; x86_64.h explains the names. */
#pragma once

enum {
    ARCH_ELF_MACHINE = EM_AARCH64,
    ARCH_DWARF_FP = 29,
    ARCH_DWARF_SP = 31,
    ARCH_RED_ZONE = 0,
    ARCH_CALL_BYTES = 4,
    ARCH_UNWINDS_FROM_WRAPPER = true,
    ARCH_TRAPS_AFTER_ACCESS = false,
    ARCH_THREAD_DESCRIPTOR_BYTES = 1792,
};

#define ARCH_CALL_INSTRUCTION 0xd4000001U /* svc 0 */

#define ARCH_CALLEE_SAVED                          \
    {                                              \
        19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29 \
    }

/* The frame record does not tell the caller's stack pointer here, so unwinding starts within the wrapper. */
#define ARCH_CALLER()                                                        \
    ({                                                                       \
        struct caller here_ = {.fp = (uintptr_t)__builtin_frame_address(0)}; \
        __asm__ volatile("mov %1, sp\nadr %0, . + 4"                         \
                         : "=r"(here_.pc), "=r"(here_.sp)                    \
                         : "r"(here_.fp)                                     \
                         : "x30", "memory");                                 \
        here_;                                                               \
    })

#define ARCH_EXPORT_TAIL_CALL(name, chooser)                                                           \
    __asm__(".pushsection .text\n.balign 4\n.globl " #name "\n.type " #name ",%function\n" #name ":\n" \
            ".cfi_startproc\nhint 34\n"                                                                \
            "stp x29,x30,[sp,-48]!\n.cfi_def_cfa_offset 48\n.cfi_offset 29,-48\n.cfi_offset 30,-40\n"  \
            "stp x0,x1,[sp,16]\nstr x2,[sp,32]\n"                                                      \
            "bl " #chooser "\nmov x16,x0\n"                                                            \
            "ldp x0,x1,[sp,16]\nldr x2,[sp,32]\n"                                                      \
            "ldp x29,x30,[sp],48\n.cfi_def_cfa_offset 0\n.cfi_restore 29\n.cfi_restore 30\n"           \
            "br x16\n.cfi_endproc\n.size " #name ",.-" #name "\n.popsection")

#define ARCH_DEFINE_STACK_SWITCH(name)                                                                              \
    __asm__(".pushsection .text\n.balign 4\n.globl " #name "\n.hidden " #name "\n.type " #name ",%function\n" #name \
            ":\n"                                                                                                   \
            ".cfi_startproc\n"                                                                                      \
            "stp x29,x30,[sp,-16]!\n.cfi_def_cfa_offset 16\n.cfi_offset 29,-16\n.cfi_offset 30,-8\n"                \
            "mov x29,sp\n.cfi_def_cfa_register 29\n"                                                                \
            "mov sp,x2\nblr x1\nmov sp,x29\n"                                                                       \
            "ldp x29,x30,[sp],16\n.cfi_def_cfa 31,0\n.cfi_restore 29\n.cfi_restore 30\n"                            \
            "ret\n.cfi_endproc\n.size " #name ",.-" #name "\n.popsection")

/* No register is free to carry the way back, so nothing is sent there. */
#define ARCH_DEFINE_TRANSFER_FINISHER(name)               \
    __attribute__((visibility("hidden"))) void name(void) \
    {                                                     \
    }                                                     \
    void name(void)

static inline bool arch_relocation_holds_address(uint32_t type)
{
    return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT || type == R_AARCH64_ABS64;
}

/* Pointer authentication signs a return address in the bits above the address space. */
static inline uintptr_t arch_plain_return_address(uintptr_t saved)
{
    return saved & FRAME_ADDRESS_MASK;
}

static inline bool arch_is_signal_return(uintptr_t pc)
{
    const uint32_t load_call_number = 0xd2801168;
    const uint32_t *code = (const uint32_t *)pc;
    return pc % 4 == 0 && code[0] == load_call_number && code[1] == ARCH_CALL_INSTRUCTION;
}

static inline bool arch_follows_call(uintptr_t pc)
{
    uint32_t before = pc % 4 ? 0 : ((const uint32_t *)pc)[-1];
    return (before & 0xfc000000) == 0x94000000 || (before & 0xfefff000) == 0xd63f0000;
}

static inline __attribute__((always_inline)) void arch_prefetch_for_writing(const void *address)
{
    __builtin_prefetch(address, 1);
}

static inline __attribute__((always_inline)) void arch_wipe_scratch_registers(void)
{
    __asm__ volatile(".irp r,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n mov x\\r,xzr\n .endr\n movi v0.2d,0"
                     :
                     :
                     : "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15",
                       "v0", "memory");
}

static inline uintptr_t arch_thread_pointer(void)
{
    return (uintptr_t)__builtin_thread_pointer();
}

static inline uintptr_t arch_interrupted_pc(const ucontext_t *interrupted)
{
    return interrupted->uc_mcontext.pc;
}

static inline struct caller arch_interrupted_frame(const ucontext_t *interrupted)
{
    const mcontext_t *machine = &interrupted->uc_mcontext;
    return (struct caller){machine->pc + 1, machine->sp, machine->regs[29]};
}

/* At a system call, the vectors that a function need not preserve hold only stale values. */
static inline void arch_add_vectors(struct thread_context *context, const void *vectors)
{
    enum { VECTOR_BYTES = 16, VECTORS = 32, FIRST_PRESERVED = 8, PRESERVED = 8 };
    if (context->in_system_call)
        arch_add_registers(context, (const char *)vectors + FIRST_PRESERVED * VECTOR_BYTES, PRESERVED * VECTOR_BYTES);
    else
        arch_add_registers(context, vectors, VECTORS * VECTOR_BYTES);
}

static inline void arch_signal_context(const ucontext_t *interrupted, bool has_code, struct thread_context *context)
{
    const mcontext_t *machine = &interrupted->uc_mcontext;
    const uint32_t *code = (const uint32_t *)machine->pc;
    context->stack_pointer = machine->sp;
    context->pc = machine->pc;
    context->in_system_call = has_code && (code[-1] == ARCH_CALL_INSTRUCTION || code[0] == ARCH_CALL_INSTRUCTION);
    arch_add_registers(context, machine->regs, sizeof machine->regs);
    /* The vectors are the first reserved record. */
    arch_add_vectors(context, ((const struct fpsimd_context *)machine->__reserved)->vregs);
}
