/* Threads hand buffers and requests to each other, so that one allocates and posts, and another completes and frees. */
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "job.h"

enum { THREADS = 4, ROUNDS = 500, HANDOVERS = 40, SMALL = 4000, LARGE = 30 * SMALL };

struct exchange {
    MPI_Request requests[2];
    int *out, *in, count;
};

static struct exchange *_Atomic mailbox;

static void complete(struct exchange *exchange)
{
    if (!exchange)
        return;
    for (int done = 0; !done; sched_yield())
        MPI_Testall(2, exchange->requests, &done, (MPI_Status[2]){0});
    REQUIRE(exchange->in[2 * exchange->count - 2] == exchange->count);
    free(exchange->out), free(exchange->in), free(exchange);
}

static void *work(void *number)
{
    for (int round = 0; round < ROUNDS; round++) {
        int count = 1 + round * 37 % 9000, skipped = round % 3 * 20000, tag = (int)(long)number * ROUNDS + round;
        struct exchange *exchange = malloc(sizeof *exchange);
        *exchange = (struct exchange){
            .out = filled((skipped + count) * sizeof(int)), .in = filled(2 * count * sizeof(int)), count};
        exchange->out[skipped + count - 1] = count;
        MPI_Datatype type;
        MPI_Type_vector(count, 1, 2, MPI_INT, &type);
        MPI_Type_commit(&type);
        MPI_Irecv(exchange->in, 1, type, 0, tag, WORLD, &exchange->requests[0]);
        MPI_Isend(exchange->out + skipped, count, MPI_INT, 0, tag, WORLD, &exchange->requests[1]);
        MPI_Type_free(&type);
        complete(__atomic_exchange_n((struct exchange **)&mailbox, exchange, __ATOMIC_SEQ_CST));
    }
    return NULL;
}

static char *_Atomic shelf;

/* Each large block covers small ones that have just been freed. */
static void *supply(void *unused)
{
    for (int round = 0; round < HANDOVERS; round++) {
        void *small[LARGE / SMALL];
        for (int i = 0; i < LARGE / SMALL; i++)
            small[i] = filled(SMALL);
        for (int i = 0; i < LARGE / SMALL; i++)
            free(small[i]);
        usleep(5000);
        shelf = filled(LARGE);
        while (shelf)
            sched_yield();
    }
    return unused;
}

/* The collector may hear of a send before it hears that another thread has allocated the block. */
CASE send_from_new_block(void)
{
    pthread_t supplier;
    pthread_create(&supplier, NULL, supply, NULL);
    for (int round = 0; round < HANDOVERS; round++) {
        while (!shelf)
            sched_yield();
        MPI_Sendrecv(shelf + LARGE - SMALL / 2, 1, MPI_CHAR, 0, 0, &(char){0}, 1, MPI_CHAR, 0, 0, WORLD,
                     MPI_STATUS_IGNORE);
        free(shelf);
        shelf = NULL;
    }
    pthread_join(supplier, NULL);
}

/* expect: MPI_Info*4 send-buffer-modified*4 */
CASE misbehave(int tag)
{
    MPI_Info info;
    MPI_Request request;
    volatile int out = 0;
    MPI_Info_create(&info);
    MPI_Isend((int *)&out, 1, MPI_INT, 0, tag, MPI_COMM_SELF, &request);
    out++;
    MPI_Recv(&(int){0}, 1, MPI_INT, 0, tag, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    finish(&request);
}

static void *run(void *number)
{
    work(number);
    misbehave((int)(long)number);
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    begin(MPI_THREAD_MULTIPLE);
    for (long i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, run, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    complete(mailbox);
    send_from_new_block();
    return MPI_Finalize();
}
