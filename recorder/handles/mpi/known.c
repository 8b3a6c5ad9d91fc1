#include "recorder/handles/mpi/known.h"

#include "format/base/map.h"
#include "recorder/handles/mpi/labels.h"
#include "recorder/handles/mpi/operations.h"
#include "recorder/handles/mpi/requests.h"

enum { CONSTANT_SLOTS = 256 };

/* Predefined handles never go, so they are found without the lock. */
static struct known *_Atomic constants[CONSTANT_SLOTS];

static uint64_t key_of(enum handle_kind kind, mpi_handle value)
{
    return map_hash_pair(kind, value);
}

static struct known *_Atomic *constant_slot(uint64_t key)
{
    return &constants[(key >> 32) % CONSTANT_SLOTS];
}

/* These two need the lock. */
static struct known *add(enum handle_kind kind, mpi_handle value, bool permanent, bool usable)
{
    struct known *known = pool_find(key_of(kind, value));
    if (known) {
        known->references += !known->permanent && !permanent;
    } else if ((known = pool_take(sizeof *known))) {
        *known =
            (struct known){.value = value, .references = 1, .kind = kind, .permanent = permanent, .usable = usable};
        pool_insert(&known->entry, key_of(kind, value));
    }
    return known;
}

static void drop(struct invocation *in, enum handle_kind kind)
{
    struct known *known = pool_find(key_of(kind, in->freed));
    in->frees = known;
    if (!known)
        return;
    in->frees_borrowing = in->handle.nested && known->borrowings;
    if (in->frees_borrowing) {
        known->borrowings--;
    } else if (!--known->references) {
        pool_remove(&known->entry);
        in->freeing = known;
    }
}

static __attribute__((noinline)) struct known *add_predefined(enum handle_kind kind, mpi_handle value)
{
    if (!mpi_is_predefined(kind, value))
        return NULL;
    bool usable = mpi_is_usable(kind, value);
    pool_lock();
    struct known *known = add(kind, value, true, usable);
    pool_unlock();
    *constant_slot(key_of(kind, value)) = known;
    return known;
}

struct known *known_find(enum handle_kind kind, mpi_handle value)
{
    uint64_t key = key_of(kind, value);
    struct known *known = atomic_load_explicit(constant_slot(key), memory_order_acquire);
    if (known && known->entry.key == key)
        return known;
    pool_lock();
    known = pool_find(key);
    pool_unlock();
    return known ?: add_predefined(kind, value);
}

/* A callback may be handed an object that the program has freed and the library has not. An error handler gets a
 * communicator. */
static bool may_outlive_handle(const struct invocation *in, enum handle_kind kind)
{
    return mpi_in_callback(in) || (kind == HANDLE_MPI_COMM && in->handle.caller.sp < mpi_failing_call_sp);
}

struct known *known_use(struct invocation *in, enum handle_kind kind, mpi_handle value)
{
    struct known *known = known_find(kind, value);
    if (unlikely(!known) && !may_outlive_handle(in, kind))
        handle_use(&in->handle, kind, value);
    return known;
}

bool known_learn(struct known *known, const void *facts, size_t bytes)
{
    pool_lock();
    bool first = !known->learnt;
    if (first)
        memcpy(&known->type, facts, bytes);
    known->learnt = true;
    pool_unlock();
    return first;
}

static void forget(struct known *known)
{
    if (known->kind == HANDLE_MPI_TYPE) {
        layout_release(known->type.layout);
        layout_release(known->type.repeated);
    } else if (known->kind == HANDLE_MPI_COMM) {
        pool_free(known->comm.neighbors, comm_neighbor_bytes(&known->comm));
    }
    labels_free(known->label);
    pool_free(known, sizeof *known);
}

/* The entry goes before the real call, after which another thread may get the same value. The collector hears of it
 * afterwards, unless the call is wrong and may well crash. */
static void begin_freeing(struct invocation *in, const struct mpi_handle_argument *argument)
{
    uintptr_t word = in->arguments[argument->position];
    if (!mpi_address(word))
        return;
    bool by_value = argument->kind == HANDLE_MPI_MEMORY;
    in->freed = by_value ? word : mpi_handle_at(argument->kind, (void *)word);
    if (mpi_is_predefined(argument->kind, in->freed))
        return;
    pool_lock();
    drop(in, argument->kind);
    pool_unlock();
    if (!in->frees)
        handle_release(&in->handle, argument->kind, in->freed, NULL);
    else if (argument->kind == HANDLE_MPI_WIN || argument->kind == HANDLE_MPI_FILE)
        operations_release_memory(in, in->freed);
}

