/* Overwrites random words of the recorder's shared memory, as a program with a wild pointer might. */
#include "known/known.h"

int main(int argc, char **argv)
{
    MUST(argc == 2);
    srandom(strtoul(argv[1], NULL, 10));
    uintptr_t start = 0, end = 0;
    char line[512];
    for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);) {
        char *rest;
        uintptr_t from = strtoul(line, &rest, 16), to = strtoul(rest + 1, NULL, 16);
        if (strstr(line, "/SYSV") && to - from > end - start)
            start = from, end = to;
    }
    /* The messages, which follow the probe's own state. */
    uint64_t *words = (uint64_t *)(end - (4 << 20)) - 512;
    for (int round = 0; round < 2000; round++) {
        void *p = malloc(random() % 100);
        USE(p);
        free(p);
        uint64_t *word = &words[round * 6 + random() % 400];
        *word = random() % 2 ? *word ^ 1ULL << random() % 64 : (uint64_t)random() << 33 ^ random();
    }
    return 0;
}
