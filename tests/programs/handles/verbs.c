/* Makes one of each handle of verbs and rdmacm. It releases them unless its argument is "leak". It is also a plugin. */
#include <errno.h>
#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#include "../known/known.h"

__asm__(".symver old_alloc_pd, ibv_alloc_pd@IBVERBS_1.0");
const char *old_alloc_pd(void);

static SITE void connections(struct ibv_pd *pd, int leak)
{
    struct rdma_event_channel *channel = rdma_create_event_channel();
    struct ibv_context **devices = rdma_get_devices(NULL);
    struct rdma_addrinfo *info;
    struct rdma_cm_id *id, *endpoint, *bare;
    struct rdma_cm_event *event;
    struct ibv_qp_init_attr attributes = {0};
    MUST(!rdma_getaddrinfo(NULL, NULL, NULL, &info) && !rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
    MUST(!rdma_create_qp(id, pd, &attributes) && !rdma_get_cm_event(channel, &event));
    MUST(!rdma_create_ep(&endpoint, info, pd, &attributes) && !rdma_create_ep(&bare, info, pd, NULL));
    MUST(!rdma_create_qp(bare, pd, &attributes));
    rdma_destroy_ep(bare);
    rdma_destroy_ep(endpoint);
    if (leak)
        return;
    rdma_destroy_qp(id);
    MUST(!rdma_destroy_id(event->id) && !rdma_ack_cm_event(event) && !rdma_destroy_id(id));
    rdma_freeaddrinfo(info);
    rdma_free_devices(devices);
    rdma_destroy_event_channel(channel);
}

/* The allocator gives an inline call the address of a queue that has been destroyed. */
static SITE void queues_made_inline(struct ibv_context *context)
{
    for (int i = 0; i < 20; i++)
        MUST(!ibv_destroy_cq(i % 2 ? ibv_cq_ex_to_cq(ibv_create_cq_ex(context, &(struct ibv_cq_init_attr_ex){0}))
                                   : ibv_create_cq(context, 1, NULL, NULL, 0)));
}

static SITE void *own_block(void)
{
    void *block = malloc(321);
    USE(block);
    return block;
}

SITE void run(const char *mode)
{
    static char memory[64];
    int count, leak = !strcmp(mode, "leak");
    struct ibv_device **devices = ibv_get_device_list(&count);
    struct ibv_context *context = ibv_open_device(devices[0]);
    struct ibv_pd *pd = ibv_alloc_pd(context);
    struct ibv_mr *region = ibv_reg_mr(pd, memory, sizeof memory, IBV_ACCESS_LOCAL_WRITE);
    struct ibv_comp_channel *channel = ibv_create_comp_channel(context);
    queues_made_inline(context);
    struct ibv_cq *queue = ibv_create_cq(context, 1, leak ? own_block() : NULL, channel, 0);
    struct ibv_qp *pair = ibv_create_qp(pd, &(struct ibv_qp_init_attr){0});
    struct ibv_srq *shared = ibv_create_srq(pd, &(struct ibv_srq_init_attr){0});
    struct ibv_ah *address = ibv_create_ah(pd, &(struct ibv_ah_attr){0});
    MUST(ibv_dealloc_pd(pd) == EBUSY && !strcmp(old_alloc_pd(), "old"));
    connections(pd, leak);
    if (leak)
        return;
    MUST(!ibv_destroy_ah(address) && !ibv_destroy_srq(shared) && !ibv_destroy_qp(pair) && !ibv_destroy_cq(queue));
    MUST(!ibv_destroy_comp_channel(channel) && !ibv_dereg_mr(region) && !ibv_dealloc_pd(pd));
    if (!strcmp(mode, "stale"))
        ibv_destroy_ah(ibv_create_ah(pd, &(struct ibv_ah_attr){0}));
    MUST(!ibv_close_device(context));
    ibv_free_device_list(devices);
}

int main(int argc, char **argv)
{
    run(argc > 1 ? argv[1] : "");
    scrub();
    return 0;
}
