/* The kinds of handles, and the messages about them. The probe and the collector both read this. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum handle_trait {
    /* Several live handles may have one value. Otherwise a value that is handed out again ends its earlier handle. */
    HANDLE_SHARED = 1,
    /* No value is handed out unseen, so it is a fault to use or release one that has been released. */
    HANDLE_CHECKED = 2,
    /* Has a parent or children. All events of such kinds are ordered together, not only those of one value. */
    HANDLE_RELATED = 4,
    /* Shared, but only since a release is told after the call, and so before the acquisition or after the next one. */
    HANDLE_RACING = 8,
    /* The program's own: the `variable` is a scope with its own values and order, and the label names the type. */
    HANDLE_SCOPED = 16,
};

/* X(name, class, type as written in source, traits). Values are per kind, but all of CLASS_FD share theirs. */
#define POSIX_HANDLE_KINDS(X)                     \
    X(DESCRIPTOR, CLASS_FD, "file descriptor", 0) \
    X(SOCKET, CLASS_FD, "socket", 0)              \
    X(PIPE, CLASS_FD, "pipe", 0)                  \
    X(FILE, CLASS_FD, "FILE", 0)                  \
    X(DIR, CLASS_FD, "DIR", 0)                    \
    X(THREAD, CLASS_THREAD, "pthread_t", HANDLE_SHARED | HANDLE_RACING)

#define UCX_HANDLE_KINDS(X)                                                           \
    X(UCP_CONFIG, CLASS_UCX, "ucp_config_t", HANDLE_CHECKED)                          \
    X(UCP_CONTEXT, CLASS_UCX, "ucp_context_h", HANDLE_CHECKED)                        \
    X(UCP_WORKER, CLASS_UCX, "ucp_worker_h", HANDLE_CHECKED | HANDLE_RELATED)         \
    X(UCP_ADDRESS, CLASS_UCX, "ucp_address_t", HANDLE_CHECKED)                        \
    X(UCP_LISTENER, CLASS_UCX, "ucp_listener_h", HANDLE_CHECKED)                      \
    X(UCP_EP, CLASS_UCX, "ucp_ep_h", HANDLE_CHECKED | HANDLE_RELATED)                 \
    X(UCP_MEM, CLASS_UCX, "ucp_mem_h", HANDLE_CHECKED | HANDLE_SHARED)                \
    X(UCP_PACKED_KEY, CLASS_UCX, "packed ucp_rkey_h", HANDLE_CHECKED | HANDLE_SHARED) \
    X(UCP_RKEY, CLASS_UCX, "ucp_rkey_h", HANDLE_CHECKED | HANDLE_SHARED)              \
    X(UCP_DATATYPE, CLASS_UCX, "ucp_datatype_t", HANDLE_CHECKED)                      \
    X(UCP_REQUEST, CLASS_UCX, "ucs_status_ptr_t", 0)

#define VERBS_HANDLE_KINDS(X)                                                   \
    X(IBV_DEVICE_LIST, CLASS_VERBS, "struct ibv_device *[]", HANDLE_CHECKED)    \
    X(IBV_CONTEXT, CLASS_VERBS, "struct ibv_context", HANDLE_CHECKED)           \
    X(IBV_PD, CLASS_VERBS, "struct ibv_pd", HANDLE_CHECKED)                     \
    X(IBV_MR, CLASS_VERBS, "struct ibv_mr", HANDLE_CHECKED)                     \
    X(IBV_COMP_CHANNEL, CLASS_VERBS, "struct ibv_comp_channel", HANDLE_CHECKED) \
    X(IBV_CQ, CLASS_VERBS, "struct ibv_cq", HANDLE_CHECKED)                     \
    X(IBV_QP, CLASS_VERBS, "struct ibv_qp", HANDLE_CHECKED)                     \
    X(IBV_SRQ, CLASS_VERBS, "struct ibv_srq", HANDLE_CHECKED)                   \
    X(IBV_AH, CLASS_VERBS, "struct ibv_ah", HANDLE_CHECKED)                     \
    X(RDMA_CHANNEL, CLASS_VERBS, "struct rdma_event_channel", HANDLE_CHECKED)   \
    X(RDMA_ID, CLASS_VERBS, "struct rdma_cm_id", HANDLE_CHECKED)                \
    X(RDMA_ADDRINFO, CLASS_VERBS, "struct rdma_addrinfo", HANDLE_CHECKED)       \
    X(RDMA_EVENT, CLASS_VERBS, "struct rdma_cm_event", HANDLE_CHECKED)          \
    X(RDMA_DEVICE_LIST, CLASS_VERBS, "struct ibv_context *[]", HANDLE_CHECKED)

