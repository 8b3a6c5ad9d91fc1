/* Runs the scenario that its argument names. Functions named leak_* leave a handle behind, and no others do. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <threads.h>

#include "../known/known.h"

#define PAGES(count) ((size_t)(count)*getpagesize())
#define LEAK(name, ...)                \
    static SITE void leak_##name(void) \
    {                                  \
        MUST(__VA_ARGS__);             \
    }

LEAK(fopen, fgetc(fopen("/dev/zero", "r")) == 0)
LEAK(popen, popen("true", "r"))
LEAK(tmpfile, tmpfile())
LEAK(fdopen, fdopen(open("/dev/null", O_RDONLY), "r"))
LEAK(freopen, freopen("/dev/zero", "r", fopen("/dev/null", "r")))
LEAK(opendir, opendir("/"))
LEAK(fdopendir, fdopendir(open("/", O_RDONLY)))
LEAK(open, open("/dev/null", O_RDONLY) > 2)

static SITE void own_buffer(FILE *stream)
{
    MUST(!setvbuf(stream, malloc(777), _IOFBF, 777));
}

static SITE void leak_with_own_buffer(void)
{
    own_buffer(fopen("/dev/null", "w"));
    scrub();
}

static SITE void streams(void)
{
    leak_fopen(), leak_popen(), leak_tmpfile(), leak_fdopen(), leak_freopen(), leak_opendir(), leak_fdopendir();
    leak_with_own_buffer();
    char text[8];
    MUST(!pclose(popen("true", "r")) && !fclose(tmpfile()) && !closedir(opendir("/")));
    MUST(!fclose(freopen("/dev/zero", "r", fopen("/dev/null", "r"))) && !fclose(fmemopen(text, sizeof text, "w")));
    static FILE *volatile broken;
    MUST(!freopen("missing", "r", broken = fopen("/dev/null", "r")) && errno == ENOENT);
}

/* Run with descriptors 7 and 8 open. */
static SITE void standard_and_inherited(void)
{
    int log = open("/dev/null", O_RDWR);
    MUST(!close(0) && open("/dev/null", O_RDONLY) == 0 && dup2(log, 1) == 1 && !close(log));
    MUST(freopen("/dev/null", "r", stdin) && fdopen(7, "r") && fcntl(8, F_GETFD) >= 0);
}

static SITE void children(void)
{
    int next = dup(0);
    close(next);
    leak_open();
    if (!vfork()) {
        dup2(next, 50);
        close(next);
        _exit(0);
    }
    int kept = open("/dev/null", O_RDONLY);
    if (!fork())
        exit(0);
    while (wait(NULL) > 0)
        ;
    close(kept);
}

static void *blocks_in_open(void *unused)
{
    open("fifo", O_RDONLY);
    return unused;
}

static volatile int handled;

static void on_timer(int signal)
{
    int saved = errno;
    handled += !close(open("/dev/null", O_RDONLY)) && signal;
    errno = saved;
}

