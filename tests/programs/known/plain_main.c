// A program that wipes nothing still has its leaks found: what main left on the stack is dead once it has returned.
//
// expect: main definite 2 300
// expect: helper definite 1 50
// flags: -O0
#include "known.h"

static void helper(void)
{
    char *copies[64];
    copies[0] = malloc(50);
    for (int i = 1; i < 64; i++)
        copies[i] = copies[0];
}

int main(void)
{
    char *first = malloc(100), *second = malloc(200);
    helper();
    return first == second;
}
