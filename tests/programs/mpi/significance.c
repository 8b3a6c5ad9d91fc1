/* Runs the collectives on three ranks, in each form and role, with garbage in every argument that is not significant.
 * Given an argument, each significant buffer is one byte short, which the allocator's rounding makes harmless. Prints
 * how many of those each call had on this rank. */
#include <stdbool.h>

#include "job.h"

#define GARBAGE_BUFFER ((void *)(global + 1))
#define GARBAGE_ARRAY ((int *)0x10000)
enum { GARBAGE_COUNT = 1 << 20, MOST = 3 };

struct side {
    void *buffer;
    int count, *counts, *places;
    MPI_Datatype type;
};

static int global[2], shortfall, made, form;
static void *blocks[2];
static MPI_Datatype pair;
static MPI_Request request;
static const struct side garbage = {GARBAGE_BUFFER, GARBAGE_COUNT, GARBAGE_ARRAY, GARBAGE_ARRAY, MPI_DATATYPE_NULL};
static int ones[MOST] = {1, 1, 1}, twos[MOST] = {2, 2, 2}, odd[MOST] = {0, 1, 2}, even[MOST] = {0, 2, 4};

static void *block(int bytes)
{
    return blocks[made++] = filled(bytes - shortfall);
}

/* The two sides describe two ints for each peer with different datatypes. */
static struct side ints(int peers)
{
    return (struct side){block(8 * peers), 2, twos, even, MPI_INT};
}

static struct side pairs(int peers)
{
    return (struct side){block(8 * peers), 1, ones, odd, pair};
}

static struct side in_place(void)
{
    struct side side = garbage;
    side.buffer = MPI_IN_PLACE;
    return side;
}

static void done(const char *name)
{
    printf("%d %s %d\n", rank, name, made);
    while (made)
        free(blocks[--made]);
}

#if MPI_VERSION >= 4
#define PERSISTENT(name, ...)                                                                        \
    (MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &request), MPI_Start(&request), finish(&request), \
     MPI_Request_free(&request), done("MPI_Start"))
