/* Every call that makes or releases a heap block, by linkage name. The probe generates its wrappers from these
 * tables and the collector its entry frames. In the expressions, a to d are the call's arguments. */
#pragma once

enum heap_family { FAMILY_MALLOC, FAMILY_NEW, FAMILY_NEW_ARRAY };

/* clang-format off */

/* Exported by the probe. */
#define STANDARD_CALLS(X) \
    X(malloc) X(calloc) X(realloc) X(reallocarray) X(memalign) X(aligned_alloc) X(posix_memalign) X(valloc) \
    X(pvalloc) X(free)

/* X(name, family, alignment) */
#define NEW_OPERATORS(X)                                 \
    X(_Znwm, FAMILY_NEW, 0)                              \
    X(_ZnwmRKSt9nothrow_t, FAMILY_NEW, 0)                \
    X(_ZnwmSt11align_val_t, FAMILY_NEW, b)               \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, FAMILY_NEW, b) \
    X(_Znam, FAMILY_NEW_ARRAY, 0)                        \
    X(_ZnamRKSt9nothrow_t, FAMILY_NEW_ARRAY, 0)          \
    X(_ZnamSt11align_val_t, FAMILY_NEW_ARRAY, b)         \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, FAMILY_NEW_ARRAY, b)

/* X(name, family) */
#define DELETE_OPERATORS(X)                            \
    X(_ZdlPv, FAMILY_NEW)                              \
    X(_ZdlPvm, FAMILY_NEW)                             \
    X(_ZdlPvRKSt9nothrow_t, FAMILY_NEW)                \
    X(_ZdlPvSt11align_val_t, FAMILY_NEW)               \
    X(_ZdlPvmSt11align_val_t, FAMILY_NEW)              \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t, FAMILY_NEW) \
    X(_ZdaPv, FAMILY_NEW_ARRAY)                        \
    X(_ZdaPvm, FAMILY_NEW_ARRAY)                       \
    X(_ZdaPvRKSt9nothrow_t, FAMILY_NEW_ARRAY)          \
    X(_ZdaPvSt11align_val_t, FAMILY_NEW_ARRAY)         \
    X(_ZdaPvmSt11align_val_t, FAMILY_NEW_ARRAY)        \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t, FAMILY_NEW_ARRAY)

/* The rest are extensions of jemalloc, tcmalloc and mimalloc, hooked only in an allocator that defines them. */

/* X(name, size, whether the block comes filled) */
#define EXTENDED_ALLOCATIONS(X)             \
    X(mallocx, a, b &MALLOCX_ZERO)          \
    X(tc_malloc, a, false)                  \
    X(tc_malloc_skip_new_handler, a, false) \
    X(tc_calloc, (a) * (b), true)           \
    X(tc_memalign, b, false)                \
    X(tc_valloc, a, false)                  \
    X(tc_new, a, false)                     \
    X(tc_new_nothrow, a, false)             \
    X(tc_newarray, a, false)                \
    X(tc_newarray_nothrow, a, false)        \
    X(mi_malloc, a, false)                  \
    X(mi_malloc_small, a, false)            \
    X(mi_mallocn, (a) * (b), false)         \
    X(mi_malloc_aligned, a, false)          \
    X(mi_zalloc, a, true)                   \
    X(mi_zalloc_small, a, true)             \
    X(mi_zalloc_aligned, a, true)           \
    X(mi_calloc, (a) * (b), true)           \
    X(mi_calloc_aligned, (a) * (b), true)   \
    X(mi_memalign, b, false)                \
    X(mi_aligned_alloc, b, false)           \
    X(mi_new, a, false)                     \
    X(mi_new_n, (a) * (b), false)           \
    X(mi_new_nothrow, a, false)             \
    X(mi_new_aligned, a, false)

/* X(name, whether the text that it returns is a new block) */
#define EXTENDED_TEXT_COPIES(X) \
    X(strdup, true) X(strndup, true) X(realpath, !b) X(mi_strdup, true) X(mi_strndup, true) X(mi_realpath, !b)

/* X(name, size); the block is a. */
#define EXTENDED_RESIZES(X)   \
    X(rallocx, b)             \
    X(tc_realloc, b)          \
    X(mi_realloc, b)          \
    X(mi_reallocn, (b) * (c)) \
    X(mi_realloc_aligned, b)  \
    X(mi_rezalloc, b)         \
    X(mi_recalloc, (b) * (c))

#define EXTENDED_FREES(X) \
    X(dallocx) X(sdallocx) X(free_sized) X(free_aligned_sized) X(cfree) X(tc_free) X(tc_free_sized) X(tc_cfree) \
    X(tc_delete) X(tc_delete_sized) X(tc_deletearray) X(tc_deletearray_sized) X(mi_free) X(mi_free_size) \
    X(mi_free_aligned) X(mi_free_size_aligned)

/* Calls that tell the program how much of a block it may use. They make no event. */
#define EXTENDED_SIZE_QUERIES(X) \
    X(sallocx) X(nallocx) X(tc_malloc_size) X(tc_nallocx) X(mi_usable_size) X(mi_good_size)

/* X(name, ...) for the calls of FAMILY_MALLOC. */
#define MALLOC_FAMILY_CALLS(X) \
    STANDARD_CALLS(X) EXTENDED_ALLOCATIONS(X) EXTENDED_TEXT_COPIES(X) EXTENDED_RESIZES(X) EXTENDED_FREES(X) \
    X(xallocx) X(tc_posix_memalign) X(mi_posix_memalign)

enum heap_call {
#define X(name, ...) CALL_##name,
    MALLOC_FAMILY_CALLS(X) NEW_OPERATORS(X) DELETE_OPERATORS(X)
#undef X
    HEAP_CALL_COUNT
};

/* clang-format on */
