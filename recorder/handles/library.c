#include "recorder/handles/library.h"

void library_hook(struct library *library, const struct loaded_module *module)
{
    if (module->role != MODULE_PLAIN || !dynamic_find(&module->dynamic, library->symbol))
        return;
    const struct loaded_module *first = library->module;
    if (first && first != module && first->end && first->path_hash == library->path_hash)
        return;
    library->module = module;
    library->path_hash = module->path_hash;
    hooks_replace(module, library->hooks, library->hook_count);
    handles_claim_module(module);
}
