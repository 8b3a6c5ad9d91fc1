#include "recorder/handles/mpi/significant.h"

#include "recorder/handles/buffers/tell.h"
#include "recorder/handles/mpi/communicators.h"
#include "recorder/handles/mpi/datatypes.h"

enum { NO_BLOCK = -1 };

struct description {
    struct invocation *in;
    struct buffer_list *buffers;
    const struct comm_facts *comm;
};

/* One side's arguments, as they apply to a buffer. */
struct part {
    enum mpi_side side;
    enum buffer_access access;
    int8_t argument;
    bool movable; /* nothing else is found by that argument */
};

static struct part part_of(const struct description *d, enum mpi_side side)
{
    return (struct part){.side = side,
                         .access = side == SIDE_SEND ? BUFFER_READ : BUFFER_WRITTEN,
                         .argument = d->in->call->at[ROLE_sbuf + side],
                         .movable = side == SIDE_RECEIVE};
}

static struct part changed(struct part part, enum buffer_access access)
{
    return (struct part){.side = part.side, .access = access, .argument = part.argument};
}

static bool is_in_place(const struct description *d, enum mpi_side side)
{
    return mpi_word(d->in, ROLE_sbuf + side) == (uintptr_t)(intptr_t)mpi.abi->in_place;
}

/* Takes over the layout. */
static void add_bytes(const struct description *d, struct part part, int64_t low, int64_t high, uint8_t grain,
                      struct layout *layout)
{
    uintptr_t base = d->in->arguments[part.argument];
    if (low >= high || !mpi_address(base + low) || !mpi_address(base + high))
        return layout_release(layout);
    bool movable = part.movable && base && !(layout && layout->scattered);
    d->buffers->at[d->buffers->count++] = (struct buffer){.low = base + low,
                                                          .high = base + high,
                                                          .layout = layout,
                                                          .access = part.access,
                                                          .grain = grain,
                                                          .argument = movable ? part.argument : NO_STAND_IN};
}

static bool is_one_piece(const struct layout *layout)
{
    return layout->count == 1 && layout->runs->count == 1;
}

static void add_layout(const struct description *d, struct part part, struct layout *layout)
{
    if (!layout)
        return tell_skipped(OBSTACLE_DATATYPE);
    add_bytes(d, part, layout->low, layout->high, layout->grain, is_one_piece(layout) ? NULL : layout_share(layout));
    layout_release(layout);
}

static struct known *type_of(const struct description *d, enum mpi_side side)
{
    mpi_handle value = mpi_handle_in(d->in, ROLE_stype + side, HANDLE_MPI_TYPE);
    struct known *type = datatypes_use(d->in, value);
    if (unlikely(!type) && value != mpi.type_null)
        tell_skipped(OBSTACLE_DATATYPE);
    return type;
}

static void add_elements(const struct description *d, struct part part, __int128 count)
{
    struct known *type = count > 0 && count <= FRAME_ADDRESS_MASK ? type_of(d, part.side) : NULL;
    if (!type)
        return;
    const struct layout *one = type->type.layout;
    int64_t bytes;
    if (likely(one && is_one_piece(one) && one->bytes == type->type.extent) &&
        !__builtin_mul_overflow((int64_t)count, one->bytes, &bytes) && bytes <= (int64_t)FRAME_ADDRESS_MASK)
        add_bytes(d, part, one->low, one->low + bytes, one->grain, NULL);
    else
        add_layout(d, part, datatypes_array(type, (int64_t)count));
}

/* Calls without a count move one element. */
static int64_t count_of(const struct description *d, enum mpi_side side)
{
    return mpi_has(d->in, ROLE_scount + side) ? mpi_count(d->in, ROLE_scount + side) : 1;
}

static void add_block(const struct description *d, struct part part)
{
    add_elements(d, part, count_of(d, part.side));
}

/* Which of a buffer's blocks, one for each peer, are meant. */
struct blocks {
    int first, end, skipped;
    const int *ranks; /* of the peers, where some may be MPI_PROC_NULL */
};

static bool has_arrays(const struct description *d, enum mpi_side side)
{
    for (enum mpi_role role = ROLE_scounts + side; role <= ROLE_stypes + side; role++)
        if (mpi_has(d->in, role) && !mpi_pointer(d->in, role))
            return false;
    return true;
}

static struct known *type_of_block(const struct description *d, enum mpi_side side, int i)
{
    const void *types = mpi_pointer(d->in, ROLE_stypes + side);
    return datatypes_use(d->in, mpi_handle_at(HANDLE_MPI_TYPE, mpi_handle_variable(HANDLE_MPI_TYPE, types, i)));
}

