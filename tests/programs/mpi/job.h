/* What the MPI test programs share. A comment "expect:" above a function lists what must be reported in it on each
 * rank, and "strict:" what strict mode adds. Nothing may be reported anywhere else. */
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __clang__
#define CASE static __attribute__((noinline, disable_tail_calls)) void
#else
#define CASE static __attribute__((noipa, optimize("no-optimize-sibling-calls"))) void
#endif
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")
#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))
#define WORLD MPI_COMM_WORLD

static int rank, ranks, peer;

static inline void begin(int level)
{
    int provided;
    MPI_Init_thread(NULL, NULL, level, &provided);
    REQUIRE(provided >= level);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    peer = ranks - 1 - rank;
}

static inline void finish(MPI_Request *request)
{
    MPI_Wait(request, MPI_STATUS_IGNORE);
}

static inline void finish_all(int count, MPI_Request *requests)
{
    MPI_Status *volatile none = MPI_STATUSES_IGNORE;
    MPI_Waitall(count, requests, none);
}

/* The compiler knows nothing about the block. */
static inline void *filled(size_t bytes)
{
    void *block = memset(malloc(bytes), 1, bytes);
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}
