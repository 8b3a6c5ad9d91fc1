/* Leaks a block, writes its pid to server.pid, and waits until that file is gone or a minute has passed. */
#include "known/known.h"

int main(void)
{
    LOSE(64);
    FILE *file = fopen("server.pid", "w");
    MUST(file && fprintf(file, "%d\n", getpid()) > 0 && !fclose(file));
    for (int i = 0; i < 6000 && !access("server.pid", F_OK); i++)
        usleep(10000);
    return 0;
}
