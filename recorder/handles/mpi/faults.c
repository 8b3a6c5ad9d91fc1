#include "recorder/handles/mpi/faults.h"
#include "recorder/probe/order.h"

#include "recorder/handles/mpi/requests.h"

enum { ERROR_TEXT_BYTES = 1024 };

static void tell(struct invocation *in, enum mpi_verb verb, struct mpi_message *message, const char *text)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    message->call = handle_call_send(thread, &in->handle);
    /* The stamp makes the collector hear first of a handle that another thread has made. */
    message->key = message->handles[0].value;
    size_t words = MESSAGE_WORDS(sizeof *message + strlen(text) + 1);
    strcpy(mempcpy(thread_reserve(thread, words), message, sizeof *message), text);
    order_publish(thread, message->key, MESSAGE_MPI, verb, words);
    handle_call_sent(thread, &in->handle);
    thread_leave(thread);
}

static void mention(struct mpi_message *message, enum handle_kind kind, mpi_handle value, const void *variable)
{
    if (message->handle_count < MPI_MESSAGE_HANDLES)
        message->handles[message->handle_count++] = (struct mpi_mention){kind, value, (uintptr_t)variable};
}

static void mention_arguments(const struct invocation *in, struct mpi_message *message)
{
    const struct mpi_call *call = in->call;
    for (const struct mpi_handle_argument *each = call->handles; each < call->handles + call->handle_count; each++)
        if (each->flow == FLOW_USED || each->flow == FLOW_FREED)
            mention(message, each->kind,
                    each->flow == FLOW_FREED ? in->freed : mpi_handle_of(each->kind, in->arguments[each->position]),
                    NULL);
    for (size_t i = 0; in->old_requests && i < requests_length(in); i++)
        if (requests_old_value(in, i) != mpi.request_null)
            mention(message, HANDLE_MPI_REQUEST, requests_old_value(in, i), requests_variable(in, i));
}

void faults_failing(struct invocation *in, int code)
{
    if (in->failure_told || in->handle.nested)
        return;
    in->failure_told = true;
    struct mpi_message message = {.code = code};
    char text[ERROR_TEXT_BYTES] = "";
    int class, length;
    /* Open MPI passes its internal codes, which are negative, and whatever a callback has returned. */
    bool is_library_code = code > 0 && (!mpi.last_code || code <= *mpi.last_code);
    if (mpi.running && is_library_code && !mpi.Error_class(code, &class))
        mpi.Error_string(class, text, &length);
    mention_arguments(in, &message);
    tell(in, MPI_FAILING, &message, text);
}

void faults_survived(struct invocation *in, int code)
{
    if (in->handle.nested)
        return;
    faults_failing(in, code);
    tell(in, MPI_SURVIVED, &(struct mpi_message){0}, "");
}

void faults_aborting(struct invocation *in)
{
    struct mpi_message message = {.code = mpi_int(in, ROLE_code)};
    mention_arguments(in, &message);
    tell(in, MPI_ABORTING, &message, "");
}

void faults_about_request(struct invocation *in, enum mpi_verb verb, const struct operation *operation)
{
    struct mpi_message message = {.maker = handle_call_number(operation->maker->name)};
    mention(&message, HANDLE_MPI_REQUEST, operation->request, operation->variable);
    tell(in, verb, &message, "");
}
