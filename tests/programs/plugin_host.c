/* Loads each plugin, calls it and unloads it. With -overwrite, it then ruins the plugin's file in place. */
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    int overwrite = count > 1 && strcmp(arguments[1], "-overwrite") == 0;
    for (int i = 1 + overwrite; i < count; i++) {
        void *plugin = dlopen(arguments[i], RTLD_NOW);
        if (!plugin)
            return 1;
        ((void (*)(void))dlsym(plugin, "exported"))();
        dlclose(plugin);
        if (overwrite && truncate(arguments[i], 0) != 0)
            return 1;
    }
    return 0;
}
