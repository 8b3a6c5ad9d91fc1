// A plugin without start-up code keeps one block in shared memory from its constructor on, and one beyond the break.
//
// expect: keep_in_segment reachable 1 31
// expect: keep_beyond_break reachable 1 33
// plugin: bare -DLIBRARY -nostartfiles
#include <dlfcn.h>
#include <sys/shm.h>

#include "known.h"

#ifdef LIBRARY
__attribute__((constructor)) SITE void keep_in_segment(void)
{
    int id = shmget(IPC_PRIVATE, sizeof(void *), 0600);
    void *volatile *segment = shmat(id, NULL, 0);
    MUST(segment != (void *)-1 && !shmctl(id, IPC_RMID, NULL));
    *segment = malloc(31);
}
SITE void keep_beyond_break(void)
{
    void *volatile *gained = sbrk(getpagesize());
    *gained = malloc(33);
}
#else
int main(void)
{
    void *plugin = dlopen("./no_start_files.bare.so", RTLD_LAZY);
    MUST(plugin);
    ((void (*)(void))dlsym(plugin, "keep_beyond_break"))();
    MUST(!dlerror() && dlsym(RTLD_NEXT, "getpid") == getpid);
    scrub();
    return 0;
}
#endif
