#include "recorder/collector/lobby.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#include "recorder/collector/drain.h"
#include "recorder/collector/verdicts.h"

bool lobby_open(struct collector *collector, const char *trace_path, struct error *error)
{
    collector->lobby_segment = segment_create(sizeof(struct lobby), geteuid());
    struct lobby *lobby = collector->lobby = collector->lobby_segment.memory;
    if (!lobby)
        return error_set(error, "cannot make System V shared memory: %s", strerror(errno));
    lobby->magic = LOBBY_MAGIC;
    if (getrandom(&lobby->token, sizeof lobby->token, 0) < 0)
        return error_set(error, "cannot get random numbers: %s", strerror(errno));
    lobby->owner = geteuid();
    lobby->free_stacks = collector->options->free_stacks;
    lobby->buffers = collector->options->buffers;
    if (!realpath(trace_path, lobby->trace_path))
        snprintf(lobby->trace_path, sizeof lobby->trace_path, "%s", trace_path);

    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&lobby->alive, &attributes);
    pthread_mutex_lock(&lobby->alive);
    return true;
}

static int32_t give_channel(struct collector *collector, const struct seat *seat)
{
    struct image *image = seat->pid > 0 ? image_create(collector, seat->uid, seat->pid) : NULL;
    return image ? image->channel_segment.id : -1;
}

static int32_t take_snapshot(struct collector *collector, struct seat *seat)
{
    struct error error;
    /* A child that has only just forked may not have been heard from. */
    for (size_t i = 0; i < collector->images.count; i++)
        drain_image(collector->images.at[i]);
    struct image *image = (struct image *)map_get(&collector->images_by_pid, (uint32_t)seat->pid);
    if (!(image ? verdicts_snapshot(image, &error) : error_set(&error, "it is not being recorded any more"))) {
        snprintf(seat->refusal, sizeof seat->refusal, "%.*s", (int)sizeof seat->refusal - 1, error.text);
        return -1;
    }
    collector_flush(collector, true);
    return (int32_t)collector->scan_count;
}

void lobby_serve(struct collector *collector)
{
    struct lobby *lobby = collector->lobby;
    if (!lobby->seats_waiting || !atomic_exchange(&lobby->seats_waiting, false))
        return;
    for (struct seat *seat = lobby->seats; seat < lobby->seats + LOBBY_SEATS; seat++) {
        uint32_t question = seat->state;
        if (question != SEAT_WANTS_CHANNEL && question != SEAT_WANTS_SNAPSHOT)
            continue;
        seat->answer = question == SEAT_WANTS_CHANNEL ? give_channel(collector, seat) : take_snapshot(collector, seat);
        seat->state = SEAT_ANSWERED;
        futex_wake(&seat->state);
    }
}

void lobby_sweep(struct collector *collector)
{
    for (struct seat *seat = collector->lobby->seats; seat < collector->lobby->seats + LOBBY_SEATS; seat++) {
        pid_t asker = seat->asker;
        if (seat->state == SEAT_ANSWERED && asker > 0 && kill(asker, 0) && errno == ESRCH && seat->asker == asker)
            seat->state = SEAT_FREE;
    }
}

/* Not by unlocking, which would follow list pointers that any recorded program can overwrite. */
void lobby_close(struct collector *collector)
{
    __atomic_store_n(&collector->lobby->alive.__data.__lock, 0, __ATOMIC_RELEASE);
}
