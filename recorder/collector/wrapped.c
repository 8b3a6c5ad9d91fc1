#include "recorder/collector/wrapped.h"

#include <stdio.h>

#include "recorder/collector/image.h"

void wrapped_define(struct image *image, const struct call_message *message)
{
    uint64_t *index = map_put(&image->calls.numbers, message->call);
    if (*index)
        return;
    module_id module =
        message->module_slot < image->modules.files.count ? image->modules.files.at[message->module_slot].id : 0;
    struct wrapped_call call = {.entry = stacks_entry(&image->collector->stacks, module, message->name)};
    snprintf(call.name, sizeof call.name, "%s", message->name);
    array_push(&image->calls.all, call);
    *index = image->calls.all.count;
}

const struct wrapped_call *wrapped_find(const struct image *image, uint32_t number)
{
    static const struct wrapped_call unknown = {"a call", 0};
    uint64_t index = map_get(&image->calls.numbers, number);
    return index ? &image->calls.all.at[index - 1] : &unknown;
}

stack_id wrapped_stack(struct image *image, struct reader *reader, uint32_t number)
{
    return stacks_define(&image->collector->stacks, &reader->stack, wrapped_find(image, number)->entry);
}

void wrapped_free(struct wrapped_calls *calls)
{
    map_free(&calls->numbers);
    array_free(&calls->all);
}
