// A plugin that looks past jemalloc gets glibc's blocks, and what they hold is not lost.
//
// expect: keep_in_plugin reachable 1 871
// expect: leak_in_host definite 1 873
// plugin: deep -DPLUGIN
// flags: -DPLUGIN_PATH="$OUT.deep.so" -Wl,--no-as-needed -ljemalloc
#include <dlfcn.h>

#include "known.h"

#ifdef PLUGIN
void hold(void *block)
{
    static void **volatile box;
    box = malloc(sizeof *box);
    *box = block;
}
#else
#ifndef PLUGIN_PATH
#define PLUGIN_PATH ""
#endif

SITE void keep_in_plugin(void (*hold)(void *))
{
    hold(malloc(871));
    USE(0);
}
SITE void leak_in_host(void)
{
    LOSE(873);
}

int main(void)
{
    void *plugin = dlopen(PLUGIN_PATH, RTLD_NOW | RTLD_DEEPBIND);
    MUST(plugin);
    keep_in_plugin(dlsym(plugin, "hold"));
    leak_in_host();
    return 0;
}
#endif
