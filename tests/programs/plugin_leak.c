/* Leaks from a local function that lies just after an exported one. */
#include <stdlib.h>

void *volatile sink;
#ifdef BALLAST
const char ballast[BALLAST] = {1};
#endif

static void hidden(void);

void exported(void)
{
    hidden();
    sink = NULL;
}

static __attribute__((noinline)) void hidden(void)
{
    sink = malloc(77);
}
