/* The shared memory between the probes and the collector, which owns it. It is System V memory, marked for removal
 * at birth: it needs no descriptor, ignores the file size limit, and ends with its last user.
 *
 * One lobby serves a whole recording. Each program image has a channel, which holds the ring of its first thread;
 * further rings come in segments of 1, 2, 4... The collector trusts nothing that it reads here. */
#pragma once

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Holds "ID:TOKEN", with ":hide" appended where the probe put it into an environment that lacked it. */
#define LOBBY_VARIABLE "LEAKTRAIL_LOBBY"
#define LOBBY_MAGIC 0x316c696172746b6cU
#define OWN_CACHE_LINE _Alignas(128)

enum {
    LOBBY_SEATS = 64,
    MAX_SEGMENTS = 16,
    MAX_RINGS = 1 << MAX_SEGMENTS,
    FIRST_RING_WORDS = 512 << 10,
    LATER_RING_WORDS = 64 << 10,
    RING_HEADER_BYTES = 1600 << 10, /* struct ring, then the probe's own state for the thread */
    CHANNEL_HEADER_BYTES = 1024,
    MAX_MODULES = 4096,
    MAX_STACK_FRAMES = 1024,
    MAX_RECORD_WORDS = 4096,
    ORDER_STRIPE_BITS = 14,
    ORDER_STRIPES = 1 << ORDER_STRIPE_BITS,
};

enum seat_state { SEAT_FREE, SEAT_TAKEN, SEAT_WANTS_CHANNEL, SEAT_WANTS_SNAPSHOT, SEAT_ANSWERED };
enum collector_state { COLLECTOR_BUSY, COLLECTOR_CALLED, COLLECTOR_NAPPING, COLLECTOR_IDLE };
enum ring_wait { RING_RUNNING, RING_AWAITS_ROOM, RING_AWAITS_ANSWER };
enum { GATE_FORK = 1, GATE_SCAN = 2 };

/* Where a process that has no ring yet asks a question. */
struct seat {
    _Atomic uint32_t state;
    _Atomic int32_t asker;
    int32_t pid; /* that the question is about */
    uint32_t uid;
    int32_t answer; /* a channel's id or a scan's number; negative for a refusal */
    char refusal[112];
};

struct lobby {
    uint64_t magic, token;
    uint32_t owner;
    bool free_stacks;
    uint8_t buffers;       /* enum buffer_checks */
    pthread_mutex_t alive; /* robust, and held by the collector: the kernel marks it when that dies */
    /* Changes every millisecond while events flow. A thread that sees a new value reads the clock. */
    OWN_CACHE_LINE _Atomic uint32_t tick;
    OWN_CACHE_LINE _Atomic uint32_t collector; /* enum collector_state; the collector sleeps on it */
    _Atomic uint32_t seats_waiting;
    struct seat seats[LOBBY_SEATS];
    char trace_path[PATH_MAX];
};

struct channel {
    _Atomic uint32_t gate; /* while set, threads wait after each heap event */
    OWN_CACHE_LINE _Atomic uint32_t ring_count;
    _Atomic uint32_t segments_wanted, segment_count;
    _Atomic uint32_t gave_up; /* the probe could not get a ring and stopped recording */
    _Atomic uint32_t closed;  /* the collector reads no further */
    _Atomic uint32_t was_attached;
    int32_t segments[MAX_SEGMENTS];
};

/* Head and tail count words and wrap around. The tail passes a request only once it has been served. */
struct ring {
    _Atomic uint32_t head;
    OWN_CACHE_LINE _Atomic uint32_t tail;
    _Atomic uint32_t waiting; /* enum ring_wait; the thread sleeps on it until the collector resets it */
    int64_t answer;
};

static inline uint32_t ring_word_count(uint32_t index)
{
    return index ? LATER_RING_WORDS : FIRST_RING_WORDS;
}

static inline size_t ring_bytes(uint32_t index)
{
    return RING_HEADER_BYTES + ring_word_count(index) * sizeof(uint64_t);
}

static inline uint64_t *ring_words(struct ring *ring)
{
    return (uint64_t *)((char *)ring + RING_HEADER_BYTES);
}

/* Of any ring but the first. */
static inline uint32_t ring_segment(uint32_t index)
{
    return 31 - __builtin_clz(index);
}

static inline struct ring *ring_find(struct channel *channel, void *const segments[], uint32_t index)
{
    if (!index)
        return (struct ring *)((char *)channel + CHANNEL_HEADER_BYTES);
    uint32_t segment = ring_segment(index);
    return (struct ring *)((char *)segments[segment] + (index - (1U << segment)) * ring_bytes(index));
}

/* Events are ordered within a stripe of keys (see order.h). Nearby addresses share one, so that threads with arenas of
 * their own seldom touch the same. */
static inline uint32_t order_stripe(uint64_t key)
{
    return (uint32_t)((key >> 16) * 0x9e3779b97f4a7c15U >> (64 - ORDER_STRIPE_BITS));
}

static inline uint64_t clock_microseconds(void)
{
    struct timespec now;
    /* Before glibc 2.31, clock_gettime crashes until libc's constructor has run, which also sets the environment. */
    if (environ)
        clock_gettime(CLOCK_MONOTONIC, &now);
    else
        syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

/* These two leave errno alone. */
static inline void futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t microseconds)
{
    int saved = errno;
    struct timespec limit = {(time_t)(microseconds / 1000000), (long)(microseconds % 1000000 * 1000)};
    syscall(SYS_futex, word, FUTEX_WAIT, expected, &limit, NULL, 0);
    errno = saved;
}

static inline void futex_wake(_Atomic uint32_t *word)
{
    int saved = errno;
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
    errno = saved;
}

static inline bool lobby_is_open(struct lobby *lobby)
{
    return __atomic_load_n(&lobby->alive.__data.__lock, __ATOMIC_RELAXED) & FUTEX_TID_MASK;
}

static inline void lobby_wake_collector(struct lobby *lobby)
{
    if (atomic_exchange(&lobby->collector, COLLECTOR_CALLED) >= COLLECTOR_NAPPING)
        futex_wake(&lobby->collector);
}

/* Waits for `word` to differ from `value`, or for a while. Returns false once the collector is gone. */
static inline bool lobby_await(struct lobby *lobby, _Atomic uint32_t *word, uint32_t value)
{
    lobby_wake_collector(lobby);
    futex_wait(word, value, 50000);
    return lobby_is_open(lobby);
}

/* Asks from a free seat and copies the answered seat to `reply`. Returns false if the collector is gone. */
static inline bool lobby_ask(struct lobby *lobby, enum seat_state question, pid_t pid, struct seat *reply)
{
    for (uint32_t attempt = 0; lobby_is_open(lobby); attempt++) {
        struct seat *seat = &lobby->seats[attempt % LOBBY_SEATS];
        uint32_t state = SEAT_FREE;
        if (!atomic_compare_exchange_strong(&seat->state, &state, SEAT_TAKEN)) {
            if (attempt >= LOBBY_SEATS)
                futex_wait(&seat->state, state, 1000);
            continue;
        }
        seat->asker = getpid();
        seat->pid = pid;
        seat->uid = geteuid();
        seat->state = question;
        lobby->seats_waiting = true;
        while (seat->state == question && lobby_await(lobby, &seat->state, question))
            ;
        *reply = *seat;
        seat->asker = 0;
        seat->state = SEAT_FREE;
        return reply->state == SEAT_ANSWERED;
    }
    return false;
}