static int64_t offset_of_block(const struct description *d, enum mpi_side side, int i, int64_t extent)
{
    const struct invocation *in = d->in;
    if (mpi_has(in, ROLE_sbytes + side))
        return ((const int64_t *)mpi_word(in, ROLE_sbytes + side))[i];
    uint64_t place = mpi_has(in, ROLE_sdispls + side) ? (uint64_t)mpi_count_at(in, ROLE_sdispls + side, i)
                                                      : (uint64_t)i * count_of(d, side);
    return (int64_t)(mpi_has(in, ROLE_stypes + side) ? place : place * extent);
}

static void add_blocks(const struct description *d, struct part part, struct blocks blocks)
{
    enum mpi_side side = part.side;
    bool varying = mpi_has(d->in, ROLE_scounts + side), typed = mpi_has(d->in, ROLE_stypes + side);
    if (!varying && !blocks.first && blocks.skipped == NO_BLOCK && !blocks.ranks)
        return add_elements(d, part, (__int128)blocks.end * count_of(d, side));
    if (!has_arrays(d, side))
        return;
    struct layout *layout = layout_begin(typed);
    const struct known *type = NULL;
    for (int i = blocks.first; i < blocks.end; i++) {
        if (i == blocks.skipped || (blocks.ranks && blocks.ranks[i] == mpi.abi->proc_null))
            continue;
        int64_t count = varying ? mpi_count_at(d->in, ROLE_scounts + side, i) : count_of(d, side);
        if (!count)
            continue;
        if (count > 0 && (typed || !type))
            type = typed ? type_of_block(d, side, i) : type_of(d, side);
        if (count < 0 || !type)
            return layout_release(layout);
        layout = layout_add(layout, type->type.layout, offset_of_block(d, side, i, type->type.extent), count,
                            type->type.extent);
    }
    add_layout(d, part, layout_finish(layout));
}

static void add_all_blocks(const struct description *d, struct part part)
{
    add_blocks(d, part, (struct blocks){.end = d->comm->peers, .skipped = NO_BLOCK});
}

static bool has_peer(const struct description *d, enum mpi_role role)
{
    return !mpi_has(d->in, role) || mpi_int(d->in, role) != mpi.abi->proc_null;
}

static void point_to_point(const struct description *d)
{
    const struct invocation *in = d->in;
    if (mpi_has(in, ROLE_sbuf) && has_peer(d, ROLE_dest) && !(mpi_has(in, ROLE_op) && is_in_place(d, SIDE_SEND)))
        add_block(d, part_of(d, SIDE_SEND));
    bool has_no_message = in->freed && !in->frees;
    if (mpi_has(in, ROLE_rbuf) && has_peer(d, ROLE_source) && !has_no_message)
        add_block(d, part_of(d, SIDE_RECEIVE));
}

static void replace(const struct description *d)
{
    if (has_peer(d, ROLE_source))
        add_block(d, changed(part_of(d, SIDE_RECEIVE), BUFFER_UPDATED));
    else if (has_peer(d, ROLE_dest))
        add_block(d, part_of(d, SIDE_SEND));
}

static void one_sided(const struct description *d)
{
    struct invocation *in = d->in;
    if (!has_peer(d, ROLE_dest))
        return;
    if (mpi_has(in, ROLE_sbuf) && !(mpi_has(in, ROLE_op) && mpi_handle_in(in, ROLE_op, HANDLE_MPI_OP) == mpi.no_op))
        add_block(d, part_of(d, SIDE_SEND));
    /* The result may replace the value that was compared. */
    if (mpi_has(in, ROLE_cbuf) && mpi_word(in, ROLE_cbuf) != mpi_word(in, ROLE_rbuf))
        add_block(d, (struct part){.side = SIDE_SEND, .access = BUFFER_READ, .argument = in->call->at[ROLE_cbuf]});
    if (mpi_has(in, ROLE_rbuf))
        add_block(d, part_of(d, SIDE_RECEIVE));
    if (mpi_has(in, ROLE_target) && d->buffers->count)
        known_use(in, HANDLE_MPI_TYPE, mpi_handle_in(in, ROLE_target, HANDLE_MPI_TYPE));
}

/* In place, the rank's own block of the result is its input. */
static void gather_here(const struct description *d, bool sends)
{
    struct part result = part_of(d, SIDE_RECEIVE);
    if (!sends || !is_in_place(d, SIDE_SEND)) {
        if (sends)
            add_block(d, part_of(d, SIDE_SEND));
        return add_all_blocks(d, result);
    }
    int own = d->comm->rank;
    add_blocks(d, changed(result, BUFFER_READ), (struct blocks){.first = own, .end = own + 1, .skipped = NO_BLOCK});
    add_blocks(d, changed(result, BUFFER_WRITTEN), (struct blocks){.end = d->comm->peers, .skipped = own});
}

