#include "recorder/handles/mpi/invocation.h"

#include "format/base/memory.h"
#include "recorder/handles/mpi/datatypes.h"
#include "recorder/handles/mpi/faults.h"
#include "recorder/handles/mpi/labels.h"
#include "recorder/handles/mpi/lifetime.h"
#include "recorder/handles/mpi/operations.h"
#include "recorder/handles/mpi/orphans.h"
#include "recorder/handles/mpi/requests.h"

/* Integers and pointers travel alike, and a function ignores the arguments that it does not have. */
typedef intptr_t any_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                              uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);
typedef int poll_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

/* The program's latest call on this thread. */
static __thread struct invocation *current;
__thread uintptr_t mpi_failing_call_sp;

static inline intptr_t call_real(const struct invocation *in)
{
    const uintptr_t *a = in->arguments;
    return ((any_function *)in->call->real)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11],
                                            a[12]);
}

static inline void unpack(struct invocation *in)
{
    const struct mpi_call *call = in->call;
    memory_clear(&in->unpacked, offsetof(struct invocation, few_requests) - offsetof(struct invocation, unpacked));
    in->unpacked = true;
    in->handle.name = call->name;
    in->handle.function = call->real;
    /* Word by word, since wider loads would stall on the stub's stores. */
    const volatile struct stub_frame *saved = in->frame;
    in->handle.caller = (struct caller){saved->caller.pc, saved->caller.sp, saved->caller.fp};
    in->handle.return_address = saved->caller.pc;
    for (unsigned i = 0; i < ARCH_ARGUMENT_REGISTERS; i++)
        in->arguments[i] = saved->registers[i];
    for (unsigned i = ARCH_ARGUMENT_REGISTERS; i < call->argument_count; i++)
        in->arguments[i] = ((const uintptr_t *)saved->caller.sp)[i - ARCH_ARGUMENT_REGISTERS];
}

/* A poll puts this off until there is something to do. */
static void catch_up(struct invocation *in)
{
    if (!in->unpacked) {
        unpack(in);
        requests_use_all(in);
    }
}

/* The handler may end the job or throw. So the failing call is settled first, and counts as left while that runs. */
static intptr_t run_error_handler(const struct invocation *in)
{
    struct invocation *failing = current;
    if ((uintptr_t)failing <= (uintptr_t)in || failing->self != failing)
        return call_real(in);
    catch_up(failing);
    faults_failing(failing, mpi_int(in, ROLE_code));
    failing->failed = true;
    requests_settle(failing);
    transfer_disown(&failing->handle, failing->transfer);
    struct call_place place = handle_current_call;
    mpi_failing_call_sp = place.sp;
    handle_call_leave(&failing->handle);
    current = NULL;
    intptr_t result = call_real(in);
    current = failing;
    handle_current_call = place;
    mpi_failing_call_sp = 0;
    return result;
}

/* A reduction's operator is handed the buffers of the pending call, or the library's own. */
static bool may_use_lent_buffers(const struct invocation *in)
{
    return mpi_in_callback(in) && !mpi_call_posts(in->call);
}

/* What a callback does is the program's doing, in whichever module it lies. */
static void note_callbacks(const struct invocation *in)
{
    for (unsigned left = in->call->callbacks; left; left &= left - 1) {
        const struct loaded_module *module = &modules[modules_slot_at(in->arguments[__builtin_ctz(left)])];
        if (module->end && module->role == MODULE_PLAIN && !module->traits)
            handles_mark_module(module, MODULE_IS_PROGRAM);
    }
}

/* Returns whether the real call is to be made. */
static inline bool before(struct invocation *in)
{
    const struct mpi_call *call = in->call;
    if (mpi_call_takes_requests(call))
        return requests_before(in);
    known_before(in);
    if (in->handle.nested)
        return true;
    if (unlikely(call->callbacks))
        note_callbacks(in);
    if ((call->has_buffers || call->rule == RULE_attach) && mpi.checks_buffers && !may_use_lent_buffers(in))
        operations_prepare(in);
    else if (call->rule == RULE_synchronize)
        operations_synchronize(in, BEFORE_CALL);
    else if (call->rule == RULE_indexed)
        datatypes_use_all(in);
    else if (call->rule == RULE_commit && mpi_address(in->arguments[0]))
        known_use(in, HANDLE_MPI_TYPE, mpi_handle_at(HANDLE_MPI_TYPE, (void *)in->arguments[0]));
    else if (call->rule == RULE_finalize)
        lifetime_end(in, BEFORE_CALL);
    else if (call->rule == RULE_abort)
        faults_aborting(in);
    return true;
}

