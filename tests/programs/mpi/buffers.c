/* Each misuse of a buffer on two ranks, beside the correct code that comes closest to it. */
#include <stdint.h>
#include <sys/mman.h>

#include "job.h"

enum { LARGE = 1 << 16 };

static int inbox[LARGE], outbox[LARGE], global_four[4];

static void take(int count)
{
    MPI_Recv(inbox, count, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
}

static void give(int count)
{
    for (int i = 0; i < count; i++)
        outbox[i] = 100 + i;
    MPI_Send(outbox, count, MPI_INT, peer, 0, WORLD);
}

/* Receives into a buffer that claims more room than the message needs. */
static inline __attribute__((always_inline)) void receive_one(void *buffer, int count, MPI_Datatype type)
{
    MPI_Sendrecv(&rank, 0, MPI_INT, peer, 0, buffer, count, type, peer, 0, WORLD, MPI_STATUS_IGNORE);
}

static MPI_Datatype every_other(int count)
{
    MPI_Datatype type;
    MPI_Type_vector(count, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}

/* expect: send-buffer-modified */
CASE change_small_send(void)
{
    int out[16] = {0};
    MPI_Request request;
    MPI_Isend(out, 16, MPI_INT, peer, 0, WORLD, &request);
    out[9] = 1;
    take(16);
    finish(&request);
}

/* expect: send-buffer-modified*2 */
CASE change_large_send(void)
{
    volatile int *out = filled(LARGE * sizeof *out);
    MPI_Request request;
    MPI_Send_init((int *)out, LARGE, MPI_INT, peer, 0, WORLD, &request);
    for (int round = 0; round < 3; round++) {
        out[0]++;
        MPI_Start(&request);
        if (round)
            out[LARGE - 5]++; /* LINE: late store */
        take(LARGE);
        finish(&request);
    }
    MPI_Request_free(&request);
    free((int *)out);
}

CASE change_around_send(void)
{
    volatile int out[9] = {0};
    MPI_Datatype type = every_other(4);
    MPI_Request request;
    MPI_Isend((int *)out + 1, 1, type, peer, 0, WORLD, &request);
    MPI_Type_free(&type);
    out[0] = out[2] = out[8] = out[1] + 1;
    take(4);
    finish(&request);
    out[1] = 1;
}

/* Both sends finish at once and get one value, and the program copies it about. */
CASE reuse_after_copied_requests(void)
{
    int out[2] = {0};
    MPI_Request made, requests[2];
    for (int i = 0; i < 2; i++) {
        MPI_Isend(&out[i], 1, MPI_INT, peer, 0, WORLD, &made);
        requests[i] = made;
    }
    for (int i = 0; i < 2; i++) {
        take(1);
        finish(&requests[i]);
        out[i]++;
    }
}

/* expect: send-buffer-modified */
CASE change_second_of_equal_requests(void)
{
    int out[2] = {0};
    MPI_Request requests[2];
    MPI_Isend(&out[0], 1, MPI_INT, peer, 0, WORLD, &requests[0]);
    MPI_Isend(&out[1], 1, MPI_INT, peer, 0, WORLD, &requests[1]);
    take(1), take(1);
    finish(&requests[0]);
    out[0] = out[1] = 1;
    finish(&requests[1]);
}

CASE use_after_get_status(void)
{
    int in[3] = {-1, -1, -1}, done = 0;
    MPI_Request request;
    MPI_Irecv(in, 3, MPI_INT, peer, 0, WORLD, &request);
    give(2);
    while (!done)
        MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    REQUIRE(in[0]++ == 100 && in[1] == 101 && in[2] == -1);
    finish(&request);
    REQUIRE(in[0] == 101);
}

/* strict: recv-buffer-modified */
CASE change_receive(void)
{
    volatile int in[40] = {0};
    MPI_Request request;
    MPI_Irecv((int *)in, 40, MPI_INT, peer, 0, WORLD, &request);
    in[30] = 1;
    give(40);
    finish(&request);
}

/* watched: recv-buffer-read */
CASE read_receive(void)
{
    volatile int in[4] = {0};
    MPI_Request request;
    MPI_Irecv((int *)in, 4, MPI_INT, peer, 0, WORLD, &request);
    inbox[0] = in[0]; /* LINE: early load */
    give(4);
    finish(&request);
}

CASE touch_around_receive(void)
{
    struct {
        char text[4];
        volatile int in[7];
    } __attribute__((aligned(32))) both = {"ab", {0}};
    MPI_Datatype type = every_other(4);
    MPI_Request request;
    MPI_Irecv((int *)both.in, 1, type, peer, 0, WORLD, &request);
    both.in[1] = (int)strlen(both.text) + both.in[3];
    give(4);
    finish(&request);
    REQUIRE(both.in[0] == 100 && both.in[1] == 2 && both.in[6] == 103);
    MPI_Type_free(&type);
}

/* expect: buffer-overlap */
CASE overlap_receives(void)
{
    int in[7];
    MPI_Request requests[2];
    MPI_Irecv(in, 4, MPI_INT, peer, 0, WORLD, &requests[0]);
    MPI_Irecv(in + 3, 4, MPI_INT, peer, 0, WORLD, &requests[1]);
    give(4), give(4);
    finish_all(2, requests);
}

/* expect: buffer-overlap */
CASE overlap_within_call(void)
{
    int both[3] = {0};
    MPI_Sendrecv(both, 2, MPI_INT, peer, 0, both + 1, 2, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
}

/* expect: buffer-overlap */
CASE overlap_displacements(void)
{
    int in[3];
    MPI_Allgatherv(outbox, 2, MPI_INT, in, (int[]){2, 2}, (int[]){1, 0}, MPI_INT, WORLD);
}

CASE interleave_and_share(void)
{
    int in[8], out[4] = {1, 2, 3, 4};
    MPI_Datatype type = every_other(4);
    MPI_Request requests[4];
    for (int i = 0; i < 2; i++) {
        MPI_Irecv(in + i, 1, type, peer, i, WORLD, &requests[i]);
        MPI_Isend(out, 4, MPI_INT, peer, i, WORLD, &requests[2 + i]);
    }
    finish_all(4, requests);
    REQUIRE(in[0] == 1 && in[1] == 1 && in[6] == 4 && in[7] == 4);
    MPI_Type_free(&type);
}

/* expect: buffer-out-of-bounds*3 */
CASE leave_heap_block(void)
{
    int *block = filled(4 * sizeof *block);
    receive_one(block + 1, 4, MPI_INT);
    receive_one(block + 4, 1, MPI_INT);
    receive_one(block - 1, 2, MPI_INT);
    free(block);
}

/* expect: buffer-out-of-bounds */
CASE leave_global(void)
{
    receive_one(global_four, 5, MPI_INT);
}

/* expect: buffer-out-of-bounds */
CASE leave_local(void)
{
    int local[7];
    MPI_Datatype type = every_other(5);
    receive_one(local, 1, type);
    MPI_Type_free(&type);
}

CASE fill_exactly(int length)
{
    int local[7], varying[length], *block = filled(7 * sizeof *block);
    MPI_Datatype type = every_other(4);
    receive_one(local, 1, type);
    receive_one(block, 1, type);
    receive_one(varying, length, MPI_INT);
    receive_one(global_four + 1, 3, MPI_INT);
    receive_one(block + 7, 0, MPI_INT);
    MPI_Type_free(&type);
    free(block);
}

static MPI_Datatype scattered(const void *base, const void *first, const void *second, int second_count)
{
    MPI_Aint places[] = {(intptr_t)first - (intptr_t)base, (intptr_t)second - (intptr_t)base};
    MPI_Datatype type;
    MPI_Type_create_hindexed(2, (int[]){1, second_count}, places, MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}

CASE span_objects(void)
{
    int local = 0, *block = filled(2 * sizeof *block);
    MPI_Datatype absolute = scattered(NULL, &local, block, 2), relative = scattered(block, block, global_four, 4);
    MPI_Request request;
    MPI_Irecv(MPI_BOTTOM, 1, absolute, peer, 0, WORLD, &request);
    give(3);
    finish(&request);
    REQUIRE(local == 100 && block[1] == 102);
    receive_one(block, 1, relative);
    MPI_Type_free(&absolute), MPI_Type_free(&relative);
    free(block);
}

#ifdef MPICH
/* The old name calls the new one, and the second type gets the value of the first. */
CASE reuse_value_of_datatype(void)
{
    for (int count = 8; count > 0; count -= 7) {
        int *block = filled(count * sizeof *block);
        MPI_Datatype type;
        MPI_Type_struct(1, &count, (MPI_Aint[]){0}, (MPI_Datatype[]){MPI_INT}, &type);
        MPI_Type_commit(&type);
        receive_one(block, 1, type);
        MPI_Type_free(&type);
        free(block);
    }
}
#endif

/* Smaller blocks could come from another thread's arena, further apart than an int can say. */
CASE gather_into_two_blocks(void)
{
    char *names[] = {filled(2000), filled(2000)};
    MPI_Allgatherv("ab", 3, MPI_CHAR, names[0], (int[]){3, 3},
                   (int[]){0, (int)((intptr_t)names[1] - (intptr_t)names[0])}, MPI_CHAR, WORLD);
    REQUIRE(!strcmp(names[1], "ab"));
    free(names[0]), free(names[1]);
}

/* expect: buffer-out-of-bounds */
CASE leave_one_of_the_objects(void)
{
    int local, *block = filled(2 * sizeof *block);
    MPI_Datatype absolute = scattered(NULL, &local, block, 3);
    receive_one(MPI_BOTTOM, 1, absolute);
    MPI_Type_free(&absolute);
    free(block);
}

/* The large block is unmapped, and must not be read at completion.
 * expect: buffer-freed-in-flight*2 */
CASE free_pending_send(void)
{
    for (size_t bytes = 64; bytes <= 64 << 20; bytes <<= 20) {
        int *out = calloc(1, bytes);
        MPI_Request request;
        MPI_Isend(out + 2, 4, MPI_INT, peer, 0, WORLD, &request);
        take(4);
        free(out);
        finish(&request);
    }
}

/* expect: buffer-freed-in-flight */
CASE unmap_pending_send(void)
{
    int *out = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MPI_Request request;
    MPI_Isend(out, 4, MPI_INT, peer, 0, WORLD, &request);
    take(4);
    munmap(out, 4096);
    finish(&request);
}

/* expect: buffer-freed-in-flight */
CASE return_before_completion(MPI_Request *request)
{
    int out[2000] = {0};
    MPI_Isend(out, 4, MPI_INT, peer, 0, WORLD, request);
}

/* expect: buffer-freed-in-flight */
CASE free_window_memory(void)
{
    void *memory = filled(256);
    MPI_Win window;
    MPI_Win_create(memory, 256, 1, MPI_INFO_NULL, WORLD, &window);
    free(memory);
    MPI_Win_free(&window);
}

/* expect: buffer-use-after-free */
CASE send_freed_block(void)
{
    int *out = filled(400), *volatile stale = out;
    free(out);
    MPI_Send(stale + 8, 4, MPI_INT, peer, 0, WORLD);
    take(4);
}

CASE send_reused_block(void)
{
    for (int i = 0; i < 3; i++) {
        int *out = filled(400);
        MPI_Request request;
        MPI_Isend(out + 8, 4, MPI_INT, peer, 0, WORLD, &request);
        take(4);
        finish(&request);
        free(out);
    }
}

/* The data must arrive all the same.
 * expect: request-freed-active */
CASE free_active_receive(void)
{
    static int in[2];
    MPI_Request request;
    MPI_Irecv(in, 2, MPI_INT, peer, 0, WORLD, &request);
    MPI_Request_free(&request);
    REQUIRE(request == MPI_REQUEST_NULL);
    give(2), give(1), take(1);
    REQUIRE(in[1] == 101);
}

CASE cancel_and_free(void)
{
    int in = 5;
    MPI_Request request;
    MPI_Irecv(&in, 1, MPI_INT, peer, 99, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Request_free(&request);
    REQUIRE(in == 5);
}

/* strict: send-buffer-uninitialized */
CASE send_unwritten(void)
{
    int *out = malloc(4 * sizeof *out);
    out[0] = out[1] = out[3] = 0;
    MPI_Send(out, 4, MPI_INT, peer, 0, WORLD);
    take(4);
    free(out);
}

CASE send_padding_and_holes(void)
{
    volatile struct padded {
        char letter;
        double number;
    } *records = malloc(2 * sizeof *records);
    int *numbers = malloc(3 * sizeof *numbers);
    MPI_Datatype type = every_other(2);
    records[0].letter = records[1].letter = 'a';
    records[0].number = records[1].number = numbers[0] = numbers[2] = 1;
    MPI_Sendrecv((void *)records, 2 * sizeof *records, MPI_BYTE, peer, 0, inbox, 99, MPI_BYTE, peer, 0, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Send(numbers, 1, type, peer, 0, WORLD);
    take(2);
    MPI_Type_free(&type);
    free((void *)records), free(numbers);
}

/* expect: send-buffer-modified */
CASE change_reduction(void)
{
    volatile int out = 1;
    int sum;
    MPI_Request request;
    MPI_Iallreduce((int *)&out, &sum, 1, MPI_INT, MPI_SUM, WORLD, &request);
    out = 2;
    finish(&request);
}

CASE reduce_in_place_and_alone(void)
{
    int sum = 1, own[2] = {0}, all[2];
    MPI_Request requests[4];
    all[rank] = rank;
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD, &requests[0]);
    MPI_Iallgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, 1, MPI_INT, WORLD, &requests[1]);
    for (int i = 0; i < 2; i++)
        MPI_Iallreduce(&ranks, &own[i], 1, MPI_INT, MPI_SUM, MPI_COMM_SELF, &requests[2 + i]);
    REQUIRE(*(volatile int *)&all[rank] == rank);
    finish_all(4, requests);
    REQUIRE(sum == 2 && all[peer] == peer && own[0] == 2 && own[1] == 2);
}

/* A flush completes only the accesses to its own target.
 * expect: send-buffer-modified */
CASE change_put(MPI_Win window)
{
    volatile int out = 1;
    MPI_Win_lock_all(0, window);
    MPI_Put((int *)&out, 1, MPI_INT, peer, 0, 1, MPI_INT, window);
    MPI_Win_flush(rank, window);
    out = 2;
    MPI_Win_unlock_all(window);
}

/* expect: buffer-overlap */
CASE get_twice(MPI_Win window)
{
    int in;
    MPI_Win_fence(0, window);
    MPI_Get(&in, 1, MPI_INT, peer, 1, 1, MPI_INT, window);
    MPI_Get(&in, 1, MPI_INT, peer, 2, 1, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
}

CASE reuse_after_each_completion(MPI_Win window)
{
    int value = 1, result;
    MPI_Request request;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, peer, 0, window);
    MPI_Put(&value, 1, MPI_INT, peer, 3, 1, MPI_INT, window);
    MPI_Win_flush_local(peer, window);
    value = 2;
    MPI_Win_flush(peer, window);
    MPI_Raccumulate(&value, 1, MPI_INT, peer, 3, 1, MPI_INT, MPI_SUM, window, &request);
    finish(&request);
    value = 3;
    MPI_Fetch_and_op(&result, &result, MPI_INT, peer, 3, MPI_NO_OP, window);
    MPI_Win_flush_all(window);
    REQUIRE(result == 3);
    MPI_Rget(&value, 1, MPI_INT, peer, 3, 1, MPI_INT, window, &request);
    MPI_Win_flush(peer, window);
    REQUIRE(value++ == 3);
    finish(&request);
    MPI_Put(&value, 1, MPI_INT, MPI_PROC_NULL, 3, 1, MPI_INT, window);
    MPI_Get(&value, 1, MPI_INT, peer, 3, 1, MPI_INT, window);
    MPI_Win_unlock(peer, window);
    REQUIRE(value == 3);
}

CASE one_sided(void)
{
    int *memory = filled(4 * sizeof *memory);
    MPI_Win window;
    MPI_Win_create(memory, 4 * sizeof *memory, sizeof *memory, MPI_INFO_NULL, WORLD, &window);
    change_put(window);
    get_twice(window);
    reuse_after_each_completion(window);
    MPI_Win_free(&window);
    free(memory);
}

/* expect: send-buffer-modified*2 */
CASE change_file_writes(MPI_File file)
{
    volatile int out = 1;
    MPI_Request request;
    MPI_File_iwrite_at(file, 4 * rank, (int *)&out, 1, MPI_INT, &request);
    out++;
    finish(&request);
    MPI_File_write_at_all_begin(file, 4 * rank, (int *)&out, 1, MPI_INT);
    out++;
    MPI_File_write_at_all_end(file, (int *)&out, MPI_STATUS_IGNORE);
}

CASE files(void)
{
    MPI_File file;
    MPI_Request request;
    int value = 7;
    MPI_File_open(WORLD, "scratch.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    change_file_writes(file);
    MPI_File_write_at_all_begin(file, 4 * rank, &value, 1, MPI_INT);
    MPI_File_write_at_all_end(file, &value, MPI_STATUS_IGNORE);
    value = 0;
    MPI_File_iread_at(file, 4 * rank, &value, 1, MPI_INT, &request);
    finish(&request);
    REQUIRE(value == 7);
    MPI_File_close(&file);
}

/* The buffer stops being readable once it has gone, like one on a GPU. */
CASE send_unreadable(void)
{
    int *out = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MPI_Request request;
    MPI_Isend(out, 4, MPI_INT, peer, 0, WORLD, &request);
    take(4);
    mprotect(out, 4096, PROT_NONE);
    finish(&request);
    MPI_Irecv(out, 4, MPI_INT, peer, 0, WORLD, &request);
    give(0);
    finish(&request);
    munmap(out, 4096);
}

/* expect: mpi-call-failed*4 */
CASE pass_invalid_arguments(void)
{
    MPI_Request request;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    int codes[] = {
        MPI_Isend(outbox, -1, MPI_INT, peer, 0, WORLD, &request),
        MPI_Isend(outbox, 1, MPI_DATATYPE_NULL, peer, 0, WORLD, &request),
        MPI_Isend(NULL, 1, MPI_INT, peer, 0, WORLD, &request),
        MPI_Irecv(inbox, 1, MPI_INT, 99, 0, WORLD, &request),
    };
    int classes[] = {MPI_ERR_COUNT, MPI_ERR_TYPE, MPI_ERR_BUFFER, MPI_ERR_RANK};
    for (int i = 0, class; i < 4; i++)
        REQUIRE(!MPI_Error_class(codes[i], &class) && class == classes[i]);
    give(1), take(1);
}

int main(void)
{
    MPI_Request request;
    begin(MPI_THREAD_SINGLE);
    change_small_send();
    change_large_send();
    change_around_send();
    reuse_after_copied_requests();
    change_second_of_equal_requests();
    use_after_get_status();
    change_receive();
    read_receive();
    touch_around_receive();
    overlap_receives();
    overlap_within_call();
    overlap_displacements();
    interleave_and_share();
    leave_heap_block();
    leave_global();
    leave_local();
    fill_exactly(50 * ranks);
    span_objects();
#ifdef MPICH
    reuse_value_of_datatype();
#endif
    gather_into_two_blocks();
    leave_one_of_the_objects();
    free_pending_send();
    return_before_completion(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    take(4);
    free_window_memory();
    send_freed_block();
    send_reused_block();
    free_active_receive();
    cancel_and_free();
    send_unwritten();
    send_padding_and_holes();
    change_reduction();
    reduce_in_place_and_alone();
    one_sided();
    files();
    send_unreadable();
    pass_invalid_arguments();
    unmap_pending_send();
    return MPI_Finalize();
}
