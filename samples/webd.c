/* A second in the life of a small web server, without the sockets. It has four faults to find:
 *
 *   - a session that ends by timeout is unlinked but never freed, and takes its strings and its cart with it;
 *   - the page cache is keyed by the whole URL, tracking parameter included, so it only ever grows;
 *   - each key rotation leaves a descriptor open;
 *   - the upload's timer is cancelled twice.
 *
 * The upload itself makes the peak, and is no leak. Only the timers and the mark need leaktrail.h. */
#include <fcntl.h>
#include <leaktrail.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum { TICKS = 500, BUCKETS = 1024, MAX_CONNECTIONS = 256, SESSION_TICKS = 40, UPLOAD_BEGINS = 230, UPLOAD_ENDS = 320 };

struct item {
    struct item *next;
    unsigned product, quantity;
};

struct session {
    struct session *next;
    char *user, *token;
    struct item *cart;
    int last_seen;
    char preferences[984];
};

struct page {
    size_t length;
    char html[];
};

struct entry {
    struct entry *next;
    char *key;
    struct page *page;
};

struct cache {
    struct entry *buckets[BUCKETS];
    size_t hits, misses;
};

struct connection {
    int closes_at;
    char *request;
    unsigned char window[8192];
};

struct chunk {
    struct chunk *next;
    unsigned char data[48 << 10];
};

struct cache *g_cache;
struct session *g_sessions;
struct connection *g_connections[MAX_CONNECTIONS];
struct chunk *g_upload;
unsigned char g_key[16];

static NOINLINE void *xmalloc(size_t size)
{
    void *block = malloc(size);
    if (!block) {
        perror("webd");
        exit(1);
    }
    return block;
}

static NOINLINE char *xstrdup(const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(xmalloc(size), text, size);
}

/* The same traffic on every run. */
static unsigned dice(unsigned sides)
{
    static unsigned long long state = 1;
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (state >> 33) % sides;
}

static NOINLINE void cache_create(void)
{
    g_cache = xmalloc(sizeof *g_cache);
    *g_cache = (struct cache){0};
}

static NOINLINE struct page *render_page(const char *url)
{
    size_t size = 200 + dice(400);
    struct page *page = xmalloc(sizeof *page + size);
    page->length = snprintf(page->html, size, "<html><title>%s</title></html>", url);
    return page;
}

static NOINLINE const struct page *cache_fetch(const char *url)
{
    unsigned hash = 5381;
    for (const char *c = url; *c; c++)
        hash = hash * 33 + (unsigned char)*c;
    struct entry **bucket = &g_cache->buckets[hash % BUCKETS];
    for (struct entry *known = *bucket; known; known = known->next) {
        if (strcmp(known->key, url) == 0) {
            g_cache->hits++;
            return known->page;
        }
    }
    struct entry *entry = xmalloc(sizeof *entry);
    entry->key = xstrdup(url);
    entry->page = render_page(url);
    entry->next = *bucket;
    *bucket = entry;
    g_cache->misses++;
    return entry->page;
}

static NOINLINE void cart_add(struct session *session, unsigned product)
{
    struct item *item = xmalloc(sizeof *item);
    *item = (struct item){session->cart, product, 1};
    session->cart = item;
}

static NOINLINE struct session *session_new(const char *user, int now)
{
    char token[65];
    snprintf(token, sizeof token, "%032x%032x", dice(1U << 30), g_key[0]);
    struct session *session = xmalloc(sizeof *session);
    session->user = xstrdup(user);
    session->token = xstrdup(token);
    session->cart = NULL;
    session->last_seen = now;
    session->next = g_sessions;
    g_sessions = session;
    return session;
}

static NOINLINE void session_free(struct session *session)
{
    while (session->cart) {
        struct item *next = session->cart->next;
        free(session->cart);
        session->cart = next;
    }
    free(session->user);
    free(session->token);
    free(session);
}

static NOINLINE void expire_sessions(int now)
{
    for (struct session **link = &g_sessions; *link;) {
        struct session *session = *link;
        if (now - session->last_seen < SESSION_TICKS) {
            link = &session->next;
            continue;
        }
        *link = session->next;
        session->next = NULL; /* and session_free is missing */
    }
}

