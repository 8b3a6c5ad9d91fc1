#include "recorder/handles/mpi/operations.h"

#include "format/base/map.h"
#include "format/base/memory.h"
#include "recorder/handles/mpi/faults.h"
#include "recorder/handles/mpi/known.h"
#include "recorder/handles/mpi/significant.h"
#include "recorder/handles/mpi/windows.h"

/* These share the pool's index with the kinds of handles. */
enum key_space { KEY_REQUEST = 256, KEY_VARIABLE, KEY_ACCESSES, KEY_MEMORY, KEY_ALL };

_Atomic uint64_t operations_latest;

uint64_t operations_request_key(mpi_handle request)
{
    return map_hash_pair(KEY_REQUEST, request);
}

uint64_t operations_variable_key(mpi_handle request, const void *variable)
{
    return map_hash_pair(map_hash_pair(KEY_VARIABLE, request), (uintptr_t)variable);
}

const void *operations_variable(const struct invocation *in, const void *variable)
{
    return in->handle.caller.pc - mpi.bindings_start < mpi.bindings_end - mpi.bindings_start ? NULL : variable;
}

/* The window or file of a call; 0 for the buffer of buffered sends. */
static mpi_handle owner_of(const struct invocation *in)
{
    if (mpi_has(in, ROLE_win))
        return mpi_handle_in(in, ROLE_win, HANDLE_MPI_WIN);
    if (mpi_has(in, ROLE_file))
        return mpi_word(in, ROLE_file);
    const struct known *made = known_made_by(in);
    return made ? made->value : 0;
}

static uint64_t target_key(const struct invocation *in, uint64_t owner_key)
{
    return map_hash_pair(owner_key,
                         mpi_has(in, ROLE_dest) ? (uintptr_t)mpi_int(in, ROLE_dest) : mpi_word(in, ROLE_base));
}

/* A stand-in needs exactly one call that completes it, and an argument that no later call repeats. */
static bool may_redirect(const struct invocation *in, const struct buffer_list *buffers)
{
    if (in->call->rule != RULE_access)
        return true;
    for (unsigned i = 0; i < buffers->count; i++)
        if (windows_may_hold(&buffers->at[i]))
            return false;
    return mpi_has(in, ROLE_win) && in->call->new_request == ABSENT;
}

static void describe_memory(const struct invocation *in, struct buffer_list *buffers)
{
    uintptr_t base = mpi_word(in, ROLE_base);
    int64_t size = mpi_has(in, ROLE_size) ? (int64_t)mpi_word(in, ROLE_size) : mpi_count(in, ROLE_count);
    buffers->at[0] = (struct buffer){
        .low = base, .high = base + size, .access = BUFFER_EXPOSED, .grain = 1, .argument = NO_STAND_IN};
    buffers->count = size > 0 && mpi_address(base) && mpi_address(base + size);
}

void operations_prepare(struct invocation *in)
{
    const struct mpi_call *call = in->call;
    struct buffer_list buffers;
    if (call->has_buffers)
        significant_buffers(in, &buffers);
    else
        describe_memory(in, &buffers);
    if (call->new_request == ABSENT && call->rule != RULE_access && call->rule != RULE_attach)
        return buffers_check(&in->handle, &buffers);
    if (!(in->transfer = transfer_create(&buffers)))
        return;
    if (call->rule == RULE_attach && mpi_has(in, ROLE_size))
        in->transfer->roles[BUFFER_EXPOSED] = LOAN_WINDOW;
    if (unlikely(buffers_mode() == BUFFERS_STRICT) && may_redirect(in, &buffers))
        transfer_redirect(in->transfer, in->arguments);
    if (!call->persistent)
        transfer_begin(&in->handle, in->transfer);
}

static void list_by_request(struct operation *operation)
{
    queue_join(&operation->places[BY_REQUEST], operations_request_key(operation->request));
    struct operation *equal = operation_of(operation->places[BY_REQUEST].older, BY_REQUEST);
    if (likely(!equal))
        return;
    if (equal->variable && !equal->places[BY_VARIABLE].queue)
        queue_join(&equal->places[BY_VARIABLE], operations_variable_key(equal->request, equal->variable));
    if (operation->variable)
        queue_join(&operation->places[BY_VARIABLE], operations_variable_key(operation->request, operation->variable));
}

static void add(struct invocation *in, mpi_handle request, const void *variable)
{
    const struct mpi_call *call = in->call;
    bool has_owner = in->transfer && (call->rule == RULE_access || call->rule == RULE_attach);
    uint64_t owner_key =
        has_owner ? map_hash_pair(call->rule == RULE_access ? KEY_ACCESSES : KEY_MEMORY, owner_of(in)) : 0;
    pool_lock();
    struct operation *operation = request || has_owner ? pool_take(sizeof *operation) : NULL;
    if (operation) {
        memory_clear(operation, sizeof *operation);
        operation->number = operations_latest + 1;
        operation->maker = call;
        operation->request = request;
        operation->variable = variable;
        operation->transfer = in->transfer;
        operation->persistent = call->persistent;
        operation->active = !call->persistent;
        operation->may_be_freed = call->rule == RULE_generalized;
        operation->in_session = mpi.open_sessions > 0;
        atomic_store_explicit(&operations_latest, operation->number, memory_order_relaxed);
        in->transfer = NULL;
        queue_join(&operation->places[BY_AGE], KEY_ALL);
        if (request)
            list_by_request(operation);
        if (has_owner)
            queue_join(&operation->places[BY_OWNER], owner_key);
        if (has_owner && !mpi_has(in, ROLE_file))
            queue_join(&operation->places[BY_TARGET], target_key(in, owner_key));
    }
    pool_unlock();
}

