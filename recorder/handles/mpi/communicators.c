#include "recorder/handles/mpi/communicators.h"

static bool make_room(struct comm_facts *facts)
{
    facts->neighbors = pool_allocate(comm_neighbor_bytes(facts));
    if (!facts->neighbors)
        facts->destinations = facts->sources = 0;
    return facts->neighbors;
}

static void ask_cartesian(mpi_handle comm, struct comm_facts *facts)
{
    int dimensions = 0;
    mpi.Cartdim_get(comm, &dimensions);
    facts->destinations = facts->sources = 2 * dimensions;
    if (!make_room(facts))
        return;
    /* The destinations and the sources are the same. */
    for (int i = 0; i < 2 * dimensions; i++)
        mpi.Cart_shift(comm, i % dimensions, 1, &facts->neighbors[2 * i], &facts->neighbors[2 * i + 1]);
}

static void ask_distributed(mpi_handle comm, struct comm_facts *facts)
{
    int weighted;
    mpi.Dist_graph_neighbors_count(comm, &facts->sources, &facts->destinations, &weighted);
    size_t bytes = comm_neighbor_bytes(facts);
    int *weights = pool_allocate(bytes), out = facts->destinations;
    if (weights && make_room(facts))
        mpi.Dist_graph_neighbors(comm, facts->sources, facts->neighbors + out, weights + out, out, facts->neighbors,
                                 weights);
    pool_free(weights, bytes);
}

static void ask_topology(mpi_handle comm, struct comm_facts *facts)
{
    int topology = 0;
    mpi.Topo_test(comm, &topology);
    if (topology == mpi.abi->cart) {
        ask_cartesian(comm, facts);
    } else if (topology == mpi.abi->dist_graph) {
        ask_distributed(comm, facts);
    } else if (topology == mpi.abi->graph) {
        mpi.Graph_neighbors_count(comm, facts->rank, &facts->destinations);
        facts->sources = facts->destinations;
    }
}

static void learn(struct known *comm)
{
    struct comm_facts facts = {0};
    int inter = false;
    mpi.Comm_rank(comm->value, &facts.rank);
    mpi.Comm_size(comm->value, &facts.size);
    mpi.Comm_test_inter(comm->value, &inter);
    facts.peers = facts.size;
    if ((facts.inter = inter))
        mpi.Comm_remote_size(comm->value, &facts.peers);
    else
        ask_topology(comm->value, &facts);
    if (!known_learn(comm, &facts, sizeof facts))
        pool_free(facts.neighbors, comm_neighbor_bytes(&facts));
}

const struct comm_facts *communicators_facts(mpi_handle value)
{
    struct known *comm = known_find(HANDLE_MPI_COMM, value);
    if (!comm || !comm->usable)
        return NULL;
    if (unlikely(!comm->learnt))
        learn(comm);
    return &comm->comm;
}
