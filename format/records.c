#include "format/records.h"

const char *class_name(enum object_class class)
{
    static const char *const names[CLASS_COUNT] = {"heap", "mpi",  "ucx",    "verbs", "user",
                                                   "fd",   "mmap", "thread", "loan"};
    return names[class];
}

const char *state_name(enum object_state state)
{
    static const char *const names[STATE_COUNT] = {"live",      "definite", "indirect", "possible",
                                                   "reachable", "leaked",   "held",     "ignored"};
    return names[state];
}

const char *check_name(enum check_kind kind)
{
    static const char *const names[CHECK_COUNT] = {
        [CHECK_DOUBLE_FREE] = "double-free",
        [CHECK_INVALID_FREE] = "invalid-free",
        [CHECK_MISMATCHED_FREE] = "mismatched-free",
        [CHECK_HANDLE_USE_AFTER_FREE] = "handle-use-after-free",
        [CHECK_HANDLE_DOUBLE_FREE] = "handle-double-free",
        [CHECK_REQUEST_FREED_ACTIVE] = "request-freed-active",
        [CHECK_REQUEST_NOT_COMPLETED] = "request-not-completed",
        [CHECK_MPI_CALL_FAILED] = "mpi-call-failed",
        [CHECK_MPI_ABORT] = "mpi-abort",
        [CHECK_SEND_BUFFER_MODIFIED] = "send-buffer-modified",
        [CHECK_RECV_BUFFER_MODIFIED] = "recv-buffer-modified",
        [CHECK_RECV_BUFFER_READ] = "recv-buffer-read",
        [CHECK_BUFFER_OVERLAP] = "buffer-overlap",
        [CHECK_BUFFER_OUT_OF_BOUNDS] = "buffer-out-of-bounds",
        [CHECK_BUFFER_FREED_IN_FLIGHT] = "buffer-freed-in-flight",
        [CHECK_BUFFER_USE_AFTER_FREE] = "buffer-use-after-free",
        [CHECK_SEND_BUFFER_UNINITIALIZED] = "send-buffer-uninitialized",
        [CHECK_OTHER] = "other",
    };
    return names[kind];
}

const char *end_name(enum process_end end)
{
    static const char *const names[] = {"unknown", "exit", "signal", "exec"};
    return names[end];
}
