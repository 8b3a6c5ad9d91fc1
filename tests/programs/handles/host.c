/* Shows which library names it can see, and runs each plugin's `run`, loading it locally and unloading it again. */
#include <dlfcn.h>

#include "../known/known.h"

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_LAZY | RTLD_LOCAL);
        MUST(plugin);
        ((void (*)(const char *))dlsym(plugin, "run"))(argv[1]);
        MUST(!dlsym(RTLD_DEFAULT, "ibv_alloc_pd") && !dlsym(RTLD_DEFAULT, "ucp_cleanup"));
        MUST(!dlsym(RTLD_DEFAULT, "leaktrail_probe_") && !dlclose(plugin));
    }
    scrub();
    return 0;
}
