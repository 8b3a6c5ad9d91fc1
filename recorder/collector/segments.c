#include "recorder/collector/segments.h"

#include <string.h>
#include <sys/shm.h>

#include "recorder/probe/channel.h"

enum { SPARE_CHANNELS = 8 };

struct segment segment_create(size_t bytes, uid_t owner)
{
    struct segment segment = {.id = shmget(IPC_PRIVATE, bytes, IPC_CREAT | SHM_NORESERVE | 0600)};
    if (segment.id < 0)
        return segment;
    void *memory = shmat(segment.id, NULL, 0);
    int failure = errno;
    shmctl(segment.id, IPC_RMID, NULL);
    errno = failure;
    segment.memory = memory == (void *)-1 ? NULL : memory;
    if (segment.memory && owner != geteuid())
        segment_give_to(segment, owner, 0600);
    return segment;
}

void segment_give_to(struct segment segment, uid_t owner, mode_t mode)
{
    struct shmid_ds status = {.shm_perm = {.uid = owner, .gid = getegid(), .mode = mode}};
    shmctl(segment.id, IPC_SET, &status);
}

struct segment_users segment_users(struct segment segment)
{
    struct shmid_ds status = {.shm_nattch = 1};
    shmctl(segment.id, IPC_STAT, &status);
    return (struct segment_users){status.shm_nattch - 1, status.shm_lpid};
}

void segment_close(struct segment segment)
{
    if (segment.memory)
        shmdt(segment.memory);
}

struct segment segments_take_channel(segment_list *spare, uid_t owner)
{
    array_each(candidate, spare) {
        struct shmid_ds status;
        if (shmctl(candidate->id, IPC_STAT, &status) || status.shm_nattch > 1 || status.shm_perm.uid != owner)
            continue;
        struct segment channel = *candidate;
        *candidate = spare->at[--spare->count];
        memset(channel.memory, 0, CHANNEL_HEADER_BYTES + sizeof(struct ring));
        return channel;
    }
    return segment_create(CHANNEL_HEADER_BYTES + ring_bytes(0), owner);
}

void segments_return_channel(segment_list *spare, struct segment channel)
{
    if (spare->count < SPARE_CHANNELS)
        array_push(spare, channel);
    else
        segment_close(channel);
}
