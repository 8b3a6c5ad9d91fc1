/* Makes every kind of handle, and frees them all unless it is given an argument. */
#include "job.h"

static int tidy;

static void add_nothing(void *in, void *out, int *count, MPI_Datatype *type)
{
    (void)in, (void)out, (void)count, (void)type;
}

static void ignore_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
}

/* expect: MPI_Comm*4 */
CASE communicators(void)
{
    MPI_Comm made[4], none;
    MPI_Request request;
    MPI_Comm_dup(WORLD, &made[0]);
    MPI_Comm_split(WORLD, 0, rank, &made[1]);
    MPI_Cart_create(WORLD, 1, &ranks, (int[]){0}, 0, &made[2]);
    MPI_Comm_idup(WORLD, &made[3], &request);
    finish(&request);
    MPI_Comm_split(WORLD, MPI_UNDEFINED, 0, &none);
    for (int i = 0; tidy && i < 4; i++)
        MPI_Comm_free(&made[i]);
}

/* expect: MPI_Group */
CASE first_of_equal_groups(MPI_Group *group)
{
    MPI_Comm_group(WORLD, group);
}

CASE groups(void)
{
    MPI_Group first, second, empty;
    first_of_equal_groups(&first);
    MPI_Comm_group(WORLD, &second);
    MPI_Group_difference(first, second, &empty);
    MPI_Group_free(&second);
    if (tidy)
        MPI_Group_free(&first);
}

/* expect: MPI_Datatype */
CASE contents(MPI_Datatype outer)
{
    int numbers[4];
    MPI_Aint places[2];
    MPI_Datatype inner[2];
    MPI_Type_get_contents(outer, 3, 2, 2, numbers, places, inner);
    if (tidy)
        MPI_Type_free(&inner[0]);
}

CASE datatypes(void)
{
    MPI_Datatype inner, outer, fortran;
    MPI_Type_vector(3, 1, 2, MPI_INT, &inner);
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 64}, (MPI_Datatype[]){inner, MPI_INT}, &outer);
    contents(outer);
    MPI_Type_free(&inner);
    MPI_Type_free(&outer);
    MPI_Type_create_f90_integer(4, &fortran);
    MPI_Type_match_size(MPI_TYPECLASS_INTEGER, 4, &fortran);
}

/* expect: MPI_Request*2 */
CASE persistent_requests(void)
{
    static int out, in;
    MPI_Request requests[2];
    MPI_Send_init(&out, 1, MPI_INT, peer, 0, WORLD, &requests[0]);
    MPI_Recv_init(&in, 1, MPI_INT, peer, 0, WORLD, &requests[1]);
    MPI_Startall(2, requests);
    finish_all(2, requests);
    for (int i = 0; tidy && i < 2; i++)
        MPI_Request_free(&requests[i]);
}

/* expect: MPI_Request request-not-completed */
CASE forgotten_send(MPI_Request *request)
{
    MPI_Isend(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, request);
}

