#include "recorder/handles/mpi/datatypes.h"

enum { LARGEST_ELEMENT = 32 };

static void learn(struct known *type, struct layout *layout)
{
    struct type_facts facts = {.layout = layout};
    int64_t lower_bound;
    mpi.Type_get_extent(type->value, &lower_bound, &facts.extent);
    if (!known_learn(type, &facts, sizeof facts))
        layout_release(layout);
}

/* For a type whose making was not seen. The only predefined one with a hole is a value followed by an int. */
static struct layout *measure(const struct known *type)
{
    int64_t size = 0, low = 0, span = 0;
    mpi.Type_size_x(type->value, &size);
    mpi.Type_get_true_extent(type->value, &low, &span);
    if (size != span && size && !type->permanent)
        return NULL;
    uint8_t grain = type->permanent && size < LARGEST_ELEMENT ? size : LARGEST_ELEMENT;
    int64_t tail = size && size != span ? (int64_t)sizeof(int) : 0;
    struct layout *layout = layout_add_run(layout_begin(false), (struct byte_run){low, size - tail, 1, 0}, grain);
    return layout_finish(layout_add_run(layout, (struct byte_run){low + span - tail, tail, 1, 0}, grain));
}

struct known *datatypes_use(struct invocation *in, mpi_handle value)
{
    struct known *type = known_use(in, HANDLE_MPI_TYPE, value);
    if (!type || !type->usable || !mpi.checks_buffers)
        return NULL;
    if (unlikely(!type->learnt))
        learn(type, measure(type));
    return type;
}

struct layout *datatypes_array(struct known *type, int64_t count)
{
    struct type_facts *facts = &type->type;
    if (count == 1)
        return layout_share(facts->layout);
    pool_lock();
    struct layout *array = facts->repeats == count ? layout_share(facts->repeated) : NULL;
    pool_unlock();
    if (array || !(array = layout_repeat(facts->layout, 0, count, facts->extent)))
        return array;
    pool_lock();
    struct layout *old = facts->repeated;
    facts->repeated = layout_share(array);
    facts->repeats = count;
    pool_unlock();
    layout_release(old);
    return array;
}

static mpi_handle type_at(const struct invocation *in, int64_t index)
{
    return mpi_handle_at(HANDLE_MPI_TYPE, mpi_handle_variable(HANDLE_MPI_TYPE, mpi_pointer(in, ROLE_rtypes), index));
}

void datatypes_use_all(struct invocation *in)
{
    for (int64_t i = 0; mpi_pointer(in, ROLE_rtypes) && i < mpi_count(in, ROLE_count); i++)
        known_use(in, HANDLE_MPI_TYPE, type_at(in, i));
}

/* Repeats a layout and releases it. */
static struct layout *repeated(struct layout *item, int64_t offset, int64_t count, int64_t stride)
{
    struct layout *layout = layout_repeat(item, offset, count, stride);
    layout_release(item);
    return layout;
}

static struct layout *vector(const struct invocation *in, const struct type_facts *old)
{
    struct layout *block = layout_repeat(old->layout, 0, mpi_count(in, ROLE_block), old->extent);
    int64_t count = mpi_count(in, ROLE_count);
    if (mpi_has(in, ROLE_stride))
        return repeated(block, 0, count, mpi_count(in, ROLE_stride) * old->extent);
    int64_t stride = (int64_t)mpi_word(in, ROLE_bytes);
    if (count != 2)
        return repeated(block, 0, count, stride);
    /* The stride may be the distance between two objects. */
    struct layout *pair = layout_add(layout_add(layout_begin(true), block, 0, 1, 0), block, stride, 1, 0);
    layout_release(block);
    return layout_finish(pair);
}

static struct layout *indexed(struct invocation *in, const struct known *old)
{
    const int64_t *bytes = mpi_pointer(in, ROLE_rbytes);
    struct layout *layout = layout_begin(bytes);
    for (int64_t i = 0; layout && i < mpi_count(in, ROLE_count); i++) {
        int64_t count = mpi_has(in, ROLE_block) ? mpi_count(in, ROLE_block) : mpi_count_at(in, ROLE_rcounts, i);
        const struct known *type = old || !count ? old : datatypes_use(in, type_at(in, i));
        int64_t extent = type ? type->type.extent : 0;
        layout = layout_add(layout, type ? type->type.layout : NULL,
                            bytes ? bytes[i] : mpi_count_at(in, ROLE_rdispls, i) * extent, count, extent);
    }
    return layout_finish(layout);
}

