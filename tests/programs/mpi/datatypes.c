/* Makes random datatypes on one rank and asks the library itself, through MPI_Unpack, which bytes each one covers.
 * Then it does right and wrong things with them, and prints how many wrong ones. */
#include <stdbool.h>

#include "job.h"

enum { ROUNDS = 400, ROOM = 1 << 15, MIDDLE = ROOM / 2 };

static unsigned char packed[ROOM];
static int changes, overlaps, excursions, repeats;

static int between(int low, int high)
{
    return low + (int)(random() % (high - low + 1));
}

static void drop(MPI_Datatype type)
{
    int other, combiner;
    MPI_Type_get_envelope(type, &other, &other, &other, &combiner);
    if (combiner != MPI_COMBINER_NAMED)
        MPI_Type_free(&type);
}

static MPI_Datatype random_darray(MPI_Datatype old, int order)
{
    int sizes[2] = {between(2, 7), between(2, 7)}, grid[2] = {between(1, 2), between(1, 2)}, spreads[2], blocks[2];
    for (int i = 0; i < 2; i++) {
        spreads[i] = between(0, 1) ? MPI_DISTRIBUTE_CYCLIC : grid[i] > 1 ? MPI_DISTRIBUTE_BLOCK : MPI_DISTRIBUTE_NONE;
        blocks[i] = spreads[i] == MPI_DISTRIBUTE_CYCLIC && sizes[i] > 2 && between(0, 1) ? 2 : MPI_DISTRIBUTE_DFLT_DARG;
    }
    MPI_Datatype type;
    int processes = grid[0] * grid[1];
    MPI_Type_create_darray(processes, between(0, processes - 1), 2, sizes, spreads, blocks, grid, order, old, &type);
    return type;
}

