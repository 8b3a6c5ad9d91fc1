#include "recorder/symbols/mailbox.h"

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
    mail_handler *handler;
    size_t size; /* with the envelope */
};

struct page {
    _Atomic(struct page *) next;
    atomic_size_t posted;
    size_t capacity;
    char bytes[];
};

struct mailbox {
    struct page *last;
    size_t drafted;
    atomic_bool asleep;
    char apart[CACHE_LINE];

    struct page *first;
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

static struct page *page_create(size_t least)
{
    size_t capacity = least > PAGE_BYTES ? least : PAGE_BYTES;
    struct page *page = memory_resize(NULL, 1, sizeof *page + capacity);
    atomic_init(&page->next, NULL);
    atomic_init(&page->posted, 0);
    page->capacity = capacity;
    return page;
}

static bool has_mail(struct mailbox *box)
{
    return box->handled < box->first->posted || box->first->next;
}

static void handle_mail(struct mailbox *box)
{
    while (has_mail(box)) {
        struct page *page = box->first, *next = page->next;
        for (size_t end = page->posted; box->handled < end;) {
            const struct envelope *envelope = (const void *)(page->bytes + box->handled);
            envelope->handler(box->owner, envelope + 1);
            box->handled += envelope->size;
        }
        if (next) {
            free(page);
            box->first = next;
            box->handled = 0;
        }
    }
    box->on_idle(box->owner);
}

/* A nap lets messages gather without anyone having to wake the thread. Only a quiet nap turns into sleep. */
static void rest(struct mailbox *box)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += NAP_NANOSECONDS;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    if (pthread_cond_timedwait(&box->wake, &box->lock, &until) == 0 || box->rounds_asked != box->rounds_done)
        return;
    box->asleep = true;
    if (!has_mail(box))
        pthread_cond_wait(&box->wake, &box->lock);
    box->asleep = false;
}

static void *serve(void *context)
{
    struct mailbox *box = context;
    pthread_setname_np(pthread_self(), "namer");
    pthread_mutex_lock(&box->lock);
    for (;;) {
        if (box->rounds_asked == box->rounds_done)
            rest(box);
        uint64_t round = box->rounds_asked;
        bool stopping = box->stopping;
        pthread_mutex_unlock(&box->lock);
        handle_mail(box);
        if (stopping)
            return NULL;
        pthread_mutex_lock(&box->lock);
        box->rounds_done = round;
        pthread_cond_signal(&box->done);
    }
}

struct mailbox *mailbox_start(void *owner, void (*on_idle)(void *owner))
{
    struct mailbox *box = memory_zeroed(1, sizeof *box);
    box->first = box->last = page_create(0);
    box->owner = owner;
    box->on_idle = on_idle;
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&box->wake, &monotonic);
    pthread_cond_init(&box->done, NULL);
    pthread_mutex_init(&box->lock, NULL);

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    box->threaded = pthread_create(&box->thread, NULL, serve, box) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return box;
}

void *mailbox_draft(struct mailbox *box, mail_handler *handler, size_t size)
{
    size = sizeof(struct envelope) + ((size + 7) & ~(size_t)7);
    if (box->drafted + size > box->last->capacity) {
        struct page *page = page_create(size);
        box->last->next = page;
        box->last = page;
        box->drafted = 0;
    }
    struct envelope *envelope = (void *)(box->last->bytes + box->drafted);
    *envelope = (struct envelope){handler, size};
    box->drafted += size;
    return envelope + 1;
}

static void ask_for_round(struct mailbox *box, bool last)
{
    pthread_mutex_lock(&box->lock);
    box->rounds_asked++;
    box->stopping = last;
    box->asleep = false;
    pthread_mutex_unlock(&box->lock);
    pthread_cond_signal(&box->wake);
}

void mailbox_hurry(struct mailbox *box)
{
    ask_for_round(box, false);
}

/* Without a fence this can miss a thread that is just falling asleep. The message then waits for the next one, or
 * for mailbox_wait, which is cheaper than stalling the poster every time. */
void mailbox_post(struct mailbox *box)
{
    atomic_store_explicit(&box->last->posted, box->drafted, memory_order_release);
    if (atomic_load_explicit(&box->asleep, memory_order_relaxed))
        mailbox_hurry(box);
}

void mailbox_wait(struct mailbox *box)
{
    if (!box->threaded) {
        handle_mail(box);
        return;
    }
    mailbox_hurry(box);
    pthread_mutex_lock(&box->lock);
    while (box->rounds_done != box->rounds_asked)
        pthread_cond_wait(&box->done, &box->lock);
    pthread_mutex_unlock(&box->lock);
}

void mailbox_stop(struct mailbox *box)
{
    ask_for_round(box, true);
    if (box->threaded)
        pthread_join(box->thread, NULL);
    else
        handle_mail(box);
    free(box->first);
    free(box);
}
