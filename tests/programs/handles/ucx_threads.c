/* A callback on a progress thread frees a request before the call that made it has returned. The real library does
 * that only now and then, so with STAND_IN this is a library that always does. */
#include <pthread.h>
#include <stddef.h>

typedef void *callback(void *request);

void *ucp_worker_flush_nb(void *worker, unsigned flags, callback *on_completion);
void ucp_request_free(void *request);

#ifdef STAND_IN

void ucp_init_version(void)
{
}

void *ucp_worker_flush_nb(void *worker, unsigned flags, callback *on_completion)
{
    (void)worker, (void)flags;
    static char requests[2][256];
    static int made;
    void *request = requests[made++];
    pthread_t progress;
    if (on_completion && !pthread_create(&progress, NULL, on_completion, request))
        pthread_join(progress, NULL);
    return request;
}

void ucp_request_free(void *request)
{
    (void)request;
}

#else

static void *free_request(void *request)
{
    ucp_request_free(request);
    return NULL;
}

int main(void)
{
    void *freed = ucp_worker_flush_nb(NULL, 0, free_request), *leaked = ucp_worker_flush_nb(NULL, 0, NULL);
    return freed == leaked;
}

#endif
