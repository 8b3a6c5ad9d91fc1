/* The handles of UCX's protocol layer. Its ABI is stable, so the few fields read here need no headers. */
#include "format/base/map.h"
#include "recorder/handles/library.h"

enum {
    FIELD_OWN_REQUEST = 1,    /* UCP_OP_ATTR_FIELD_REQUEST */
    FIELD_WORKER_ADDRESS = 2, /* UCP_WORKER_ATTR_FIELD_ADDRESS */
    FIELD_ACCEPT_HANDLER = 2, /* UCP_LISTENER_PARAM_FIELD_ACCEPT_HANDLER */
    LAST_ERROR = -100,        /* UCS_ERR_LAST */
    DATATYPE_CLASS_MASK = 7,
    FREED_SLOTS = 1024,
};

/* Active messages and accept handlers hand out endpoints that the library made, perhaps where one of the program's has
 * been. */
static bool sees_foreign_endpoints;
/* A callback, on any thread, may free a request before the call that made it has returned. So frees are counted, and
 * each slot has the count at the latest free of its addresses. Sharing a slot can hide a leak, but not invent one. */
static _Atomic uint64_t free_count, freed_at[FREED_SLOTS];

static _Atomic uint64_t *freed_slot(uintptr_t request)
{
    return &freed_at[map_hash_pair(request, 0) % FREED_SLOTS];
}

static void freeing_request(struct handle_call *call, uintptr_t request)
{
    *freed_slot(request) = ++free_count;
    handle_release(call, HANDLE_UCP_REQUEST, request, NULL);
}

static void requested(struct handle_call *call, uintptr_t request, uintptr_t parameters, uint64_t earlier_frees)
{
    bool in_own_memory = parameters && *(const uint32_t *)parameters & FIELD_OWN_REQUEST;
    if (!request || request >= (uintptr_t)LAST_ERROR || in_own_memory || call->nested)
        return;
    handle_acquire(call, HANDLE_UCP_REQUEST, request, NULL);
    if (*freed_slot(request) > earlier_frees)
        handle_release(call, HANDLE_UCP_REQUEST, request, NULL);
}

static void listening(uintptr_t parameters)
{
    if (parameters && WORD_AT(parameters, 0) & FIELD_ACCEPT_HANDLER)
        sees_foreign_endpoints = true;
}

/* A nested release ends the handle if there is one, and is no finding otherwise. */
static void closing_endpoint(const struct handle_call *call, uintptr_t endpoint)
{
    struct handle_call closing = *call;
    closing.nested |= sees_foreign_endpoints;
    handle_release(&closing, HANDLE_UCP_EP, endpoint, NULL);
}

#define FREES_REQUEST freeing_request(&call, a)
#define COUNT_FREES uint64_t earlier_frees __attribute__((unused)) = free_count
#define ON_WORKER \
    COUNT_FREES;  \
    USES(UCP_WORKER, a)
#define ON_ENDPOINT \
    COUNT_FREES;    \
    sees_foreign_endpoints ? NOTHING : USES(UCP_EP, a)
#define CLOSES_ENDPOINT \
    COUNT_FREES;        \
    closing_endpoint(&call, a)
#define REQUEST(parameters) requested(&call, result, parameters, earlier_frees)
#define WRITES(kind, where, ...) ON_SUCCESS(ACQUIRES(kind, WORD_AT(where, 0), __VA_ARGS__))
#define QUERIED_ADDRESS \
    WORD_AT(b, 0) & FIELD_WORKER_ADDRESS ? ACQUIRES(UCP_ADDRESS, WORD_AT(b, 2), .size = WORD_AT(b, 3)) : NOTHING

