#include "recorder/handles/mpi/requests.h"

#include "recorder/handles/mpi/faults.h"
#include "recorder/handles/mpi/operations.h"
#include "recorder/handles/mpi/orphans.h"

/* Operations that finish at once share one value. Another thread may also have been given the value since the real
 * call freed it. So the variable decides where it can, and otherwise the newest one before the call is taken. */
static struct operation *find(const struct invocation *in, mpi_handle request, const void *variable, bool *certain)
{
    struct queue_place *place = queue_newest(operations_request_key(request));
    while (place && operation_of(place, BY_REQUEST)->number > in->entered)
        place = place->older;
    *certain = !place || !place->older;
    struct operation *newest = operation_of(place, BY_REQUEST);
    if (likely(*certain) || !operations_variable(in, variable) || operation_is_redirected(newest))
        return newest;
    struct queue_place *written = queue_newest(operations_variable_key(request, variable));
    if (!written || operation_of(written, BY_VARIABLE)->number > in->entered)
        return newest;
    *certain = !written->older;
    return operation_of(written, BY_VARIABLE);
}

static struct operation *look_up(const struct invocation *in, mpi_handle request, const void *variable)
{
    bool certain;
    pool_lock();
    struct operation *operation = find(in, request, variable, &certain);
    pool_unlock();
    return operation;
}

static struct operation *use(struct invocation *in, mpi_handle request, const void *variable)
{
    struct operation *operation = request != mpi.request_null ? look_up(in, request, variable) : NULL;
    if (unlikely(!operation) && request != mpi.request_null)
        handle_use(&in->handle, HANDLE_MPI_REQUEST, request);
    return operation;
}

void requests_use(struct invocation *in, mpi_handle request)
{
    use(in, request, NULL);
}

/* Any of the requests with this value may be the one that the program has completed, so none can be blamed for what
 * happens to its buffers from now on. */
static struct transfer *sweep(const struct invocation *in, mpi_handle request)
{
    struct transfer *ended = NULL;
    for (struct queue_place *place = queue_newest(operations_request_key(request)); place; place = place->older) {
        struct operation *operation = operation_of(place, BY_REQUEST);
        if (operation->swept)
            break;
        if (operation->number > in->entered || operation->persistent || operation_is_redirected(operation))
            continue;
        operation->swept = true;
        operation_give_up_transfer(operation, &ended);
    }
    return ended;
}

static bool is_followed(const struct invocation *in, mpi_handle request)
{
    return request != mpi.request_null && !(in->handle.nested && mpi_is_predefined(HANDLE_MPI_REQUEST, request));
}

static bool is_gone(const struct invocation *in, size_t index)
{
    return in->call->rule == RULE_complete &&
           mpi_handle_at(HANDLE_MPI_REQUEST, requests_variable(in, index)) == mpi.request_null;
}

static void complete(struct invocation *in, size_t index)
{
    mpi_handle request = requests_old_value(in, index);
    if (!is_followed(in, request))
        return;
    bool freed = is_gone(in, index), certain;
    pool_lock();
    struct operation *operation = find(in, request, requests_variable(in, index), &certain);
    /* A wait that fails may leave requests pending. Only a persistent one is still there once it has completed. */
    if (!operation || (in->failed && !freed && !operation->persistent))
        return pool_unlock();
    bool keeps_transfer = operation->persistent && !freed;
    struct transfer *transfer = operation->transfer;
    const void *variable = operation->variable;
    operation->transfer = keeps_transfer ? transfer : NULL;
    operation->active = false;
    struct transfer *others = unlikely(!certain) ? sweep(in, request) : NULL;
    if (freed)
        operations_remove(operation);
    pool_unlock();
    if (keeps_transfer)
        transfer_end(&in->handle, transfer);
    else
        transfer_free(&in->handle, transfer);
    operations_free_transfers(in, others);
    if (freed)
        mpi_release_for_program(in, HANDLE_MPI_REQUEST, request, variable);
    /* A failing call is settled twice: before its error handler, and if that returns. */
    if (unlikely(in->failed))
        mpi_handle_store(HANDLE_MPI_REQUEST, mpi_handle_variable(HANDLE_MPI_REQUEST, in->old_requests, index),
                         mpi.request_null);
}

/* After a failure the outputs may be stale, so none is trusted beyond the length of the array. */
static void complete_reported(struct invocation *in, size_t length)
{
    const int *flag = mpi_pointer(in, ROLE_flag), *done = mpi_pointer(in, ROLE_done);
    const int *indices = mpi_pointer(in, done ? ROLE_indices : ROLE_index);
    if (flag && !*flag)
        return;
    int64_t count = done ? *done : indices ? 1 : (int64_t)length;
    for (int64_t i = 0; i < count && i < (int64_t)length; i++) {
        size_t index = indices ? (size_t)indices[i] : (size_t)i;
        if (index < length)
            complete(in, index);
    }
}