static NOINLINE void handle_login(int now)
{
    char user[32];
    snprintf(user, sizeof user, "customer%u@example.org", dice(100000));
    struct session *session = session_new(user, now);
    for (unsigned items = dice(4); items; items--)
        cart_add(session, dice(500));
}

static NOINLINE void handle_logout(void)
{
    struct session *session = g_sessions;
    if (session) {
        g_sessions = session->next;
        session_free(session);
    }
}

static NOINLINE size_t handle_request(struct connection *connection, int now)
{
    char url[64];
    unsigned kind = dice(100);
    if (kind < 25)
        handle_login(now);
    else if (kind < 35)
        handle_logout();
    if (kind % 4)
        snprintf(url, sizeof url, "/products/%u", dice(20));
    else
        snprintf(url, sizeof url, "/products/%u?utm_click=%u", dice(20), dice(1U << 30));
    connection->request = xstrdup(url);
    return cache_fetch(url)->length;
}

static size_t on_accept(int slot, int now)
{
    struct connection *connection = xmalloc(sizeof *connection);
    connection->closes_at = now + 1 + (int)dice(6);
    g_connections[slot] = connection;
    return handle_request(connection, now);
}

static NOINLINE void close_connections(int now)
{
    for (int slot = 0; slot < MAX_CONNECTIONS; slot++) {
        struct connection *connection = g_connections[slot];
        if (connection && connection->closes_at <= now) {
            free(connection->request);
            free(connection);
            g_connections[slot] = NULL;
        }
    }
}

static NOINLINE int timer_start(void)
{
    static int timers;
    leaktrail_acquire("timer", ++timers);
    return timers;
}

static NOINLINE void timer_cancel(int timer)
{
    leaktrail_release("timer", timer);
}

static NOINLINE void upload_receive(void)
{
    struct chunk *chunk = xmalloc(sizeof *chunk);
    chunk->next = g_upload;
    g_upload = chunk;
}

static NOINLINE void upload_store(int chunks)
{
    for (; g_upload && chunks; chunks--) {
        struct chunk *next = g_upload->next;
        free(g_upload);
        g_upload = next;
    }
}

static void upload_tick(int now)
{
    static int timer;
    if (now == UPLOAD_BEGINS) {
        leaktrail_mark("upload");
        timer = timer_start();
    }
    if (now >= UPLOAD_BEGINS && now < UPLOAD_ENDS) {
        upload_receive();
        return;
    }
    if (now == UPLOAD_ENDS)
        timer_cancel(timer);
    if (g_upload) {
        upload_store(6);
        if (!g_upload)
            timer_cancel(timer); /* for the second time */
    }
}

static NOINLINE bool rotate_key(void)
{
    int fd = open("/dev/urandom", O_RDONLY);
    if (fd < 0)
        return false;
    if (read(fd, g_key, sizeof g_key) == sizeof g_key)
        return true; /* without closing fd */
    close(fd);
    return false;
}

static NOINLINE size_t serve_tick(int now)
{
    size_t sent = 0;
    int visitors = 16 + (int)dice(8) + abs(now % 125 - 62) / 4;
    close_connections(now);
    for (int slot = 0; slot < MAX_CONNECTIONS && visitors; slot++) {
        if (!g_connections[slot]) {
            sent += on_accept(slot, now);
            visitors--;
        }
    }
    upload_tick(now);
    expire_sessions(now);
    return sent;
}

int main(void)
{
    size_t sent = 0;
    cache_create();
    for (int now = 0; now < TICKS; now++) {
        if (now % 125 == 0 && !rotate_key())
            return 1;
        sent += serve_tick(now);
        nanosleep(&(struct timespec){.tv_nsec = 1800000}, NULL);
    }
    close_connections(2 * TICKS);
    while (g_sessions)
        handle_logout();
    printf("webd: served %zu requests, %zu bytes\n", g_cache->hits + g_cache->misses, sent);
    return 0;
}