static void after_success(struct invocation *in)
{
    enum mpi_rule rule = in->call->rule;
    if (mpi_call_makes_datatype(in->call) && !in->handle.nested)
        datatypes_construct(in);
    if (mpi_call_changes_label(in->call) && !in->handle.nested)
        labels_after(in);
    else if (rule == RULE_synchronize || rule == RULE_detach)
        operations_synchronize(in, AFTER_CALL);
    else if (rule == RULE_contents)
        datatypes_take_contents(in);
    else if (rule == RULE_init)
        lifetime_begin(in);
    else if (rule == RULE_finalize)
        lifetime_end(in, AFTER_CALL);
}

static inline void after(struct invocation *in, intptr_t result)
{
    const struct mpi_call *call = in->call;
    if (call->rule == RULE_errhandler)
        return known_acquire(in, HANDLE_MPI_ERRHANDLER, result, NULL);
    in->failed = (int)result;
    if (unlikely((int)result || in->failure_told))
        faults_survived(in, (int)result);
    if (mpi_call_takes_requests(call))
        return requests_after(in);
    known_after(in);
    if (mpi_call_posts(call))
        operations_post(in);
    if (!in->failed)
        after_success(in);
}

/* A simulator's ranks switch within its calls, so only the return address says who called. */
static inline void enter(struct invocation *in)
{
    if (likely(!mpi.abi->simulated))
        return handle_call_enter(&in->handle);
    in->handle.nested = in->handle.caller.pc - mpi.start < mpi.end - mpi.start;
}

static __attribute__((noinline)) intptr_t invoke(const struct mpi_call *call, const struct stub_frame *frame)
{
    struct invocation in, *outer = current;
    in.call = call;
    in.frame = frame;
    in.old_requests = NULL;
    unpack(&in);
    if (unlikely(call->rule == RULE_error))
        return run_error_handler(&in);

    enter(&in);
    if (unlikely(in.handle.nested) && (mpi.abi->simulated || mpi_call_is_internal(call)))
        return call_real(&in);
    if (!in.handle.nested && !mpi.abi->simulated)
        in.self = current = &in;
    in.entered = atomic_load_explicit(&operations_latest, memory_order_relaxed);
    intptr_t result = before(&in) ? call_real(&in) : 0;
    after(&in, result);
    if (unlikely(orphans) && !mpi_in_callback(&in) && mpi.running)
        orphans_tend(&in, false);
    current = mpi_in_callback(&in) ? outer : NULL;
    handle_call_leave(&in.handle);
    return result;
}

static __attribute__((noinline)) void after_poll(struct invocation *in, intptr_t result)
{
    catch_up(in);
    known_before(in);
    after(in, result);
}

/* Programs call MPI_Test and its like in their inner loops. Until one has news, this only keeps what the library would
 * overwrite. Its arguments are all in registers. */
static inline intptr_t poll(const struct mpi_call *call, const struct stub_frame *frame)
{
    const uintptr_t *a = frame->registers;
    const int8_t *at = call->at;
    const uint32_t *requests = at[ROLE_requests] != ABSENT ? (const uint32_t *)a[at[ROLE_requests]] : NULL;
    uint32_t length = !requests ? 0 : at[ROLE_length] != ABSENT ? (uint32_t)a[at[ROLE_length]] : 1;
    if (unlikely(length > FEW_REQUESTS))
        return invoke(call, frame);
    struct invocation in;
    volatile uint32_t *kept = (uint32_t *)in.few_requests;
    kept[1] = 0; /* the upper half of a narrow request */
    for (uint32_t i = 0; i < length * mpi.abi->handle_bytes / sizeof *kept; i++)
        kept[i] = requests[i];
    in.call = call;
    in.frame = frame;
    in.old_requests = length ? in.few_requests : NULL;
    in.unpacked = false;
    in.entered = atomic_load_explicit(&operations_latest, memory_order_relaxed);
    in.self = current = &in;
    handle_current_call = (struct call_place){*(const volatile uintptr_t *)&frame->caller.pc, frame->caller.sp};
    int result = ((poll_function *)call->real)(a[0], a[1], a[2], a[3], a[4], a[5]);
    bool is_null = length == 1 && in.few_requests[0] == mpi.request_null;
    if (unlikely(result || in.unpacked || (*(const int *)a[call->news] && !is_null)))
        after_poll(&in, result);
    current = NULL;
    handle_current_call.sp = 0;
    return result;
}

__attribute__((used)) intptr_t mpi_invoke(uint32_t number, const struct stub_frame *frame)
{
    const struct mpi_call *call = &mpi_calls[number];
    if (call->news != ABSENT && likely(!handle_current_call.sp && mpi.running && !orphans))
        return poll(call, frame);
    return invoke(call, frame);
}
