/* Allocates from stacks that are easy to mistake for each other: they end in the same frame at the same address. */
#include <alloca.h>
#include <sys/mman.h>

#include "tests/programs/known/coroutine.h"
#include "tests/programs/known/known.h"

enum { ROUNDS = 60000, PAGE = 4096, AREA = 64 * PAGE, LEVELLED_DEPTH = 32 * PAGE };

static uint64_t seed = 1;
static char *level;

static unsigned below(unsigned limit)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (seed >> 33) % limit;
}

static SITE void allocate(void)
{
    void *block = malloc(8);
    USE(block);
    free(block);
}

/* Leaves the frames of earlier calls in the space that it skips. */
static SITE void allocate_at_level(void)
{
    USE(alloca((char *)__builtin_frame_address(0) - level));
    allocate();
    USE(0);
}

static void descend(unsigned depth);

#define STEP(name, bytes)                 \
    static SITE void name(unsigned depth) \
    {                                     \
        char room[bytes];                 \
        USE(room);                        \
        descend(depth);                   \
        USE(room);                        \
    }
STEP(small, 8)
STEP(small_too, 8)
STEP(twice_as_large, 56)
STEP(large, 200)

static SITE void descend(unsigned depth)
{
    static void (*const steps[])(unsigned) = {small, small_too, twice_as_large, large};
    if (depth)
        steps[below(4)](depth - 1);
    else
        (below(2) ? allocate : allocate_at_level)();
    USE(0);
}

/* Each coroutine's callers were where the next one has a guard page. */
static void shrink_stack(char *area, int (*take_away)(void *, size_t))
{
    level = area + AREA / 4;
    for (size_t bytes = AREA; bytes > AREA / 2; bytes -= PAGE) {
        run_coroutine(allocate_at_level, area, bytes);
        run_coroutine(allocate_at_level, area, bytes);
        MUST(!take_away(area + bytes - PAGE, PAGE));
    }
}

static int protect(void *start, size_t bytes)
{
    return mprotect(start, bytes, PROT_NONE);
}

static SITE void shrink_part_of_own_stack(void)
{
    char room[AREA + PAGE], *area = room + (-(uintptr_t)room & (PAGE - 1));
    shrink_stack(area, protect);
    MUST(!mprotect(area, AREA, PROT_READ | PROT_WRITE));
}

int main(void)
{
    level = (char *)__builtin_frame_address(0) - LEVELLED_DEPTH;
    for (int round = 0; round < ROUNDS; round++)
        descend(round % 100 ? below(6) : below(120));
    shrink_stack(mmap(NULL, AREA, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), munmap);
    shrink_part_of_own_stack();
    return 0;
}
