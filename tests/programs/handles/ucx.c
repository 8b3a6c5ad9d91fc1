/* Makes one of each UCX handle, and releases all but those that its argument names. */
#include <sys/mman.h>
#include <ucm/api/ucm.h>
#include <ucp/api/ucp.h>

#include "../known/known.h"

static const char *mode = "";
static ucp_context_h context;
static ucp_worker_h worker;
static size_t unmapped;

#define IS(name) (!strcmp(mode, name))
#define UNLESS(name, release) (IS(name) || IS("all") ? (void)0 : (void)(release))

static void finish(ucs_status_ptr_t request)
{
    MUST(!UCS_PTR_IS_ERR(request));
    while (request && ucp_request_check_status(request) == UCS_INPROGRESS)
        ucp_worker_progress(worker);
}

static void frees_request(void *request, ucs_status_t status, ucp_tag_recv_info_t *info)
{
    (void)status, (void)info;
    ucp_request_free(request);
}

static SITE void exchange(ucp_ep_h endpoint)
{
    static char sent[8], got[8], own[4096];
    ucp_request_param_t plain = {0}, in_own = {UCP_OP_ATTR_FIELD_REQUEST, .request = own + sizeof own / 2};
    for (int i = 0; i < 1000; i++) {
        void *request = ucp_tag_recv_nbx(worker, got, 8, 1, -1, i % 2 ? &plain : &in_own);
        MUST(request && !ucp_tag_send_nbx(endpoint, sent, 8, 1, &plain));
        finish(request);
        if (i % 2 && !(i == 501 && (IS("ucs_status_ptr_t") || IS("all"))))
            ucp_request_free(request);
    }
    /* The message is there already, so the callback runs within the call. */
    MUST(!ucp_tag_send_nbx(endpoint, sent, 8, 2, &plain));
    while (!ucp_tag_probe_nb(worker, 2, -1, 0, &(ucp_tag_recv_info_t){0}))
        ucp_worker_progress(worker);
    MUST(UCS_PTR_IS_PTR(ucp_tag_recv_nb(worker, got, 8, ucp_dt_make_contig(1), 2, -1, frees_request)));
}

static SITE void share_memory(ucp_ep_h endpoint)
{
    ucp_mem_map_params_t parameters = {UCP_MEM_MAP_PARAM_FIELD_LENGTH | UCP_MEM_MAP_PARAM_FIELD_FLAGS, .length = 4096,
                                       .flags = UCP_MEM_MAP_ALLOCATE};
    ucp_mem_h memory;
    ucp_rkey_h key;
    void *packed;
    size_t size;
    MUST(!ucp_mem_map(context, &parameters, &memory) && !ucp_rkey_pack(context, memory, &packed, &size));
    MUST(!ucp_ep_rkey_unpack(endpoint, packed, &key));
    UNLESS("ucp_rkey_h", ucp_rkey_destroy(key));
    UNLESS("packed ucp_rkey_h", ucp_rkey_buffer_release(packed));
    UNLESS("ucp_mem_h", ucp_mem_unmap(context, memory));
}

static SITE void communicate(void)
{
    ucp_address_t *address;
    ucp_ep_h endpoint, other;
    size_t length;
    MUST(!ucp_worker_get_address(worker, &address, &length));
    printf("%zu\n", length);
    ucp_ep_params_t parameters = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS, .address = address};
    MUST(!ucp_ep_create(worker, &parameters, &endpoint) && !ucp_ep_create(worker, &parameters, &other));
    UNLESS("ucp_address_t", ucp_worker_release_address(worker, address));
    exchange(endpoint);
    share_memory(endpoint);
    void *closing = ucp_ep_close_nbx(endpoint, &(ucp_request_param_t){0});
    finish(closing);
    if (closing)
        ucp_request_free(closing);
    if (IS("closed"))
        ucp_ep_flush_nbx(endpoint, &(ucp_request_param_t){0});
}

static void on_unmap(ucm_event_type_t type, ucm_event_t *event, void *area)
{
    (void)type;
    unmapped += event->vm_unmapped.address == area ? event->vm_unmapped.size : 0;
}

static SITE void watch_unmaps(void)
{
    void *area = mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(!ucm_set_event_handler(UCM_EVENT_VM_UNMAPPED, 0, on_unmap, area) && !munmap(area, 1 << 20));
    MUST(unmapped == 1 << 20);
    ucm_unset_event_handler(UCM_EVENT_VM_UNMAPPED, on_unmap, area);
}

static SITE void own_leak(void)
{
    LOSE(123);
}

int main(int argc, char **argv)
{
    mode = argc > 1 ? argv[1] : "";
    ucp_config_t *config;
    ucp_datatype_t datatype;
    ucp_params_t parameters = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                               .features = UCP_FEATURE_TAG | UCP_FEATURE_RMA | UCP_FEATURE_WAKEUP};
    MUST(!ucp_config_read(NULL, NULL, &config) && !ucp_init(&parameters, config, &context));
    MUST(!ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker));
    MUST(!ucp_dt_create_generic(&(ucp_generic_dt_ops_t){0}, NULL, &datatype));
    watch_unmaps();
    communicate();
    own_leak();
    UNLESS("ucp_datatype_t", ucp_dt_destroy(datatype));
    UNLESS("ucp_config_t", ucp_config_release(config));
    if (!IS("all")) {
        ucp_worker_destroy(worker);
        ucp_cleanup(context);
    }
    context = NULL;
    worker = NULL;
    scrub();
    return 0;
}
