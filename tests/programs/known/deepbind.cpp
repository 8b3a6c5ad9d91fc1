// A plugin loaded with RTLD_DEEPBIND looks past the probe, from its constructor on, and trades blocks with its host.
//
// expect: leak_in_deep_constructor definite 1 1201
// expect: leak_in_deep_plugin definite 2 2406
// expect: made_by_host none
// expect: made_by_plugin none
// plugin: deep -DLIBRARY
#include <dlfcn.h>

#include "known.h"

extern "C" {
#ifdef LIBRARY
__attribute__((constructor)) SITE void leak_in_deep_constructor()
{
    LOSE(1201);
}
SITE void leak_in_deep_plugin()
{
    LOSE(1203);
    USE(new char[1203]);
}
SITE void *made_by_plugin(void *from_host)
{
    free(from_host);
    leak_in_deep_plugin();
    void *p = calloc(1, 1205);
    USE(p);
    return p;
}
#else
SITE void *made_by_host()
{
    void *p = malloc(1207);
    USE(p);
    return p;
}
#endif
}

#ifndef LIBRARY
int main()
{
    void *plugin = dlopen("./deepbind.deep.so", RTLD_LAZY | RTLD_DEEPBIND);
    MUST(plugin);
    free(reinterpret_cast<void *(*)(void *)>(dlsym(plugin, "made_by_plugin"))(made_by_host()));
    return 0;
}
#endif
