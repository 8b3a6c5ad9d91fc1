/* Stands in for libibverbs and librdmacm, which make nothing without a device. Like them it has old versions of some
 * calls, makes some objects through inline calls, and calls its own API. It prints how many objects are left. */
#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

static int objects;

#define NEW(type) (objects++, (type *)calloc(1, sizeof(type)))
#define DELETE(object) (objects--, free(object), 0)

__attribute__((destructor)) static void print_objects(void)
{
    printf("%d\n", objects);
}

/* As in providers, it does not begin with the public struct. */
struct queue {
    long private[3];
    struct ibv_cq_ex public;
};

static struct ibv_cq_ex *create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attributes)
{
    (void)context, (void)attributes;
    struct queue *made = NEW(struct queue);
    return &made->public;
}

struct ibv_device **ibv_get_device_list(int *count)
{
    static struct ibv_device device;
    struct ibv_device **list = (objects++, calloc(2, sizeof *list));
    *count = 1;
    list[0] = &device;
    return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
    (void)DELETE(list);
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    struct verbs_context *whole = NEW(struct verbs_context);
    whole->sz = sizeof *whole;
    whole->create_cq_ex = create_cq_ex;
    whole->context.device = device;
    whole->context.cmd_fd = open("/dev/null", O_RDONLY);
    whole->context.abi_compat = __VERBS_ABI_IS_EXTENDED;
    return &whole->context;
}

int ibv_close_device(struct ibv_context *context)
{
    close(context->cmd_fd);
    return DELETE(verbs_get_ctx(context));
}

__asm__(".symver old_alloc_pd, ibv_alloc_pd@IBVERBS_1.0\n.symver new_alloc_pd, ibv_alloc_pd@@IBVERBS_1.1");

void *old_alloc_pd(void)
{
    return "old";
}

struct ibv_pd *new_alloc_pd(void)
{
    return NEW(struct ibv_pd);
}

/* The handle counts the regions. */
int ibv_dealloc_pd(struct ibv_pd *pd)
{
    return pd->handle ? EBUSY : DELETE(pd);
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t length, uint64_t iova, unsigned access)
{
    (void)iova, (void)access;
    struct ibv_mr *region = NEW(struct ibv_mr);
    *region = (struct ibv_mr){.pd = pd, .addr = address, .length = length};
    pd->handle++;
    return region;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *address, size_t length, int access)
{
    return ibv_reg_mr_iova2(pd, address, length, 0, access);
}

int ibv_dereg_mr(struct ibv_mr *region)
{
    region->pd->handle--;
    return DELETE(region);
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int size, void *own, struct ibv_comp_channel *channel,
                             int vector)
{
    (void)size, (void)channel, (void)vector;
    struct ibv_cq *queue = ibv_cq_ex_to_cq(create_cq_ex(context, NULL));
    queue->cq_context = own;
    return queue;
}

int ibv_destroy_cq(struct ibv_cq *queue)
{
    return DELETE((char *)queue - offsetof(struct queue, public));
}

#define PAIR(type, create, destroy, ...) \
    type *create(__VA_ARGS__)            \
    {                                    \
        return NEW(type);                \
    }                                    \
    int destroy(type *object)            \
    {                                    \
        return DELETE(object);           \
    }
#define UNUSED __attribute__((unused))

PAIR(struct ibv_comp_channel, ibv_create_comp_channel, ibv_destroy_comp_channel, UNUSED struct ibv_context *a)
PAIR(struct ibv_qp, ibv_create_qp, ibv_destroy_qp, UNUSED struct ibv_pd *a, UNUSED struct ibv_qp_init_attr *b)
PAIR(struct ibv_srq, ibv_create_srq, ibv_destroy_srq, UNUSED struct ibv_pd *a, UNUSED struct ibv_srq_init_attr *b)
PAIR(struct ibv_ah, ibv_create_ah, ibv_destroy_ah, UNUSED struct ibv_pd *a, UNUSED struct ibv_ah_attr *b)

struct rdma_event_channel *rdma_create_event_channel(void)
{
    return NEW(struct rdma_event_channel);
}

void rdma_destroy_event_channel(struct rdma_event_channel *channel)
{
    (void)DELETE(channel);
}

int rdma_create_id(UNUSED struct rdma_event_channel *channel, struct rdma_cm_id **id, UNUSED void *own,
                   UNUSED enum rdma_port_space space)
{
    *id = NEW(struct rdma_cm_id);
    return 0;
}

int rdma_destroy_id(struct rdma_cm_id *id)
{
    return DELETE(id);
}

int rdma_create_qp(struct rdma_cm_id *id, struct ibv_pd *pd, struct ibv_qp_init_attr *attributes)
{
    id->qp = ibv_create_qp(pd, attributes);
    return 0;
}

void rdma_destroy_qp(struct rdma_cm_id *id)
{
    ibv_destroy_qp(id->qp);
    id->qp = NULL;
}

int rdma_create_ep(struct rdma_cm_id **id, UNUSED struct rdma_addrinfo *info, struct ibv_pd *pd,
                   struct ibv_qp_init_attr *attributes)
{
    return rdma_create_id(NULL, id, NULL, RDMA_PS_TCP) || (attributes && rdma_create_qp(*id, pd, attributes));
}

void rdma_destroy_ep(struct rdma_cm_id *id)
{
    if (id->qp)
        rdma_destroy_qp(id);
    rdma_destroy_id(id);
}

int rdma_getaddrinfo(UNUSED const char *node, UNUSED const char *service, UNUSED const struct rdma_addrinfo *hints,
                     struct rdma_addrinfo **info)
{
    *info = NEW(struct rdma_addrinfo);
    (*info)->ai_route = malloc(100);
    return 0;
}

void rdma_freeaddrinfo(struct rdma_addrinfo *info)
{
    free(info->ai_route);
    (void)DELETE(info);
}

int rdma_get_cm_event(struct rdma_event_channel *channel, struct rdma_cm_event **event)
{
    *event = NEW(struct rdma_cm_event);
    (*event)->event = RDMA_CM_EVENT_CONNECT_REQUEST;
    return rdma_create_id(channel, &(*event)->id, NULL, RDMA_PS_TCP);
}

int rdma_ack_cm_event(struct rdma_cm_event *event)
{
    return DELETE(event);
}

struct ibv_context **rdma_get_devices(UNUSED int *count)
{
    return NEW(struct ibv_context *);
}

void rdma_free_devices(struct ibv_context **list)
{
    (void)DELETE(list);
}