static SITE void cancellation_and_signals(void)
{
    pthread_t thread;
    void *result;
    MUST(!system("mkfifo fifo") && !pthread_create(&thread, NULL, blocks_in_open, NULL));
    MUST(!pthread_cancel(thread) && !pthread_join(thread, &result) && result == PTHREAD_CANCELED);
    signal(SIGALRM, on_timer);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    while (handled < 1000) {
        errno = EDOM;
        MUST(!close(dup(0)) && errno == EDOM);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    leak_open();
}

static SITE void *makes_result(void *unused)
{
    void *result = malloc(333);
    USE(result);
    return unused ?: result;
}

static void *sleeps(void *unused)
{
    pause();
    return unused;
}

static _Atomic int detached_themselves;

static void *detaches_itself(void *unused)
{
    detached_themselves += !pthread_detach(pthread_self());
    return unused;
}

static int returns(void *unused)
{
    return unused != NULL;
}

static SITE void leak_finished(void)
{
    pthread_t thread;
    clockid_t clock;
    MUST(!pthread_create(&thread, NULL, makes_result, NULL));
    while (!pthread_getcpuclockid(thread, &clock))
        usleep(1000);
}

static SITE void leak_running(void)
{
    pthread_t thread;
    MUST(!pthread_create(&thread, NULL, sleeps, NULL) && !pthread_setname_np(thread, "sleeper"));
    MUST(pthread_tryjoin_np(thread, NULL) == EBUSY);
}

static void *starts_threads(void *unused)
{
    pthread_t thread;
    for (int i = 0; i < 300; i++) {
        MUST(!pthread_create(&thread, NULL, detaches_itself, NULL));
        MUST(!thrd_create(&thread, returns, NULL) && !(i % 2 ? thrd_join(thread, NULL) : thrd_detach(thread)));
    }
    return unused;
}

static SITE void threads(void)
{
    pthread_t thread, other;
    pthread_attr_t detached;
    pthread_attr_init(&detached);
    pthread_attr_setdetachstate(&detached, PTHREAD_CREATE_DETACHED);
    MUST(!pthread_create(&thread, &detached, sleeps, NULL));
    MUST(!pthread_create(&thread, NULL, starts_threads, NULL) && !pthread_create(&other, NULL, starts_threads, NULL));
    MUST(!pthread_join(thread, NULL) && !pthread_join(other, NULL));
    while (detached_themselves < 600)
        usleep(1000);
    leak_finished();
    leak_running();
}

static void *frees_its_id(void *id)
{
    MUST(!pthread_detach(pthread_self()));
    free(id);
    detached_themselves++;
    return NULL;
}

/* The larger blocks are unmapped when freed. */
static SITE void freed_ids(void)
{
    MUST(mallopt(M_MMAP_THRESHOLD, 1 << 19));
    for (int i = 0; i < 1000; i++) {
        pthread_t *id = malloc(i % 2 ? sizeof *id : 1 << 20);
        MUST(!pthread_create(id, NULL, frees_its_id, id));
        while (detached_themselves <= i)
            usleep(10);
    }
    leak_open();
}

static void *renames_itself(void *by_prctl)
{
    void *block = malloc(1);
    USE(block);
    free(block);
    MUST(!(by_prctl ? prctl(PR_SET_NAME, "by-prctl") : pthread_setname_np(pthread_self(), "by-setname")));
    return NULL;
}

static SITE void names(void)
{
    pthread_t thread;
    MUST(!pthread_create(&thread, NULL, renames_itself, NULL) && !pthread_join(thread, NULL));
    MUST(!pthread_create(&thread, NULL, renames_itself, "") && !pthread_join(thread, NULL));
}

static inline char *anonymous(int pages)
{
    return mmap(NULL, PAGES(pages), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

LEAK(both_ends, !munmap(anonymous(10) + PAGES(3), PAGES(2)))
LEAK(failed_remap, mremap(anonymous(3), PAGES(3), 1ULL << 60, MREMAP_MAYMOVE) == MAP_FAILED)
LEAK(shrunk, mremap(anonymous(9), PAGES(9), 10, 0) != MAP_FAILED)

static SITE void leak_grown_file(void)
{
    int fd = open("/dev/zero", O_RDONLY);
    MUST(mremap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0), 1, PAGES(50), MREMAP_MAYMOVE) != MAP_FAILED &&
         !close(fd));
}

static SITE void mappings(void)
{
    leak_both_ends(), leak_failed_remap(), leak_shrunk(), leak_grown_file();
    char *area = anonymous(6);
    MUST(mmap(area + PAGES(2), 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED);
    MUST(!munmap(area, PAGES(1)) && !munmap(area, PAGES(6)));
}

LEAK(raw_socket, syscall(SYS_socket, AF_UNIX, SOCK_STREAM, 0) > 0)
LEAK(raw_copy, syscall(SYS_dup, STDERR_FILENO) > 0)

static SITE void leak_raw_rest(void)
{
    MUST(!syscall(SYS_munmap, anonymous(3), PAGES(2)));
}

static SITE void raw_calls(void)
{
    char *area = anonymous(9);
    leak_raw_socket(), leak_raw_copy(), leak_raw_rest();
    MUST(!syscall(SYS_munmap, area, PAGES(9)));
}

static SITE void unreadable(void)
{
    MUST(!prctl(PR_SET_DUMPABLE, 0));
    leak_opendir();
    LOSE(55);
}

int main(int argc, char **argv)
{
#define SCENARIO(name) (argc > 1 && !strcmp(argv[1], #name) ? name() : (void)0)
    SCENARIO(streams), SCENARIO(standard_and_inherited), SCENARIO(children), SCENARIO(cancellation_and_signals);
    SCENARIO(threads), SCENARIO(names), SCENARIO(mappings), SCENARIO(unreadable), SCENARIO(freed_ids);
    SCENARIO(raw_calls);
    scrub();
    return 0;
}