static void reduce_here(const struct description *d, bool sends, bool receives)
{
    if (sends && is_in_place(d, SIDE_SEND))
        return add_block(d, changed(part_of(d, SIDE_RECEIVE), BUFFER_UPDATED));
    if (sends)
        add_block(d, part_of(d, SIDE_SEND));
    if (receives)
        add_block(d, part_of(d, SIDE_RECEIVE));
}

static void at_root(const struct description *d)
{
    bool takes_part = !d->comm->inter;
    switch (d->in->call->rule) {
    case RULE_bcast:
        return add_block(d, part_of(d, SIDE_SEND));
    case RULE_gather:
        return gather_here(d, takes_part);
    case RULE_scatter:
        add_all_blocks(d, part_of(d, SIDE_SEND));
        if (takes_part && !is_in_place(d, SIDE_RECEIVE))
            add_block(d, part_of(d, SIDE_RECEIVE));
        return;
    default:
        return reduce_here(d, takes_part, true);
    }
}

static void rooted(const struct description *d)
{
    int root = mpi_int(d->in, ROLE_root);
    enum mpi_rule rule = d->in->call->rule;
    if (root == (d->comm->inter ? mpi.abi->root : d->comm->rank))
        at_root(d);
    else if (root >= 0 && root < d->comm->peers)
        add_block(d, part_of(d, rule == RULE_bcast || rule == RULE_scatter ? SIDE_RECEIVE : SIDE_SEND));
}

static void alltoall(const struct description *d)
{
    if (is_in_place(d, SIDE_SEND))
        return add_all_blocks(d, changed(part_of(d, SIDE_RECEIVE), BUFFER_UPDATED));
    add_all_blocks(d, part_of(d, SIDE_SEND));
    add_all_blocks(d, part_of(d, SIDE_RECEIVE));
}

static void shares(const struct description *d)
{
    if (!has_arrays(d, SIDE_RECEIVE))
        return;
    bool varying = mpi_has(d->in, ROLE_rcounts);
    __int128 total = varying ? 0 : (__int128)d->comm->size * count_of(d, SIDE_RECEIVE);
    for (int i = 0; varying && i < d->comm->size; i++)
        total += mpi_count_at(d->in, ROLE_rcounts, i);
    if (is_in_place(d, SIDE_SEND))
        return add_elements(d, changed(part_of(d, SIDE_RECEIVE), BUFFER_UPDATED), total);
    add_elements(d, part_of(d, SIDE_SEND), total);
    add_elements(d, part_of(d, SIDE_RECEIVE),
                 varying ? mpi_count_at(d->in, ROLE_rcounts, d->comm->rank) : count_of(d, SIDE_RECEIVE));
}

static bool has_destination(const struct comm_facts *comm)
{
    for (int i = 0; i < comm->destinations; i++)
        if (!comm->neighbors || comm->neighbors[i] != mpi.abi->proc_null)
            return true;
    return false;
}

static void neighborhood(const struct description *d)
{
    const struct comm_facts *comm = d->comm;
    const int *source_ranks = comm->neighbors ? comm->neighbors + comm->destinations : NULL;
    if (d->in->call->rule == RULE_exchange)
        add_blocks(d, part_of(d, SIDE_SEND),
                   (struct blocks){.end = comm->destinations, .skipped = NO_BLOCK, .ranks = comm->neighbors});
    else if (has_destination(comm))
        add_block(d, part_of(d, SIDE_SEND));
    add_blocks(d, part_of(d, SIDE_RECEIVE),
               (struct blocks){.end = comm->sources, .skipped = NO_BLOCK, .ranks = source_ranks});
}

static void collective(const struct description *d)
{
    switch (d->in->call->rule) {
    case RULE_allgather:
        return gather_here(d, true);
    case RULE_alltoall:
        return alltoall(d);
    case RULE_allreduce:
        return reduce_here(d, true, true);
    case RULE_exscan:
        return reduce_here(d, true, d->comm->rank != 0);
    case RULE_shares:
        return shares(d);
    case RULE_neighbors:
    case RULE_exchange:
        return neighborhood(d);
    default:
        return rooted(d);
    }
}

void significant_buffers(struct invocation *in, struct buffer_list *buffers)
{
    struct description d = {in, buffers, NULL};
    buffers->count = 0;
    switch (in->call->rule) {
    case RULE_plain:
        return point_to_point(&d);
    case RULE_replace:
        return replace(&d);
    case RULE_access:
        return one_sided(&d);
    case RULE_partitioned:
        if (has_peer(&d, ROLE_dest))
            add_elements(&d, changed(part_of(&d, SIDE_SEND), BUFFER_EXPOSED),
                         (__int128)mpi_int(in, ROLE_length) * (int64_t)mpi_word(in, ROLE_size));
        return;
    default:
        if ((d.comm = communicators_facts(mpi_handle_in(in, ROLE_comm, HANDLE_MPI_COMM))))
            collective(&d);
    }
}
