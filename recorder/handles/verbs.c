/* The handles of libibverbs and librdmacm. Only each call's default version is hooked: those of IBVERBS_1.0 take other
 * structures. Closing a device frees nothing that was made with it, so no handle has a parent. */
#include "recorder/handles/library.h"

/* Words of struct rdma_cm_id and of struct rdma_cm_event. */
enum { ID_QUEUE_PAIR = 3, EVENT_ID = 0, EVENT_TYPE = 2, EVENT_CONNECT_REQUEST = 4 };

#define MAKES(X, name, kind, before) X(name, before, result ? ACQUIRES(kind, result) : NOTHING)
#define WRITES(X, name, kind, where) X(name, NOTHING, ON_SUCCESS(ACQUIRES(kind, WORD_AT(where, 0))))
#define FREES(X, name, kind) X(name, RELEASES(kind, a), NOTHING)
#define MAY_FREE(X, name, kind) X(name, RELEASES(kind, a), KEEPS_ON_FAILURE(kind, a))

#define VERBS_CALLS(X)                                                        \
    MAKES(X, ibv_get_device_list, IBV_DEVICE_LIST, NOTHING)                   \
    FREES(X, ibv_free_device_list, IBV_DEVICE_LIST)                           \
    MAKES(X, ibv_open_device, IBV_CONTEXT, NOTHING)                           \
    MAKES(X, ibv_import_device, IBV_CONTEXT, NOTHING)                         \
    MAY_FREE(X, ibv_close_device, IBV_CONTEXT)                                \
    MAKES(X, ibv_alloc_pd, IBV_PD, USES(IBV_CONTEXT, a))                      \
    MAKES(X, ibv_import_pd, IBV_PD, USES(IBV_CONTEXT, a))                     \
    MAY_FREE(X, ibv_dealloc_pd, IBV_PD)                                       \
    FREES(X, ibv_unimport_pd, IBV_PD)                                         \
    MAKES(X, ibv_reg_mr, IBV_MR, USES(IBV_PD, a))                             \
    MAKES(X, ibv_reg_mr_iova, IBV_MR, USES(IBV_PD, a))                        \
    MAKES(X, ibv_reg_mr_iova2, IBV_MR, USES(IBV_PD, a))                       \
    MAKES(X, ibv_reg_dmabuf_mr, IBV_MR, USES(IBV_PD, a))                      \
    MAKES(X, ibv_import_mr, IBV_MR, USES(IBV_PD, a))                          \
    MAY_FREE(X, ibv_dereg_mr, IBV_MR)                                         \
    FREES(X, ibv_unimport_mr, IBV_MR)                                         \
    MAKES(X, ibv_create_comp_channel, IBV_COMP_CHANNEL, USES(IBV_CONTEXT, a)) \
    MAY_FREE(X, ibv_destroy_comp_channel, IBV_COMP_CHANNEL)                   \
    MAKES(X, ibv_create_cq, IBV_CQ, USES(IBV_CONTEXT, a))                     \
    MAY_FREE(X, ibv_destroy_cq, IBV_CQ)                                       \
    MAKES(X, ibv_create_qp, IBV_QP, USES(IBV_PD, a))                          \
    MAY_FREE(X, ibv_destroy_qp, IBV_QP)                                       \
    MAKES(X, ibv_create_srq, IBV_SRQ, USES(IBV_PD, a))                        \
    MAY_FREE(X, ibv_destroy_srq, IBV_SRQ)                                     \
    MAKES(X, ibv_create_ah, IBV_AH, USES(IBV_PD, a))                          \
    MAKES(X, ibv_create_ah_from_wc, IBV_AH, USES(IBV_PD, a))                  \
    MAY_FREE(X, ibv_destroy_ah, IBV_AH)

/* A request to connect comes with a new id, which the program must destroy. */
static void got_event(struct handle_call *call, uintptr_t event)
{
    handle_acquire(call, HANDLE_RDMA_EVENT, event, NULL);
    if (*(const int *)&WORD_AT(event, EVENT_TYPE) == EVENT_CONNECT_REQUEST)
        handle_acquire(call, HANDLE_RDMA_ID, WORD_AT(event, EVENT_ID), NULL);
}

#define MAKES_QUEUE_PAIR(X, name) X(name, USES(RDMA_ID, a), ON_SUCCESS(ACQUIRES(IBV_QP, WORD_AT(a, ID_QUEUE_PAIR))))
#define RELEASES_QUEUE_PAIR RELEASES(IBV_QP, WORD_AT(a, ID_QUEUE_PAIR))

#define RDMACM_CALLS(X)                                                                      \
    MAKES(X, rdma_create_event_channel, RDMA_CHANNEL, NOTHING)                               \
    FREES(X, rdma_destroy_event_channel, RDMA_CHANNEL)                                       \
    WRITES(X, rdma_create_id, RDMA_ID, b)                                                    \
    WRITES(X, rdma_create_ep, RDMA_ID, a)                                                    \
    WRITES(X, rdma_get_request, RDMA_ID, b)                                                  \
    MAY_FREE(X, rdma_destroy_id, RDMA_ID)                                                    \
    X(rdma_destroy_ep, (RELEASES(RDMA_ID, a), RELEASES_QUEUE_PAIR), NOTHING)                 \
    MAKES_QUEUE_PAIR(X, rdma_create_qp)                                                      \
    MAKES_QUEUE_PAIR(X, rdma_create_qp_ex)                                                   \
    X(rdma_destroy_qp, RELEASES_QUEUE_PAIR, NOTHING)                                         \
    WRITES(X, rdma_getaddrinfo, RDMA_ADDRINFO, d)                                            \
    FREES(X, rdma_freeaddrinfo, RDMA_ADDRINFO)                                               \
    X(rdma_get_cm_event, USES(RDMA_CHANNEL, a), ON_SUCCESS(got_event(&call, WORD_AT(b, 0)))) \
    MAY_FREE(X, rdma_ack_cm_event, RDMA_EVENT)                                               \
    MAKES(X, rdma_get_devices, RDMA_DEVICE_LIST, NOTHING)                                    \
    FREES(X, rdma_free_devices, RDMA_DEVICE_LIST)

/* Each library releases handles of the other's, so they have their user in common. */
static struct library verbs;

#define X(...) LIBRARY_WRAPPER(verbs, __VA_ARGS__)
VERBS_CALLS(X)
RDMACM_CALLS(X)
#undef X

static const struct hook verbs_hooks[] = {VERBS_CALLS(LIBRARY_HOOK)}, rdmacm_hooks[] = {RDMACM_CALLS(LIBRARY_HOOK)};
static struct library verbs = {"ibv_get_device_list", verbs_hooks, .hook_count = COUNT_OF(verbs_hooks)};
static struct library rdmacm = {"rdma_create_event_channel", rdmacm_hooks, .hook_count = COUNT_OF(rdmacm_hooks)};

void verbs_hook(const struct loaded_module *module)
{
    library_hook(&verbs, module);
    library_hook(&rdmacm, module);
}