/* A pool is no object itself, only the parent of what it has handed out. */
#define USER_HANDLE_KINDS(X)                                                      \
    X(USER, CLASS_USER, "handle", HANDLE_SCOPED | HANDLE_SHARED | HANDLE_CHECKED) \
    X(POOL, CLASS_USER, "pool", HANDLE_SCOPED | HANDLE_RELATED | HANDLE_CHECKED)  \
    X(POOLED, CLASS_USER, "pool allocation", HANDLE_SCOPED | HANDLE_RELATED | HANDLE_CHECKED)

/* In the order of their words in mpi/table.c. */
#define MPI_HANDLE_KINDS(X)                                                        \
    X(MPI_COMM, CLASS_MPI, "MPI_Comm", HANDLE_SHARED | HANDLE_CHECKED)             \
    X(MPI_GROUP, CLASS_MPI, "MPI_Group", HANDLE_SHARED | HANDLE_CHECKED)           \
    X(MPI_TYPE, CLASS_MPI, "MPI_Datatype", HANDLE_SHARED | HANDLE_CHECKED)         \
    X(MPI_REQUEST, CLASS_MPI, "MPI_Request", HANDLE_SHARED | HANDLE_CHECKED)       \
    X(MPI_OP, CLASS_MPI, "MPI_Op", HANDLE_SHARED | HANDLE_CHECKED)                 \
    X(MPI_INFO, CLASS_MPI, "MPI_Info", HANDLE_SHARED | HANDLE_CHECKED)             \
    X(MPI_WIN, CLASS_MPI, "MPI_Win", HANDLE_SHARED | HANDLE_CHECKED)               \
    X(MPI_FILE, CLASS_MPI, "MPI_File", HANDLE_SHARED | HANDLE_CHECKED)             \
    X(MPI_ERRHANDLER, CLASS_MPI, "MPI_Errhandler", HANDLE_SHARED | HANDLE_CHECKED) \
    X(MPI_KEYVAL, CLASS_MPI, "MPI keyval", HANDLE_SHARED)                          \
    X(MPI_MESSAGE, CLASS_MPI, "MPI_Message", HANDLE_SHARED | HANDLE_CHECKED)       \
    X(MPI_SESSION, CLASS_MPI, "MPI_Session", HANDLE_SHARED | HANDLE_CHECKED)       \
    X(MPI_MEMORY, CLASS_MPI, "MPI_Alloc_mem memory", HANDLE_SHARED | HANDLE_CHECKED)

#define HANDLE_KINDS(X) \
    MPI_HANDLE_KINDS(X) USER_HANDLE_KINDS(X) UCX_HANDLE_KINDS(X) VERBS_HANDLE_KINDS(X) POSIX_HANDLE_KINDS(X)

enum handle_kind {
    HANDLE_NONE,
#define X(name, ...) HANDLE_##name,
    HANDLE_KINDS(X)
#undef X
        HANDLE_KIND_COUNT
};

static inline bool handle_kind_is(enum handle_kind kind, enum handle_trait trait)
{
    static const uint8_t traits[HANDLE_KIND_COUNT] = {
#define X(name, class, type, traits) [HANDLE_##name] = (traits),
        HANDLE_KINDS(X)
#undef X
    };
    return traits[kind] & trait;
}

/* The detail of a MESSAGE_HANDLE. */
enum handle_verb { HANDLE_ACQUIRE, HANDLE_RELEASE, HANDLE_RESTORE, HANDLE_USE, HANDLE_RELABEL, HANDLE_IGNORE };

static inline bool handle_needs_stack(enum handle_verb verb, enum handle_kind kind, bool free_stacks)
{
    return verb == HANDLE_ACQUIRE || free_stacks || handle_kind_is(kind, HANDLE_CHECKED);
}

/* May end before `parent`; what is missing is zero. A whole one may be followed by a label. */
struct handle_message {
    uint64_t key;
    uint64_t value, variable;
    uint32_t call; /* as a call_message has defined it in the same ring */
    uint8_t kind, parent_kind;
    bool nested; /* then the thread's stack is not that of the call */
    uint64_t parent, size, memory;
};

struct call_message {
    uint32_t call, module_slot;
    char name[];
};