#else
#define PERSISTENT(name, ...) (MPI_##name(__VA_ARGS__), done("MPI_" #name))
#endif
#define CALL(name, nonblocking, ...)                                                                       \
    (form == 0   ? (MPI_##name(__VA_ARGS__), done("MPI_" #name))                                           \
     : form == 1 ? (MPI_##nonblocking(__VA_ARGS__, &request), finish(&request), done("MPI_" #nonblocking)) \
                 : PERSISTENT(name, __VA_ARGS__))
#define PLAIN(side) (side).buffer, (side).count, (side).type
#define VARYING(side) (side).buffer, (side).counts, (side).places, (side).type

struct role {
    MPI_Comm comm;
    int root, peers;
    bool is_root, takes_part, in_place;
};

static void rooted(struct role role)
{
    for (int call = 0; call < 4; call++) {
        struct side own = role.in_place ? in_place() : role.takes_part ? ints(1) : garbage;
        /* Across groups, Open MPI's own Scatterv confuses the two datatypes. */
        bool same_types = call == 3 && role.comm != WORLD;
        struct side all = !role.is_root ? garbage : same_types ? ints(role.peers) : pairs(role.peers);
        if (call == 0)
            CALL(Gather, Igather, PLAIN(own), PLAIN(all), role.root, role.comm);
        else if (call == 1)
            CALL(Gatherv, Igatherv, PLAIN(own), VARYING(all), role.root, role.comm);
        else if (call == 2)
            CALL(Scatter, Iscatter, PLAIN(all), PLAIN(own), role.root, role.comm);
        else
            CALL(Scatterv, Iscatterv, VARYING(all), PLAIN(own), role.root, role.comm);
    }
    void *shared = role.is_root || role.takes_part ? block(8) : GARBAGE_BUFFER;
    CALL(Bcast, Ibcast, shared, 2, MPI_INT, role.root, role.comm);
    void *term = role.in_place ? MPI_IN_PLACE : role.takes_part ? block(8) : GARBAGE_BUFFER;
    void *sum = role.is_root ? block(8) : GARBAGE_BUFFER;
    CALL(Reduce, Ireduce, term, sum, 2, MPI_INT, MPI_BOR, role.root, role.comm);
}

static void unrooted(MPI_Comm comm, int peers, bool placed)
{
    for (int call = 0; call < 4; call++) {
        struct side out = placed ? in_place() : ints(call < 2 ? 1 : peers), in = pairs(peers);
        if (call == 0)
            CALL(Allgather, Iallgather, PLAIN(out), PLAIN(in), comm);
        else if (call == 1)
            CALL(Allgatherv, Iallgatherv, PLAIN(out), VARYING(in), comm);
        else if (call == 2)
            CALL(Alltoall, Ialltoall, PLAIN(out), PLAIN(in), comm);
        else
            CALL(Alltoallv, Ialltoallv, VARYING(out), VARYING(in), comm);
    }
    void *term = placed ? MPI_IN_PLACE : block(8), *sum = block(8);
    CALL(Allreduce, Iallreduce, term, sum, 2, MPI_INT, MPI_BOR, comm);
}

static void only_within(bool placed)
{
    for (int call = 0; call < 2; call++) {
        void *terms = placed ? MPI_IN_PLACE : block(8 * ranks), *share = block(placed ? 8 * ranks : 8);
        if (call)
            CALL(Reduce_scatter, Ireduce_scatter, terms, share, twos, MPI_INT, MPI_BOR, WORLD);
        else
            CALL(Reduce_scatter_block, Ireduce_scatter_block, terms, share, 2, MPI_INT, MPI_BOR, WORLD);
    }
    void *term = placed ? MPI_IN_PLACE : block(8), *sum = block(8);
    CALL(Scan, Iscan, term, sum, 2, MPI_INT, MPI_BOR, WORLD);
    term = placed ? MPI_IN_PLACE : block(8), sum = rank || placed ? block(8) : GARBAGE_BUFFER;
    CALL(Exscan, Iexscan, term, sum, 2, MPI_INT, MPI_BOR, WORLD);
    int bytes[MOST] = {0, 8, 16};
    MPI_Datatype int_types[MOST] = {MPI_INT, MPI_INT, MPI_INT}, pair_types[MOST] = {pair, pair, pair};
    void *out = placed ? MPI_IN_PLACE : block(8 * ranks), *in = block(8 * ranks);
    CALL(Alltoallw, Ialltoallw, out, twos, bytes, int_types, in, ones, bytes, pair_types, WORLD);
}

/* The last rank of a line has no neighbour after it, and so needs no room for one. */
static void neighbors(MPI_Comm line)
{
    int peers = rank == ranks - 1 ? 1 : 2;
    for (int call = 0; call < 4; call++) {
        struct side out = ints(call < 2 ? 1 : peers), in = pairs(peers);
        if (call == 0)
            CALL(Neighbor_allgather, Ineighbor_allgather, PLAIN(out), PLAIN(in), line);
        else if (call == 1)
            CALL(Neighbor_allgatherv, Ineighbor_allgatherv, PLAIN(out), VARYING(in), line);
        else if (call == 2)
            CALL(Neighbor_alltoall, Ineighbor_alltoall, PLAIN(out), PLAIN(in), line);
        else
            CALL(Neighbor_alltoallv, Ineighbor_alltoallv, VARYING(out), VARYING(in), line);
    }
}

int main(int argc, char **argv)
{
    (void)argv;
    shortfall = argc > 1;
    begin(MPI_THREAD_SINGLE);
    MPI_Comm half, inter, line;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    MPI_Comm_split(WORLD, rank == 2, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank == 2 ? 0 : 2, 0, &inter);
    MPI_Cart_create(WORLD, 1, &ranks, (int[]){0}, 0, &line);
    for (form = 0; form < 3; form++) {
        for (int placed = 0; placed < 2; placed++) {
            rooted((struct role){WORLD, 1, ranks, rank == 1, true, placed && rank == 1});
            unrooted(WORLD, ranks, placed);
            only_within(placed);
        }
        rooted((struct role){inter, rank == 1 ? MPI_ROOT : rank ? 1 : MPI_PROC_NULL, 1, rank == 1, rank == 2, false});
        rooted((struct role){inter, rank == 2 ? MPI_ROOT : 0, 2, rank == 2, rank != 2, false});
        unrooted(inter, rank == 2 ? 2 : 1, false);
        neighbors(line);
    }
    MPI_Sendrecv(GARBAGE_BUFFER, GARBAGE_COUNT, MPI_INT, MPI_PROC_NULL, 0, GARBAGE_BUFFER, GARBAGE_COUNT, MPI_INT,
                 MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Bcast(global + 2, 0, MPI_INT, 0, WORLD);
    MPI_Comm_free(&half), MPI_Comm_free(&inter), MPI_Comm_free(&line);
    MPI_Type_free(&pair);
    return MPI_Finalize();
}
