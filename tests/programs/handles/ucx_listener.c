/* Connects to itself over loopback. UCX makes the accepted endpoint, where a closed one has been. */
#include <arpa/inet.h>
#include <ucp/api/ucp.h>

#include "../known/known.h"

static ucp_worker_h worker;

static void finish(ucs_status_ptr_t request)
{
    if (!UCS_PTR_IS_PTR(request))
        return;
    while (ucp_request_check_status(request) == UCS_INPROGRESS)
        ucp_worker_progress(worker);
    ucp_request_free(request);
}

static void close_some_endpoints(void)
{
    ucp_ep_params_t parameters = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS};
    ucp_address_t *address;
    ucp_ep_h endpoints[4];
    MUST(!ucp_worker_get_address(worker, &address, &(size_t){0}));
    parameters.address = address;
    for (int i = 0; i < 4; i++)
        MUST(!ucp_ep_create(worker, &parameters, &endpoints[i]));
    for (int i = 0; i < 4; i++)
        finish(ucp_ep_close_nbx(endpoints[i], &(ucp_request_param_t){0}));
    ucp_worker_release_address(worker, address);
}

static void on_accept(ucp_ep_h endpoint, void *accepted)
{
    *(ucp_ep_h *)accepted = endpoint;
}

int main(void)
{
    ucp_context_h context;
    ucp_listener_h listener;
    ucp_ep_h client, accepted = NULL;
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    ucp_params_t features = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    ucp_listener_params_t listening = {.field_mask =
                                           UCP_LISTENER_PARAM_FIELD_SOCK_ADDR | UCP_LISTENER_PARAM_FIELD_ACCEPT_HANDLER,
                                       .sockaddr = {(struct sockaddr *)&loopback, sizeof loopback},
                                       .accept_handler = {on_accept, &accepted}};
    ucp_listener_attr_t bound = {.field_mask = UCP_LISTENER_ATTR_FIELD_SOCKADDR};
    MUST(!ucp_init(&features, NULL, &context) && !ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker));
    MUST(!ucp_listener_create(worker, &listening, &listener) && !ucp_listener_query(listener, &bound));
    ucp_ep_params_t connecting = {.field_mask = UCP_EP_PARAM_FIELD_SOCK_ADDR | UCP_EP_PARAM_FIELD_FLAGS,
                                  .flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER,
                                  .sockaddr = {(struct sockaddr *)&bound.sockaddr, sizeof loopback}};
    close_some_endpoints();
    MUST(!ucp_ep_create(worker, &connecting, &client));
    while (!accepted)
        ucp_worker_progress(worker);
    finish(ucp_ep_flush_nbx(client, &(ucp_request_param_t){0}));
    finish(ucp_ep_flush_nbx(accepted, &(ucp_request_param_t){0}));
    finish(ucp_ep_close_nbx(accepted, &(ucp_request_param_t){0}));
    ucp_listener_destroy(listener);
    ucp_worker_destroy(worker);
    ucp_cleanup(context);
    return 0;
}
