#include "recorder/handles/buffers/lending.h"

#include "format/base/map.h"
#include "recorder/handles/buffers/loans.h"
#include "recorder/handles/buffers/pool_index.h"

struct lending {
    struct pool_entry entry;
    struct transfer *transfer;
};

static uint64_t key_of(uint64_t number)
{
    return map_hash_pair(HANDLE_NONE, number);
}

uint64_t lending_lend(struct handle_call *call, uintptr_t start, size_t size, bool no_access)
{
    if (buffers_mode() == BUFFERS_OFF || !start || !size || (start | size) > FRAME_ADDRESS_MASK)
        return 0;
    struct buffer buffer = {.low = start,
                            .high = start + size,
                            .access = no_access ? BUFFER_WRITTEN : BUFFER_READ,
                            .grain = 1,
                            .argument = NO_STAND_IN};
    struct transfer *transfer = transfer_create(&(struct buffer_list){1, {buffer}});
    struct lending *lending = transfer ? pool_allocate(sizeof *lending) : NULL;
    if (!lending) {
        transfer_free(call, transfer);
        return 0;
    }
    transfer->roles[buffer.access] = no_access ? LOAN_NO_ACCESS : LOAN_READ_ONLY;
    transfer_begin(call, transfer);
    transfer_posted(transfer);
    uint64_t number = transfer->loans->number;
    lending->transfer = transfer;
    pool_lock();
    pool_insert(&lending->entry, key_of(number));
    pool_unlock();
    return number;
}

void lending_take_back(struct handle_call *call, uint64_t number)
{
    pool_lock();
    struct lending *lending = pool_find(key_of(number));
    struct transfer *transfer = lending ? lending->transfer : NULL;
    if (lending) {
        pool_remove(&lending->entry);
        pool_give(lending, sizeof *lending);
    }
    pool_unlock();
    transfer_free(call, transfer);
}