/* The dimensions from the one that varies fastest. */
static int dimension(const struct invocation *in, int step)
{
    return mpi_int(in, ROLE_order) == mpi.abi->order_c ? mpi_int(in, ROLE_length) - 1 - step : step;
}

static struct layout *subarray(const struct invocation *in, const struct type_facts *old)
{
    struct layout *layout = layout_share(old->layout);
    int64_t stride = old->extent;
    for (int step = 0; step < mpi_int(in, ROLE_length); step++) {
        int i = dimension(in, step);
        layout =
            repeated(layout, mpi_count_at(in, ROLE_rdispls, i) * stride, mpi_count_at(in, ROLE_rcounts, i), stride);
        stride *= mpi_count_at(in, ROLE_sizes, i);
    }
    return layout;
}

/* All three distributions deal out blocks in turn; they differ in the size of a block. */
static int64_t block_size(const struct invocation *in, int i, int64_t size, int processes)
{
    int spread = ((const int *)mpi_word(in, ROLE_spreads))[i], block = ((const int *)mpi_word(in, ROLE_blocks))[i];
    if (spread != mpi.abi->distribute_block && spread != mpi.abi->distribute_cyclic)
        return size;
    return block != mpi.abi->default_block        ? block
           : spread == mpi.abi->distribute_cyclic ? 1
                                                  : (size + processes - 1) / processes;
}

static struct layout *deal(struct layout *item, int64_t stride, int64_t size, int64_t block, int place, int processes)
{
    int64_t first = place * block, round = block * processes;
    int64_t whole = first + block <= size ? (size - first - block) / round + 1 : 0, rest = first + whole * round;
    struct layout *full = layout_repeat(item, 0, whole ? block : 0, stride);
    struct layout *layout = layout_add(layout_begin(false), full, first * stride, whole, round * stride);
    layout = layout_add(layout, item, rest * stride, rest < size ? size - rest : 0, stride);
    layout_release(full);
    layout_release(item);
    return layout_finish(layout);
}

static struct layout *darray(const struct invocation *in, const struct type_facts *old)
{
    const int *grid = (const int *)mpi_word(in, ROLE_grid);
    struct layout *layout = layout_share(old->layout);
    int64_t stride = old->extent;
    for (int step = 0; step < mpi_int(in, ROLE_length); step++) {
        int i = dimension(in, step), place = mpi_int(in, ROLE_dest);
        for (int later = i + 1; later < mpi_int(in, ROLE_length) && grid[later] > 0; later++)
            place /= grid[later];
        int64_t size = mpi_count_at(in, ROLE_sizes, i), block = grid[i] > 0 ? block_size(in, i, size, grid[i]) : 0;
        layout = block > 0 ? deal(layout, stride, size, block, place % grid[i], grid[i]) : repeated(layout, 0, 0, 0);
        stride *= size;
    }
    return layout;
}

static struct layout *construct(struct invocation *in, const struct known *old)
{
    switch (in->call->rule) {
    case RULE_contiguous:
        return layout_repeat(old->type.layout, 0, mpi_count(in, ROLE_count), old->type.extent);
    case RULE_vector:
        return vector(in, &old->type);
    case RULE_indexed:
        return indexed(in, old);
    case RULE_subarray:
        return subarray(in, &old->type);
    case RULE_darray:
        return darray(in, &old->type);
    default:
        return layout_share(old->type.layout);
    }
}

void datatypes_construct(struct invocation *in)
{
    struct known *made = mpi.checks_buffers ? known_made_by(in) : NULL;
    if (!made || !made->usable || made->learnt)
        return;
    if (!mpi_has(in, ROLE_type))
        return learn(made, indexed(in, NULL));
    const struct known *old = known_find(HANDLE_MPI_TYPE, mpi_handle_in(in, ROLE_type, HANDLE_MPI_TYPE));
    if (old && (old = datatypes_use(in, old->value)))
        learn(made, construct(in, old));
}

void datatypes_take_contents(struct invocation *in)
{
    mpi_handle type = mpi_handle_in(in, ROLE_type, HANDLE_MPI_TYPE);
    int64_t others, large_count = 0;
    int other, count = 0;
    if (in->call->large)
        mpi.Type_get_envelope_c(type, &others, &others, &others, &large_count, &other);
    else
        mpi.Type_get_envelope(type, &other, &other, &count, &other);
    for (int64_t i = 0; i < count + large_count; i++)
        known_acquire(in, HANDLE_MPI_TYPE, type_at(in, i),
                      mpi_handle_variable(HANDLE_MPI_TYPE, mpi_pointer(in, ROLE_rtypes), i));
}
