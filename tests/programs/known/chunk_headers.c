// glibc leaves pointers to its chunk headers in registers and dead frames, and a header shares its first word with the
// block before it. Such a pointer holds nothing where libc's frames lie over it, but does in the program's own frame.
//
// expect: under_libc_frames definite 1 40
// expect: in_register definite 1 40
// expect: in_own_frame possible 1 40
// flags: -Wl,-z,now
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "known.h"

enum { BLOCK_BYTES = 40, NEXT_HEADER = 32, THREADS = 3 };
static atomic_int ready;

/* Skips blocks that the pointer would still hit once a character variable has replaced its lowest byte. */
static SITE char *header_after_new_block(void)
{
    char *block = malloc(BLOCK_BYTES);
    if ((uint8_t)(uintptr_t)block > 127 && (uint8_t)(uintptr_t)block < 255 - BLOCK_BYTES)
        return block + NEXT_HEADER;
    char *header = header_after_new_block();
    free(block);
    return header;
}

#define SITE_NAMED(name)                         \
    SITE char *name(void)                        \
    {                                            \
        char *header = header_after_new_block(); \
        scrub();                                 \
        return header;                           \
    }
SITE_NAMED(under_libc_frames)
SITE_NAMED(in_register)
SITE_NAMED(in_own_frame)

static SITE void fill_dead_stack(void)
{
    enum { DEAD_WORDS = 512, WORDS_LEFT_CLEAN = 64 };
    char *header = under_libc_frames();
    char *volatile dead[DEAD_WORDS];
    for (size_t i = 0; i < DEAD_WORDS; i++)
        dead[i] = i < DEAD_WORDS - WORDS_LEFT_CLEAN ? header : NULL;
    USE(dead);
}

/* fscanf has a large frame that it barely writes. */
static void *wait_over_dead_frames(void *stream)
{
    int number;
    fill_dead_stack();
    ready++;
    MUST(fscanf(stream, "%d", &number) == 2);
    return NULL;
}

/* Without a signal mask, the call ignores its last argument. */
static void *wait_with_register(void *unused)
{
    char *header = in_register();
    ready++;
    syscall(SYS_ppoll, 0L, 0L, 0L, 0L, header);
    return unused;
}

static void *wait_with_variable(void *unused)
{
    char *volatile last_word = in_own_frame();
    ready++;
    pause();
    USE(last_word);
    return unused;
}

int main(void)
{
    static char buffer[BUFSIZ];
    void *(*const waits[THREADS])(void *) = {wait_over_dead_frames, wait_with_register, wait_with_variable};
    int ends[2];
    MUST(!pipe(ends));
    FILE *silent = fdopen(ends[0], "r");
    MUST(silent && !setvbuf(silent, buffer, _IOFBF, sizeof buffer));
    pthread_t thread;
    for (int i = 0; i < THREADS; i++)
        MUST(!pthread_create(&thread, NULL, waits[i], silent) && !pthread_detach(thread));
    while (ready < THREADS)
        usleep(1000);
    usleep(300000);
    _exit(0);
}