static void complete_gone(struct invocation *in, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (is_gone(in, i))
            complete(in, i);
}

/* All of it happens before the real call, which frees the value for other threads and is not known to fail. */
static bool abandon(struct invocation *in)
{
    mpi_handle request = requests_old_value(in, 0);
    void *variable = requests_variable(in, 0);
    if (!is_followed(in, request))
        return true;
    bool certain;
    pool_lock();
    struct operation *found = find(in, request, variable, &certain);
    struct operation operation = found ? *found : (struct operation){0};
    if (found)
        operations_remove(found);
    struct transfer *others = certain ? NULL : sweep(in, request);
    pool_unlock();
    if (!found) {
        handle_release(&in->handle, HANDLE_MPI_REQUEST, request, NULL);
        return true;
    }
    operations_free_transfers(in, others);
    if (operation.active && !operation.may_be_freed)
        faults_about_request(in, MPI_ABANDONED, &operation);
    mpi_release_for_program(in, HANDLE_MPI_REQUEST, request, operation.variable);
    bool awaits_data = operation.active && operation_is_redirected(&operation);
    if (!awaits_data || !orphans_adopt(in, request, operation.transfer)) {
        transfer_free(&in->handle, operation.transfer);
        return true;
    }
    mpi_handle_store(HANDLE_MPI_REQUEST, variable, mpi.request_null);
    return false;
}

static void start(struct invocation *in, size_t length, enum call_stage stage)
{
    for (size_t i = 0; i < length; i++) {
        mpi_handle request = requests_old_value(in, i);
        struct operation *operation = stage == AFTER_CALL ? look_up(in, request, requests_variable(in, i))
                                                          : use(in, request, requests_variable(in, i));
        if (!operation || !operation->persistent || operation->active)
            continue;
        if (stage == BEFORE_CALL) {
            transfer_begin(&in->handle, operation->transfer);
        } else if (in->failed) {
            transfer_end(&in->handle, operation->transfer);
        } else {
            transfer_posted(operation->transfer);
            operation->active = true;
            operation->may_be_freed = false;
            operations_follow(in, operation, requests_variable(in, i));
        }
    }
}

static bool keep_old_requests(struct invocation *in, size_t length)
{
    size_t bytes = length * mpi_handle_bytes(HANDLE_MPI_REQUEST);
    void *copy = bytes <= sizeof in->few_requests ? in->few_requests : pool_allocate(bytes);
    if (!mpi_has(in, ROLE_requests))
        in->few_requests[0] = mpi_word(in, ROLE_request);
    else if (length == 1)
        in->few_requests[0] = mpi_handle_at(HANDLE_MPI_REQUEST, requests_variable(in, 0));
    else if (copy)
        memcpy(copy, requests_variable(in, 0), bytes);
    in->old_requests = copy;
    return copy;
}

void requests_use_all(struct invocation *in)
{
    for (size_t i = 0, length = requests_length(in); i < length; i++)
        use(in, requests_old_value(in, i), requests_variable(in, i));
}

/* All under the lock, since another thread may be waiting for the request, and complete it at any time. */
static void cancel(const struct invocation *in)
{
    bool certain;
    pool_lock();
    struct operation *operation = find(in, requests_old_value(in, 0), requests_variable(in, 0), &certain);
    if (operation)
        operation->may_be_freed = true;
    pool_unlock();
}

bool requests_before(struct invocation *in)
{
    size_t length = requests_length(in);
    enum mpi_rule rule = in->call->rule;
    if (!length || !keep_old_requests(in, length))
        return true;
    if (rule == RULE_abandon)
        return abandon(in);
    if (rule == RULE_start) {
        start(in, length, BEFORE_CALL);
        return true;
    }
    if (rule == RULE_cancel)
        cancel(in);
    /* Programs poll long arrays in loops, where looking each one up would cost more than the call. */
    bool is_polled = mpi_has(in, ROLE_flag) || mpi_has(in, ROLE_index) || mpi_has(in, ROLE_done);
    if (length <= FEW_REQUESTS || !is_polled)
        requests_use_all(in);
    return true;
}

void requests_settle(struct invocation *in)
{
    size_t length = in->old_requests ? requests_length(in) : 0;
    enum mpi_rule rule = in->call->rule;
    if (rule == RULE_start) {
        start(in, length, AFTER_CALL);
    } else if (rule == RULE_complete || rule == RULE_observe) {
        complete_reported(in, length);
        if (unlikely(in->failed))
            complete_gone(in, length);
    }
}

void requests_after(struct invocation *in)
{
    requests_settle(in);
    if (in->old_requests != in->few_requests)
        pool_free(in->old_requests, requests_length(in) * mpi_handle_bytes(HANDLE_MPI_REQUEST));
}
