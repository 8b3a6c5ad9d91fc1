// Two unloaded plugins share one address, so symbols depend on time; a dlopen wrapper must also keep the RUNPATH of its
// caller.
//
// expect: leak_in_plugin_alpha definite 2 6602
// expect: leak_in_plugin_bravo definite 3 9909
// expect: marker_runpath_ignored none
// plugin: alpha -DPLUGIN_SITE=leak_in_plugin_alpha -DPLUGIN_BYTES=3301
// plugin: bravo -DPLUGIN_SITE=leak_in_plugin_bravo -DPLUGIN_BYTES=3303
// flags: -Wl,--enable-new-dtags,-rpath,$ORIGIN
#include <dlfcn.h>

#include "known.h"

#ifdef PLUGIN_SITE
SITE void PLUGIN_SITE(void)
{
    LOSE(PLUGIN_BYTES);
}
void plugin_entry(int n)
{
    while (n--)
        PLUGIN_SITE();
}
#else
/* Leaks only if the tool broke the $ORIGIN lookup. */
SITE void marker_runpath_ignored(void)
{
    LOSE(3305);
}
SITE uintptr_t run_plugin(const char *self, const char *tag, int n)
{
    char path[4096];
    snprintf(path, sizeof path, "%s.%s.so", self, tag);
    const char *slash = strrchr(path, '/');
    void *h = dlopen(slash ? slash + 1 : path, RTLD_NOW);
    if (!h) {
        marker_runpath_ignored();
        h = dlopen(path, RTLD_NOW);
    }
    MUST(h);
    void (*entry)(int) = (void (*)(int))dlsym(h, "plugin_entry");
    MUST(entry);
    entry(n);
    MUST(!dlclose(h));
    return (uintptr_t)entry;
}
int main(int argc, char **argv)
{
    (void)argc;
    uintptr_t a = run_plugin(argv[0], "alpha", 2), b = run_plugin(argv[0], "bravo", 3);
    fprintf(stderr, "same address: %s\n", a == b ? "yes" : "no");
    scrub();
    return 0;
}
#endif
