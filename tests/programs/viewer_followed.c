/* Loses a job for each byte of input, and prints its pid when it has. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct job {
    struct job *next;
    char payload[1016];
};

static struct job *volatile latest;

int main(void)
{
    for (char byte; read(STDIN_FILENO, &byte, 1) == 1;) {
        struct job *job = calloc(1, sizeof *job);
        latest = job;
        printf("%d\n", getpid());
        fflush(stdout);
    }
    return 0;
}
