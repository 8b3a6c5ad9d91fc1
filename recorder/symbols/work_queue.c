#include "recorder/symbols/work_queue.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#include "format/base/memory.h"

enum { PAGE_BYTES = 60 << 10, NAP_NANOSECONDS = 10000000, CACHE_LINE = 64 };

struct envelope {
    message_handler *handler;
    size_t size; /* with the envelope */
};

struct queue_page {
    _Atomic(struct queue_page *) next;
    atomic_size_t posted;
    size_t capacity;
    char bytes[];
};

struct work_queue {
    struct queue_page *last;
    size_t drafted;
    atomic_bool asleep;
    char apart[CACHE_LINE];

    struct queue_page *first;
    size_t handled;
    void *owner;
    void (*on_idle)(void *owner);

    pthread_t thread;
    bool threaded; /* if no thread could be had, the poster handles the messages when it waits */
    pthread_mutex_t lock;
    pthread_cond_t wake, done;
    uint64_t rounds_asked, rounds_done;
    bool stopping;
};

static struct queue_page *page_create(size_t least)
{
    size_t capacity = least > PAGE_BYTES ? least : PAGE_BYTES;
    struct queue_page *page = memory_resize(NULL, 1, sizeof *page + capacity);
    atomic_init(&page->next, NULL);
    atomic_init(&page->posted, 0);
    page->capacity = capacity;
    return page;
}

static bool has_messages(struct work_queue *queue)
{
    return queue->handled < queue->first->posted || queue->first->next;
}

static void handle_messages(struct work_queue *queue)
{
    while (has_messages(queue)) {
        struct queue_page *page = queue->first, *next = page->next;
        for (size_t end = page->posted; queue->handled < end;) {
            const struct envelope *envelope = (const void *)(page->bytes + queue->handled);
            envelope->handler(queue->owner, envelope + 1);
            queue->handled += envelope->size;
        }
        if (next) {
            free(page);
            queue->first = next;
            queue->handled = 0;
        }
    }
    queue->on_idle(queue->owner);
}

/* A nap lets messages gather without anyone having to wake the thread. Only a quiet nap turns into sleep. */
static void rest(struct work_queue *queue)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += NAP_NANOSECONDS;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    if (pthread_cond_timedwait(&queue->wake, &queue->lock, &until) == 0 || queue->rounds_asked != queue->rounds_done)
        return;
    queue->asleep = true;
    if (!has_messages(queue))
        pthread_cond_wait(&queue->wake, &queue->lock);
    queue->asleep = false;
}

static void *serve(void *context)
{
    struct work_queue *queue = context;
    pthread_setname_np(pthread_self(), "namer");
    pthread_mutex_lock(&queue->lock);
    for (;;) {
        if (queue->rounds_asked == queue->rounds_done)
            rest(queue);
        uint64_t round = queue->rounds_asked;
        bool stopping = queue->stopping;
        pthread_mutex_unlock(&queue->lock);
        handle_messages(queue);
        if (stopping)
            return NULL;
        pthread_mutex_lock(&queue->lock);
        queue->rounds_done = round;
        pthread_cond_signal(&queue->done);
    }
}

struct work_queue *work_queue_start(void *owner, void (*on_idle)(void *owner))
{
    struct work_queue *queue = memory_zeroed(1, sizeof *queue);
    queue->first = queue->last = page_create(0);
    queue->owner = owner;
    queue->on_idle = on_idle;
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&queue->wake, &monotonic);
    pthread_cond_init(&queue->done, NULL);
    pthread_mutex_init(&queue->lock, NULL);

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    queue->threaded = pthread_create(&queue->thread, NULL, serve, queue) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return queue;
}

void *work_queue_draft(struct work_queue *queue, message_handler *handler, size_t size)
{
    size = sizeof(struct envelope) + ((size + 7) & ~(size_t)7);
    if (queue->drafted + size > queue->last->capacity) {
        struct queue_page *page = page_create(size);
        queue->last->next = page;
        queue->last = page;
        queue->drafted = 0;
    }
    struct envelope *envelope = (void *)(queue->last->bytes + queue->drafted);
    *envelope = (struct envelope){handler, size};
    queue->drafted += size;
    return envelope + 1;
}

static void ask_for_round(struct work_queue *queue, bool last)
{
    pthread_mutex_lock(&queue->lock);
    queue->rounds_asked++;
    queue->stopping = last;
    queue->asleep = false;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->wake);
}

void work_queue_hurry(struct work_queue *queue)
{
    ask_for_round(queue, false);
}

/* Without a fence this can miss a thread that is just falling asleep. The message then waits for the next one, or
 * for work_queue_wait, which is cheaper than stalling the poster every time. */
void work_queue_post(struct work_queue *queue)
{
    atomic_store_explicit(&queue->last->posted, queue->drafted, memory_order_release);
    if (atomic_load_explicit(&queue->asleep, memory_order_relaxed))
        work_queue_hurry(queue);
}

void work_queue_wait(struct work_queue *queue)
{
    if (!queue->threaded) {
        handle_messages(queue);
        return;
    }
    work_queue_hurry(queue);
    pthread_mutex_lock(&queue->lock);
    while (queue->rounds_done != queue->rounds_asked)
        pthread_cond_wait(&queue->done, &queue->lock);
    pthread_mutex_unlock(&queue->lock);
}

void work_queue_stop(struct work_queue *queue)
{
    ask_for_round(queue, true);
    if (queue->threaded)
        pthread_join(queue->thread, NULL);
    else
        handle_messages(queue);
    free(queue->first);
    free(queue);
}
