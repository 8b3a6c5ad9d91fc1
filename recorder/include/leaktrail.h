/* Tells leaktrail what it cannot see for itself; see leaktrail.h(3). There is nothing to link. When the program is not
 * being recorded, each call costs a load and a branch. With LEAKTRAIL_DISABLE defined, and where leaktrail does not
 * run, it costs nothing. Arguments are always evaluated, once each. You may copy this file into your project. */
#ifndef LEAKTRAIL_H
#define LEAKTRAIL_H

/* Handles of your own. `type` is a text such as "texture_t", and `handle` an integer or a pointer. */
#define leaktrail_acquire(type, handle) LEAKTRAIL_TELL_(LEAKTRAIL_ACQUIRE_, type, handle, 0, 0)
#define leaktrail_release(type, handle) LEAKTRAIL_TELL_(LEAKTRAIL_RELEASE_, type, handle, 0, 0)
#define leaktrail_use(type, handle) LEAKTRAIL_TELL_(LEAKTRAIL_USE_, type, handle, 0, 0)
#define leaktrail_label(type, handle, text) LEAKTRAIL_TELL_(LEAKTRAIL_LABEL_, type, handle, LEAKTRAIL_TEXT_(text), 0)
#define leaktrail_ignore_handle(type, handle) LEAKTRAIL_TELL_(LEAKTRAIL_IGNORE_HANDLE_, type, handle, 0, 0)

/* Memory from an allocator of your own. `pool` is any pointer that stands for it. */
#define leaktrail_pool_allocate(pool, type, address, size) \
    LEAKTRAIL_TELL_(LEAKTRAIL_POOL_ALLOCATE_, type, address, pool, size)
#define leaktrail_pool_free(pool, address) LEAKTRAIL_TELL_(LEAKTRAIL_POOL_FREE_, "", address, pool, 0)
#define leaktrail_pool_clear(pool) LEAKTRAIL_TELL_(LEAKTRAIL_POOL_CLEAR_, "", 0, pool, 0)

/* Lends a buffer to asynchronous code, which gives it the checks of an MPI buffer. Until it is taken back, the program
 * may read it or may not touch it. Gives an unsigned long by which to take it back. */
#define LEAKTRAIL_READ_ONLY 0
#define LEAKTRAIL_NO_ACCESS 1
#define leaktrail_lend(address, size, access) LEAKTRAIL_ASK_(LEAKTRAIL_LEND_, "", address, size, access)
#define leaktrail_take_back(loan) LEAKTRAIL_TELL_(LEAKTRAIL_TAKE_BACK_, "", loan, 0, 0)

/* Names the type of a heap block. */
#define leaktrail_type(block, type) LEAKTRAIL_TELL_(LEAKTRAIL_TYPE_, type, block, 0, 0)
/* What starts at this address is no leak, nor is what it holds. */
#define leaktrail_ignore(address) LEAKTRAIL_TELL_(LEAKTRAIL_IGNORE_, "", address, 0, 0)
/* Names this moment. */
#define leaktrail_mark(name) LEAKTRAIL_TELL_(LEAKTRAIL_MARK_, name, 0, 0, 0)
/* Has the process scanned for leaks now. Gives the scan's number, or 0 if there was none. */
#define leaktrail_scan() leaktrail_number_(LEAKTRAIL_ASK_(LEAKTRAIL_SCAN_, "", 0, 0, 0))
#define leaktrail_is_recording() leaktrail_number_(LEAKTRAIL_ASK_(LEAKTRAIL_IS_RECORDING_, "", 0, 0, 0))

/* The rest is not for direct use. These numbers are compiled into programs: append only. */
enum leaktrail_operation_ {
    LEAKTRAIL_IS_RECORDING_,
    LEAKTRAIL_ACQUIRE_,
    LEAKTRAIL_RELEASE_,
    LEAKTRAIL_USE_,
    LEAKTRAIL_LABEL_,
    LEAKTRAIL_IGNORE_HANDLE_,
    LEAKTRAIL_POOL_ALLOCATE_,
    LEAKTRAIL_POOL_FREE_,
    LEAKTRAIL_POOL_CLEAR_,
    LEAKTRAIL_TYPE_,
    LEAKTRAIL_IGNORE_,
    LEAKTRAIL_MARK_,
    LEAKTRAIL_SCAN_,
    LEAKTRAIL_LEND_,
    LEAKTRAIL_TAKE_BACK_
};

#ifdef __GNUC__
#if __INCLUDE_LEVEL__
#pragma GCC system_header
#endif
/* A function, so that its result may go unused without a warning. */
static __inline__ __attribute__((__unused__)) int leaktrail_number_(unsigned long answer)
{
    return (int)answer;
}
#else
#define leaktrail_number_(answer) ((int)(answer))
#endif

#define LEAKTRAIL_TELL_(operation, text, a, b, c) ((void)LEAKTRAIL_ASK_(operation, text, a, b, c))

#if defined(__GNUC__) && defined(__linux__) && defined(__LP64__) && !defined(LEAKTRAIL_DISABLE)

#ifdef __cplusplus
extern "C" {
#endif
typedef unsigned long leaktrail_entry_(int, const char *, unsigned long, unsigned long, unsigned long);
extern leaktrail_entry_ *leaktrail_probe_ __attribute__((__visibility__("hidden")));
#ifdef __cplusplus
}
#endif

/* An ELF note says where the pointer is, and the probe fills that in before the module's constructors run. Unlike a
 * weak symbol, this works without PIE, and nothing is exported. */
__asm__(".hidden leaktrail_probe_\n"
        ".comm leaktrail_probe_, 8, 8\n"
        ".pushsection .note.leaktrail, \"a\", %note\n"
        ".balign 4\n"
        ".long 10, 4, 1\n"
        ".asciz \"leaktrail\"\n"
        ".balign 4\n"
        ".long leaktrail_probe_ - .\n"
        ".popsection");

#define LEAKTRAIL_TEXT_(text)                \
    __extension__({                          \
        const char *leaktrail_label_ = text; \
        leaktrail_label_;                    \
    })

/* No function, so that no frame of it shows in a stack. The empty statement keeps the caller's from being left out. */
#define LEAKTRAIL_ASK_(operation, text, a, b, c)                                                        \
    __extension__({                                                                                     \
        const char *leaktrail_text_ = text;                                                             \
        unsigned long leaktrail_a_ = (unsigned long)(a), leaktrail_b_ = (unsigned long)(b);             \
        unsigned long leaktrail_c_ = (unsigned long)(c), leaktrail_answer_ = 0;                         \
        if (__builtin_expect(!!leaktrail_probe_, 0)) {                                                  \
            leaktrail_answer_ =                                                                         \
                leaktrail_probe_(operation, leaktrail_text_, leaktrail_a_, leaktrail_b_, leaktrail_c_); \
            __asm__ __volatile__("");                                                                   \
        }                                                                                               \
        leaktrail_answer_;                                                                              \
    })

#else

#define LEAKTRAIL_TEXT_(text) (text)
#define LEAKTRAIL_ASK_(operation, text, a, b, c) ((void)(text), (void)(a), (void)(b), (void)(c), 0)

#endif
#endif
