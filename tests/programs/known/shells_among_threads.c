// Threads start shells at the same time from an environment that lacks the probe, and all of them are followed.
//
// expect: leak_in_child definite 80 2800
#include <pthread.h>

#include "known.h"

enum { THREADS = 4, ROUNDS = 10 };
#define COMMAND "test $KEPT = 1 && exec ./shells_among_threads child"

SITE void leak_in_child(void)
{
    LOSE(35);
}

static void *start_shells(void *unused)
{
    for (int i = 0; i < ROUNDS; i++) {
        FILE *output = popen(COMMAND, "r");
        MUST(output && !pclose(output) && !system(COMMAND) && getenv("KEPT"));
        scrub();
    }
    return unused;
}

int main(int argc, char **argv)
{
    USE(argv);
    if (argc > 1) {
        leak_in_child();
        return 0;
    }
    MUST(!clearenv() && !setenv("KEPT", "1", 1));
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        MUST(!pthread_create(&threads[i], NULL, start_shells, NULL));
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    MUST(environ[0] && !environ[1]);
    return 0;
}