static MPI_Datatype derive(MPI_Datatype old, int depth)
{
    MPI_Aint low, extent;
    MPI_Type_get_extent(old, &low, &extent);
    int count = between(1, 3), block = between(1, 2), stride = between(block, 4), lengths[] = {block, 0, 1};
    int places[] = {between(5, 6), 3, between(-2, 1)}, order = between(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    MPI_Aint bytes[] = {places[0] * extent + 8, 0, places[2] * extent};
    MPI_Datatype type, other = depth ? MPI_SHORT_INT : MPI_DOUBLE;
    switch (between(0, 11)) {
    case 0:
        return MPI_Type_contiguous(count, old, &type), type;
    case 1:
        return MPI_Type_vector(count, block, between(0, 3) ? stride : -stride - 1, old, &type), type;
    case 2:
        return MPI_Type_create_hvector(count, block, stride * extent + 8, old, &type), type;
    case 3:
        return MPI_Type_indexed(count, lengths, places, old, &type), type;
    case 4:
        return MPI_Type_create_hindexed(count, lengths, bytes, old, &type), type;
    case 5:
        return MPI_Type_create_indexed_block(count, block, places, old, &type), type;
    case 6:
        return MPI_Type_create_hindexed_block(count, 1, (MPI_Aint[]){4 * extent, 0, extent}, old, &type), type;
    case 7:
        return MPI_Type_create_struct(2, (int[]){block, 1}, (MPI_Aint[]){16 - low, 0}, (MPI_Datatype[]){old, other},
                                      &type),
               type;
    case 8:
        if (!low)
            return MPI_Type_create_subarray(3, (int[]){3, 4, 2}, (int[]){block, count, 1}, (int[]){1, between(0, 1), 1},
                                            order, old, &type),
                   type;
        return MPI_Type_dup(old, &type), type;
    case 9:
        return MPI_Type_create_resized(old, low, extent + 8, &type), type;
    default:
        return low ? (MPI_Type_dup(old, &type), type) : random_darray(old, order);
    }
}

static MPI_Datatype random_type(int depth)
{
    MPI_Datatype basic[] = {MPI_CHAR, MPI_INT, MPI_DOUBLE, MPI_DOUBLE_INT, MPI_SHORT_INT};
    if (!depth)
        return basic[between(0, 4)];
    MPI_Datatype old = random_type(depth - 1), type = derive(old, depth - 1);
    drop(old);
    return type;
}

struct sample {
    MPI_Datatype type;
    int count, origin, first, last;
    unsigned char covered[ROOM];
};

static __attribute__((noinline)) bool try_to_draw(struct sample *sample)
{
    MPI_Aint low, extent, true_low, span;
    for (;; drop(sample->type)) {
        sample->type = random_type(between(1, 3));
        MPI_Type_get_extent(sample->type, &low, &extent);
        MPI_Type_get_true_extent(sample->type, &true_low, &span);
        if (span && 3 * extent + span + labs(true_low) < MIDDLE / 2)
            break;
    }
    MPI_Type_commit(&sample->type);
    sample->count = between(1, 3);
    sample->origin = MIDDLE + between(-40, 40);
    memset(sample->covered, 0, ROOM);
    MPI_Unpack(packed, ROOM, &(int){0}, sample->covered + sample->origin, sample->count, sample->type, WORLD);
    sample->first = (int)((unsigned char *)memchr(sample->covered, 1, ROOM) - sample->covered);
    sample->last = (int)((unsigned char *)memrchr(sample->covered, 1, ROOM) - sample->covered);
    int size, covered = 0;
    MPI_Type_size(sample->type, &size);
    for (int i = sample->first; i <= sample->last; i++)
        covered += sample->covered[i];
    return covered == size * sample->count;
}

/* One that covers a byte twice cannot be received into. */
CASE draw(struct sample *sample)
{
    for (; !try_to_draw(sample); repeats++)
        drop(sample->type);
}

/* Changes either one byte that is sent, or all that are not. */
static void send_and_change(const struct sample *sample, int byte)
{
    static unsigned char memory[ROOM], sink[ROOM];
    MPI_Request request;
    MPI_Isend(memory + sample->origin, sample->count, sample->type, 0, 0, WORLD, &request);
    for (int i = sample->first - 8; i <= sample->last + 8; i++)
        memory[i] += byte ? i == byte : !sample->covered[i];
    MPI_Recv(sink, ROOM, MPI_PACKED, 0, 0, WORLD, MPI_STATUS_IGNORE);
    finish(&request);
}

static void receive_both(const struct sample *samples, bool disjoint)
{
    static unsigned char memory[ROOM];
    MPI_Request requests[2];
    memset(memory, 0, ROOM);
    for (int i = 0; i < 2; i++)
        MPI_Irecv(memory + samples[i].origin, samples[i].count, samples[i].type, 0, i, WORLD, &requests[i]);
    for (int i = 0; i < 2; i++)
        MPI_Send(samples[i].covered + samples[i].origin, samples[i].count, samples[i].type, 0, i, WORLD);
    finish_all(2, requests);
    for (int i = 0; disjoint && i < ROOM; i++)
        REQUIRE(memory[i] == (samples[0].covered[i] | samples[1].covered[i]));
}

static void receive_into_block(const struct sample *sample, int shortfall)
{
    char *block = filled(sample->last + 1 - shortfall);
    MPI_Sendrecv(NULL, 0, MPI_INT, 0, 0, block + sample->origin, sample->count, sample->type, 0, 0, WORLD,
                 MPI_STATUS_IGNORE);
    free(block);
}

CASE wrongly(const struct sample *samples, bool disjoint)
{
    int byte = between(samples->first, samples->last);
    while (!samples->covered[byte])
        byte++;
    send_and_change(samples, byte), changes++;
    receive_into_block(samples, 1), excursions++;
    if (!disjoint)
        receive_both(samples, false), overlaps++;
}

CASE rightly(const struct sample *samples, bool disjoint)
{
    send_and_change(samples, 0);
    receive_into_block(samples, 0);
    if (disjoint)
        receive_both(samples, true);
}

int main(void)
{
    static struct sample samples[2];
    begin(MPI_THREAD_SINGLE);
    memset(packed, 1, ROOM);
    srandom(1);
    for (int round = 0; round < ROUNDS; round++) {
        draw(&samples[0]), draw(&samples[1]);
        bool disjoint = true;
        for (int i = 0; i < ROOM; i++)
            disjoint &= !(samples[0].covered[i] && samples[1].covered[i]);
        wrongly(samples, disjoint);
        rightly(samples, disjoint);
        drop(samples[0].type), drop(samples[1].type);
    }
    printf("%d %d %d %d\n", changes, overlaps, excursions, repeats);
    return MPI_Finalize();
}