CASE equal_requests(void)
{
    MPI_Request requests[3];
    MPI_Isend(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    forgotten_send(&requests[1]);
    MPI_Isend(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[2]);
    finish(&requests[0]);
    finish(&requests[2]);
    if (tidy)
        finish(&requests[1]);
}

CASE every_completion(void)
{
    enum { WAYS = 5, COUNT = 40 };
    MPI_Request requests[COUNT];
    MPI_Status statuses[COUNT];
    int in[COUNT], indices[COUNT], flag, done;
    for (int way = 0; way < WAYS; way++) {
        for (int i = 0; i < COUNT; i += 2) {
            MPI_Irecv(&in[i], 1, MPI_INT, peer, i, WORLD, &requests[i]);
            MPI_Isend(&rank, 1, MPI_INT, peer, i, WORLD, &requests[i + 1]);
        }
        for (int left = COUNT; left; left -= done) {
            done = flag = 1;
            if (way == 0)
                MPI_Waitany(COUNT, requests, indices, statuses);
            else if (way == 1)
                MPI_Testany(COUNT, requests, indices, &done, statuses);
            else if (way == 2)
                MPI_Waitsome(COUNT, requests, &done, indices, statuses);
            else if (way == 3)
                MPI_Testsome(COUNT, requests, &done, indices, statuses);
            else
                MPI_Testall(COUNT, requests, &flag, statuses), done = flag * COUNT;
        }
        for (int i = 0; i < COUNT; i += 2)
            REQUIRE(in[i] == peer), in[i] = -1;
    }
}

static int query(void *state, MPI_Status *status)
{
    (void)state;
    MPI_Status_set_elements(status, MPI_BYTE, 0);
    return MPI_Status_set_cancelled(status, 0);
}

static int release_state(void *state)
{
    free(state);
    return MPI_SUCCESS;
}

static int cancel(void *state, int complete)
{
    (void)state, (void)complete;
    return MPI_SUCCESS;
}

/* expect: MPI_Request request-not-completed */
CASE generalized_request(void)
{
    MPI_Request request;
    MPI_Grequest_start(query, release_state, cancel, NULL, &request);
    MPI_Grequest_complete(request);
    if (tidy)
        finish(&request);
}

/* expect: MPI_Op MPI_Info MPI_Errhandler MPI_Alloc_mem */
CASE small_objects(void)
{
    MPI_Op op;
    MPI_Info info;
    MPI_Errhandler handler, predefined;
    void *memory;
    MPI_Op_create(add_nothing, 1, &op);
    MPI_Info_create(&info);
    MPI_Info_set(info, "key", "value");
    MPI_Comm_create_errhandler(ignore_error, &handler);
    MPI_Comm_get_errhandler(WORLD, &predefined);
    MPI_Alloc_mem(5000, MPI_INFO_NULL, &memory);
    if (tidy)
        MPI_Op_free(&op), MPI_Info_free(&info), MPI_Errhandler_free(&handler), MPI_Free_mem(memory);
}

/* Only the window's memory, which the library has mapped, points at the block.
 * expect: MPI_Win MPI_File definite */
CASE window_and_file(void)
{
    MPI_Win window;
    MPI_File file;
    void **base;
    MPI_Win_allocate(64, 1, MPI_INFO_NULL, WORLD, &base, &window);
    *base = filled(55);
    MPI_File_open(WORLD, "scratch.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, rank, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE);
    if (tidy)
        free(*base), MPI_Win_free(&window), MPI_File_close(&file);
}

/* expect: MPI_Message */
CASE message(void)
{
    MPI_Message matched, nobody;
    int in;
    MPI_Send(&rank, 1, MPI_INT, peer, 7, WORLD);
    MPI_Mprobe(peer, 7, WORLD, &matched, MPI_STATUS_IGNORE);
    MPI_Mprobe(MPI_PROC_NULL, 7, WORLD, &nobody, MPI_STATUS_IGNORE);
    if (tidy)
        MPI_Mrecv(&in, 1, MPI_INT, &matched, MPI_STATUS_IGNORE);
}

/* expect: MPI_Comm*2 MPI */
CASE attributes(void)
{
    MPI_Comm named, copy;
    int keyval;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keyval, NULL);
    MPI_Comm_dup(WORLD, &named);
    MPI_Comm_set_name(named, "solver");
    MPI_Comm_set_attr(named, keyval, &rank);
    MPI_Comm_dup(named, &copy);
    if (tidy)
        MPI_Comm_free(&named), MPI_Comm_free(&copy), MPI_Comm_free_keyval(&keyval);
}

/* expect: definite MPI_Info */
CASE within_callback(void)
{
    MPI_Info info;
    MPI_Info_create(&info);
    void *block = filled(77);
    if (tidy)
        free(block), MPI_Info_free(&info);
}

/* Ends in a tail call, so that the library seems to be the caller. */
static int delete_inner(MPI_Comm comm, int keyval, void *inner, void *state)
{
    (void)keyval, (void)state;
    int size;
    MPI_Comm_size(comm, &size);
    within_callback();
    return MPI_Comm_free(inner);
}

CASE callback(void)
{
    static MPI_Comm inner;
    MPI_Comm outer;
    int keyval;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_inner, &keyval, NULL);
    MPI_Comm_dup(WORLD, &outer);
    MPI_Comm_dup(WORLD, &inner);
    MPI_Comm_set_attr(outer, keyval, &inner);
    MPI_Comm_free(&outer);
    MPI_Comm_free_keyval(&keyval);
}

#ifdef MPICH
static int own_keyval;

static int delete_own_keyval(MPI_Comm comm, int keyval, void *value, void *state)
{
    (void)comm, (void)keyval, (void)value, (void)state;
    return MPI_Comm_free_keyval(&own_keyval);
}

/* The old name calls the new one, so the library seems to hold the keyval too when a tail call frees it. */
CASE callback_frees_keyval(void)
{
    MPI_Keyval_create(MPI_NULL_COPY_FN, delete_own_keyval, &own_keyval, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, own_keyval, NULL);
    MPI_Comm_delete_attr(MPI_COMM_SELF, own_keyval);
}
#endif

/* The group lives on in its communicator, so the library does not mind.
 * expect: handle-use-after-free */
CASE stale_group(void)
{
    MPI_Comm comm;
    MPI_Group group, copy;
    int size;
    MPI_Comm_split(WORLD, rank, 0, &comm);
    MPI_Comm_group(comm, &group);
    copy = group;
    MPI_Group_free(&group);
    if (!tidy)
        MPI_Group_size(copy, &size);
    MPI_Comm_free(&comm);
}

#if MPI_VERSION >= 4
/* expect4: MPI_Session MPI_Group MPI_Datatype MPI_Request*2 */
CASE version_four(void)
{
    static int parts[4];
    MPI_Session session;
    MPI_Group group;
    MPI_Datatype large;
    MPI_Request requests[2];
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Type_contiguous_c(1LL << 33, MPI_CHAR, &large);
    MPI_Barrier_init(WORLD, MPI_INFO_NULL, &requests[0]);
    if (rank)
        MPI_Precv_init(parts, 2, 2, MPI_INT, peer, 0, WORLD, MPI_INFO_NULL, &requests[1]);
    else
        MPI_Psend_init(parts, 2, 2, MPI_INT, peer, 0, WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    for (int i = 0; !rank && i < 4; i++) {
        parts[i] = 5;
        if (i % 2)
            MPI_Pready(i / 2, requests[1]);
    }
    finish_all(2, requests);
    REQUIRE(parts[3] == 5);
    if (!tidy)
        return;
    MPI_Request_free(&requests[0]), MPI_Request_free(&requests[1]);
    MPI_Type_free(&large), MPI_Group_free(&group), MPI_Session_finalize(&session);
}
#else
static void version_four(void)
{
}
#endif

int main(int argc, char **argv)
{
    (void)argv;
    tidy = argc == 1;
    begin(MPI_THREAD_SINGLE);
    communicators();
    groups();
    datatypes();
    persistent_requests();
    every_completion();
    equal_requests();
    generalized_request();
    small_objects();
    window_and_file();
    message();
    attributes();
    callback();
#ifdef MPICH
    callback_frees_keyval();
#endif
    stale_group();
    version_four();
    return MPI_Finalize();
}