/* Only endpoints go with their worker. UCX frees nothing else for the program, or warns when it has to. */
#define UCP_CALLS(X)                                                                              \
    X(ucp_config_read, NOTHING, WRITES(UCP_CONFIG, c))                                            \
    X(ucp_config_release, RELEASES(UCP_CONFIG, a), NOTHING)                                       \
    X(ucp_init_version, NOTHING, WRITES(UCP_CONTEXT, e))                                          \
    X(ucp_cleanup, RELEASES(UCP_CONTEXT, a), NOTHING)                                             \
    X(ucp_worker_create, USES(UCP_CONTEXT, a), WRITES(UCP_WORKER, c))                             \
    X(ucp_worker_destroy, RELEASES(UCP_WORKER, a), NOTHING)                                       \
    X(ucp_worker_get_address, ON_WORKER, WRITES(UCP_ADDRESS, b, .size = WORD_AT(c, 0)))           \
    X(ucp_worker_query, ON_WORKER, ON_SUCCESS(QUERIED_ADDRESS))                                   \
    X(ucp_worker_release_address, RELEASES(UCP_ADDRESS, b), NOTHING)                              \
    X(ucp_worker_set_am_handler, sees_foreign_endpoints = true, NOTHING)                          \
    X(ucp_worker_set_am_recv_handler, sees_foreign_endpoints = true, NOTHING)                     \
    X(ucp_listener_create, (USES(UCP_WORKER, a), listening(b)), WRITES(UCP_LISTENER, c))          \
    X(ucp_listener_destroy, RELEASES(UCP_LISTENER, a), NOTHING)                                   \
    X(ucp_ep_create, ON_WORKER, WRITES(UCP_EP, c, .parent_kind = HANDLE_UCP_WORKER, .parent = a)) \
    X(ucp_ep_close_nb, CLOSES_ENDPOINT, REQUEST(0))                                               \
    X(ucp_ep_close_nbx, CLOSES_ENDPOINT, REQUEST(b))                                              \
    X(ucp_disconnect_nb, CLOSES_ENDPOINT, REQUEST(0))                                             \
    X(ucp_ep_destroy, CLOSES_ENDPOINT, NOTHING)                                                   \
    X(ucp_mem_map, USES(UCP_CONTEXT, a), WRITES(UCP_MEM, c))                                      \
    X(ucp_mem_unmap, RELEASES(UCP_MEM, b), KEEPS_ON_FAILURE(UCP_MEM, b))                          \
    X(ucp_rkey_pack, USES(UCP_MEM, b), WRITES(UCP_PACKED_KEY, c, .size = WORD_AT(d, 0)))          \
    X(ucp_memh_pack, USES(UCP_MEM, a), WRITES(UCP_PACKED_KEY, c, .size = WORD_AT(d, 0)))          \
    X(ucp_rkey_buffer_release, RELEASES(UCP_PACKED_KEY, a), NOTHING)                              \
    X(ucp_memh_buffer_release, RELEASES(UCP_PACKED_KEY, a), NOTHING)                              \
    X(ucp_ep_rkey_unpack, ON_ENDPOINT, WRITES(UCP_RKEY, c))                                       \
    X(ucp_rkey_destroy, RELEASES(UCP_RKEY, a), NOTHING)                                           \
    X(ucp_dt_create_generic, NOTHING,                                                             \
      WRITES(UCP_DATATYPE, c, .memory = (void *)(WORD_AT(c, 0) & ~DATATYPE_CLASS_MASK)))          \
    X(ucp_dt_destroy, RELEASES(UCP_DATATYPE, a), NOTHING)                                         \
    X(ucp_request_free, FREES_REQUEST, NOTHING)                                                   \
    X(ucp_request_release, FREES_REQUEST, NOTHING)                                                \
    X(ucp_request_alloc, ON_WORKER, REQUEST(0))                                                   \
    X(ucp_worker_flush_nb, ON_WORKER, REQUEST(0))                                                 \
    X(ucp_worker_flush_nbx, ON_WORKER, REQUEST(b))                                                \
    X(ucp_ep_flush_nb, ON_ENDPOINT, REQUEST(0))                                                   \
    X(ucp_ep_flush_nbx, ON_ENDPOINT, REQUEST(b))                                                  \
    X(ucp_ep_modify_nb, ON_ENDPOINT, REQUEST(0))                                                  \
    X(ucp_am_send_nb, ON_ENDPOINT, REQUEST(0))                                                    \
    X(ucp_am_send_nbx, ON_ENDPOINT, REQUEST(g))                                                   \
    X(ucp_am_recv_data_nbx, ON_WORKER, REQUEST(e))                                                \
    X(ucp_stream_send_nb, ON_ENDPOINT, REQUEST(0))                                                \
    X(ucp_stream_send_nbx, ON_ENDPOINT, REQUEST(d))                                               \
    X(ucp_stream_recv_nb, ON_ENDPOINT, REQUEST(0))                                                \
    X(ucp_stream_recv_nbx, ON_ENDPOINT, REQUEST(e))                                               \
    X(ucp_tag_send_nb, ON_ENDPOINT, REQUEST(0))                                                   \
    X(ucp_tag_send_nbx, ON_ENDPOINT, REQUEST(e))                                                  \
    X(ucp_tag_send_sync_nb, ON_ENDPOINT, REQUEST(0))                                              \
    X(ucp_tag_send_sync_nbx, ON_ENDPOINT, REQUEST(e))                                             \
    X(ucp_tag_recv_nb, ON_WORKER, REQUEST(0))                                                     \
    X(ucp_tag_recv_nbx, ON_WORKER, REQUEST(f))                                                    \
    X(ucp_tag_msg_recv_nb, ON_WORKER, REQUEST(0))                                                 \
    X(ucp_tag_msg_recv_nbx, ON_WORKER, REQUEST(e))                                                \
    X(ucp_put_nb, ON_ENDPOINT, REQUEST(0))                                                        \
    X(ucp_put_nbx, ON_ENDPOINT, REQUEST(f))                                                       \
    X(ucp_get_nb, ON_ENDPOINT, REQUEST(0))                                                        \
    X(ucp_get_nbx, ON_ENDPOINT, REQUEST(f))                                                       \
    X(ucp_atomic_fetch_nb, ON_ENDPOINT, REQUEST(0))                                               \
    X(ucp_atomic_op_nbx, ON_ENDPOINT, REQUEST(g))