static void end_freeing(struct invocation *in, const struct mpi_handle_argument *argument)
{
    /* A receive that fails has still used up its message. */
    if (in->failed && argument->kind != HANDLE_MPI_MESSAGE) {
        pool_lock();
        if (in->freeing) {
            in->freeing->references = 1;
            pool_insert(&in->freeing->entry, in->freeing->entry.key);
        } else {
            add(argument->kind, in->freed, false, true);
        }
        pool_unlock();
        return;
    }
    if (argument->kind == HANDLE_MPI_WIN || argument->kind == HANDLE_MPI_FILE)
        operations_close(in, in->freed);
    const void *variable = (void *)in->arguments[argument->position];
    if (in->frees_borrowing)
        handle_release(&in->handle, argument->kind, in->freed, variable);
    else
        mpi_release_for_program(in, argument->kind, in->freed, variable);
    if (in->freeing)
        forget(in->freeing);
}

void known_before(struct invocation *in)
{
    const struct mpi_call *call = in->call;
    for (const struct mpi_handle_argument *each = call->handles; each < call->handles + call->handle_count; each++) {
        if (each->flow == FLOW_FREED)
            begin_freeing(in, each);
        else if (each->flow != FLOW_USED || in->handle.nested)
            continue;
        else if (each->kind == HANDLE_MPI_REQUEST)
            requests_use(in, mpi_handle_of(each->kind, in->arguments[each->position]));
        else if (each->kind != HANDLE_MPI_TYPE || !call->has_buffers)
            known_use(in, each->kind, mpi_handle_of(each->kind, in->arguments[each->position]));
    }
}

/* What the library makes for itself gets no entry: it may free that unseen, and the facts would outlive the object. */
static void borrow(struct invocation *in, enum handle_kind kind, mpi_handle value)
{
    pool_lock();
    struct known *known = pool_find(key_of(kind, value));
    if (known)
        known->borrowings++;
    pool_unlock();
    handle_acquire(&in->handle, kind, value, NULL);
}

static void take(struct invocation *in, enum handle_kind kind, mpi_handle value, const void *variable, bool permanent)
{
    if (mpi_is_predefined(kind, value))
        return;
    if (in->handle.nested)
        return borrow(in, kind, value);
    pool_lock();
    bool is_new = !pool_find(key_of(kind, value));
    struct known *known = add(kind, value, permanent, true);
    pool_unlock();
    if (known && known->permanent) {
        if (is_new)
            handle_acquire(NULL, kind, value, NULL);
        return;
    }
    char text[LABEL_BYTES];
    struct handle_details details = {.variable = variable, .label = labels_at_birth(in, kind, value, text)};
    if (kind == HANDLE_MPI_MEMORY)
        details.size = mpi_word(in, ROLE_size);
    if (!permanent)
        handle_acquire(&in->handle, kind, value, &details);
}

void known_acquire(struct invocation *in, enum handle_kind kind, mpi_handle value, const void *variable)
{
    take(in, kind, value, variable, false);
}

struct known *known_made_by(const struct invocation *in)
{
    const struct mpi_call *call = in->call;
    for (const struct mpi_handle_argument *each = call->handles; each < call->handles + call->handle_count; each++)
        if (each->flow == FLOW_MADE)
            return known_find(each->kind, mpi_handle_at(each->kind, (void *)in->arguments[each->position]));
    return NULL;
}

void known_after(struct invocation *in)
{
    const struct mpi_call *call = in->call;
    for (const struct mpi_handle_argument *each = call->handles; each < call->handles + call->handle_count; each++) {
        const void *variable = mpi_address(in->arguments[each->position]);
        if (each->flow == FLOW_FREED && in->frees)
            end_freeing(in, each);
        if (each->flow == FLOW_USED || each->flow == FLOW_FREED || in->failed || !variable)
            continue;
        if (!mpi_has(in, ROLE_flag) || *(const int *)mpi_word(in, ROLE_flag))
            take(in, each->kind, mpi_handle_at(each->kind, variable), variable, each->flow == FLOW_PERMANENT);
    }
}
