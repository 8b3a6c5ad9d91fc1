/* A library that is no MPI known to leaktrail and, with CALLER defined, a program that uses it and leaks. */
#include <stdlib.h>

int MPI_Init(void);

#ifdef CALLER
int main(void)
{
    void *volatile block = malloc(48);
    block = NULL;
    return MPI_Init() + (block != NULL);
}
#else
int MPI_Init(void)
{
    return 0;
}

#ifdef PROFILED
int PMPI_Init(void) __attribute__((alias("MPI_Init")));
#endif
#endif