static struct library ucp;

#define X(...) LIBRARY_WRAPPER(ucp, __VA_ARGS__)
UCP_CALLS(X)
#undef X

static const struct hook hooks[] = {UCP_CALLS(LIBRARY_HOOK)};
static struct library ucp = {"ucp_init_version", hooks, .hook_count = COUNT_OF(hooks)};

static word_function *real_set_event_handler;
static size_t (*own_heap_bytes)(void);

/* Where UCX cannot see malloc unmap memory, it redirects every module to an allocator of its own, whose free ignores
 * older blocks. Those would look lost, and no later one would be seen. */
static uintptr_t wrap_set_event_handler(WORDS)
{
    uintptr_t result = real_set_event_handler(PASS_WORDS);
    if (own_heap_bytes())
        thread_tell(MESSAGE_UCX_TOOK_HEAP, "", 0);
    return result;
}

static void watch_allocator(const struct loaded_module *module)
{
    static const struct hook hook = {"ucm_set_event_handler", wrap_set_event_handler, (void **)&real_set_event_handler};
    static struct library ucm = {"ucm_dlmalloc_footprint", &hook, .hook_count = 1};
    library_hook(&ucm, module);
    const Elf64_Sym *symbol = ucm.module == module ? dynamic_find(&module->dynamic, ucm.symbol) : NULL;
    if (symbol)
        own_heap_bytes = dynamic_address(&module->dynamic, symbol);
}

void ucx_hook(const struct loaded_module *module)
{
    static const char *const lower_layers[] = {"uct_md_open", "ucs_status_string", "ucm_mmap"};
    library_hook(&ucp, module);
    watch_allocator(module);
    for (size_t i = 0; i < COUNT_OF(lower_layers) && module->role == MODULE_PLAIN; i++)
        if (dynamic_find(&module->dynamic, lower_layers[i]))
            handles_claim_module(module);
}