static void post(struct invocation *in)
{
    const struct mpi_call *call = in->call;
    const void *variable = call->new_request != ABSENT ? (void *)in->arguments[call->new_request] : NULL;
    mpi_handle request = variable ? mpi_handle_at(HANDLE_MPI_REQUEST, variable) : 0;
    request = request == mpi.request_null ? 0 : request;
    variable = operations_variable(in, variable);
    if (request)
        handle_acquire(&in->handle, HANDLE_MPI_REQUEST, request, &(struct handle_details){.variable = variable});
    if (in->handle.nested)
        return;
    /* An operation that finished at once cannot be told from others later, so its data is delivered now. */
    if (unlikely(in->transfer && in->transfer->redirected) && request &&
        mpi_is_predefined(HANDLE_MPI_REQUEST, request)) {
        transfer_free(&in->handle, in->transfer);
        in->transfer = NULL;
    }
    if (!call->persistent)
        transfer_posted(in->transfer);
    else if (in->transfer)
        in->transfer->request = request;
    add(in, request, variable);
    if ((call->rule == RULE_attach || call->rule == RULE_allocate) && mpi_has(in, ROLE_size))
        windows_note(in, owner_of(in));
}

void operations_post(struct invocation *in)
{
    if (likely(!in->failed))
        post(in);
    transfer_free(&in->handle, in->transfer);
}

void operations_follow(struct invocation *in, struct operation *operation, const void *variable)
{
    mpi_handle request = mpi_handle_at(HANDLE_MPI_REQUEST, variable);
    if (likely(request == operation->request))
        return;
    handle_release(&in->handle, HANDLE_MPI_REQUEST, operation->request, operation->variable);
    handle_acquire(&in->handle, HANDLE_MPI_REQUEST, request, &(struct handle_details){.variable = operation->variable});
    pool_lock();
    queue_leave(&operation->places[BY_REQUEST]);
    queue_leave(&operation->places[BY_VARIABLE]);
    operation->request = request;
    operation->number = ++operations_latest;
    list_by_request(operation);
    pool_unlock();
}

void operations_remove(struct operation *operation)
{
    for (int list = 0; list < OPERATION_LISTS; list++)
        queue_leave(&operation->places[list]);
    pool_give(operation, sizeof *operation);
}

void operations_free_transfers(struct invocation *in, struct transfer *first)
{
    for (struct transfer *next; first; first = next) {
        next = first->next;
        transfer_free(&in->handle, first);
    }
}

/* Those of the list that were posted before the call began. One with a request stays for that. */
static void end_all(struct invocation *in, uint64_t key, enum operation_list list, enum call_stage stage)
{
    struct transfer *ended = NULL;
    pool_lock();
    for (struct queue_place *place = queue_newest(key), *older; place; place = older) {
        older = place->older;
        struct operation *operation = operation_of(place, list);
        if (operation->number > in->entered || (stage == BEFORE_CALL && operation_is_redirected(operation)))
            continue;
        operation_give_up_transfer(operation, &ended);
        queue_leave(&operation->places[BY_OWNER]);
        queue_leave(&operation->places[BY_TARGET]);
        if (!operation->request)
            operations_remove(operation);
    }
    pool_unlock();
    operations_free_transfers(in, ended);
}

void operations_synchronize(struct invocation *in, enum call_stage stage)
{
    uint64_t key = map_hash_pair(in->call->rule == RULE_detach ? KEY_MEMORY : KEY_ACCESSES, owner_of(in));
    if (mpi_has(in, ROLE_dest) || mpi_has(in, ROLE_base))
        end_all(in, target_key(in, key), BY_TARGET, stage);
    else
        end_all(in, key, BY_OWNER, stage);
}

/* The callback that deletes a window's attribute may free its memory. */
void operations_release_memory(struct invocation *in, mpi_handle owner)
{
    end_all(in, map_hash_pair(KEY_MEMORY, owner), BY_OWNER, BEFORE_CALL);
    windows_forget(owner);
}

void operations_close(struct invocation *in, mpi_handle owner)
{
    end_all(in, map_hash_pair(KEY_ACCESSES, owner), BY_OWNER, AFTER_CALL);
}

/* A stand-in is never freed here, since the library may still write to it. */
void operations_finalize(struct invocation *in)
{
    struct transfer *ended = NULL;
    pool_lock();
    for (struct queue_place *place = queue_newest(KEY_ALL); place; place = place->older) {
        struct operation *operation = operation_of(place, BY_AGE);
        if (operation->in_session && mpi.open_sessions)
            continue;
        if (operation->request && operation->active)
            faults_about_request(in, MPI_UNFINISHED, operation);
        operation_give_up_transfer(operation, &ended);
        operation->active = false;
    }
    pool_unlock();
    for (; ended; ended = ended->next)
        transfer_end(&in->handle, ended);
}
