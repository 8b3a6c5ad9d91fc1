#include "format/table.h"

#include <lz4.h>
#include <string.h>
#include <sys/param.h>

/* The bits of the first byte of a column. */
enum { FORM_PASSES = 3, FORM_DELTAS = 4 };
enum { MAX_PASSES = 2, SMALLEST_SQUEEZED = 24 };

static void put_varint(byte_list *out, uint64_t number)
{
    array_reserve(out, out->count + MAX_VARINT_BYTES);
    out->count = varint_write(out->at + out->count, number) - out->at;
}

static void put_bytes(byte_list *out, struct bytes bytes)
{
    size_t size = bytes.end - bytes.at;
    array_reserve(out, out->count + size);
    memcpy(out->at + out->count, bytes.at, size);
    out->count += size;
}

void pack_table(struct packer *packer, enum table_kind kind, size_t rows, size_t columns)
{
    put_varint(&packer->payload, kind);
    put_varint(&packer->payload, rows);
    put_varint(&packer->payload, columns);
    packer->rows = rows;
    packer->weight += rows * row_weight(kind);
}

/* Trailing zeros are implied, so a column that is not used costs one byte. */
static struct bytes trim_zeros(struct bytes varints)
{
    for (uint64_t word; varints.end - varints.at >= 8 && (memcpy(&word, varints.end - 8, 8), !word);)
        varints.end -= 8;
    while (varints.end > varints.at && !varints.end[-1])
        varints.end--;
    return varints;
}

/* LZ4 has no entropy coder, so what it makes of very regular input is regular again, and shrinks in a second pass. */
void pack_varints(struct packer *packer, struct bytes varints, enum packing packing)
{
    struct bytes bytes = trim_zeros(varints);
    if (bytes.at == bytes.end) {
        put_varint(&packer->payload, 0);
        return;
    }
    int sizes[MAX_PASSES + 1] = {(int)(bytes.end - bytes.at)}, passes = 0;
    while (passes < MAX_PASSES && sizes[passes] >= SMALLEST_SQUEEZED && (!passes || sizes[1] < sizes[0] / 4)) {
        byte_list *to = &packer->squeezed[passes];
        int size = sizes[passes], room = LZ4_compressBound(size);
        array_reserve(to, (size_t)room);
        int squeezed = LZ4_compress_default((const char *)bytes.at, (char *)to->at, size, room);
        if (squeezed + 3 + size / 16 >= size)
            break;
        sizes[++passes] = squeezed;
        bytes = (struct bytes){to->at, to->at + squeezed};
    }
    uint8_t head[1 + MAX_PASSES * MAX_VARINT_BYTES] = {passes | (packing == PACK_DELTAS ? FORM_DELTAS : 0)};
    uint8_t *head_end = head + 1;
    for (int pass = passes; pass--;)
        head_end = varint_write(head_end, sizes[pass]);
    put_varint(&packer->payload, head_end - head + sizes[passes]);
    put_bytes(&packer->payload, (struct bytes){head, head_end});
    put_bytes(&packer->payload, bytes);
}

static inline __attribute__((always_inline)) uint8_t *put_members(uint8_t *end, struct members members, size_t size,
                                                                  size_t rows, bool deltas)
{
    uint64_t previous = 0;
    for (const uint8_t *member = members.first; rows--; member += members.stride) {
        uint64_t number = size == 4 ? *(const uint32_t *)member : size == 8 ? *(const uint64_t *)member : *member;
        end = varint_write(end, deltas ? zigzag(number - previous) : number);
        previous = number;
    }
    return end;
}

/* Each size and packing gets a loop of its own. */
static inline __attribute__((always_inline)) uint8_t *put_members_of_any_size(uint8_t *end, struct members members,
                                                                              size_t rows, bool deltas)
{
    return members.size == 4   ? put_members(end, members, 4, rows, deltas)
           : members.size == 8 ? put_members(end, members, 8, rows, deltas)
                               : put_members(end, members, 1, rows, deltas);
}

void pack_members(struct packer *packer, struct members members, enum packing packing)
{
    array_reserve(&packer->plain, packer->rows * MAX_VARINT_BYTES);
    uint8_t *start = packer->plain.at, *end = packing == PACK_DELTAS
                                                  ? put_members_of_any_size(start, members, packer->rows, true)
                                                  : put_members_of_any_size(start, members, packer->rows, false);
    pack_varints(packer, (struct bytes){start, end}, packing);
}

void pack_column(struct packer *packer, const uint64_t *numbers, enum packing packing)
{
    pack_members(packer, (struct members){numbers, sizeof *numbers, sizeof *numbers}, packing);
}

size_t packer_padded_size(const struct packer *packer)
{
    size_t least = (packer->weight + WEIGHT_PER_BYTE - 1) / WEIGHT_PER_BYTE;
    return packer->payload.count < least ? least : packer->payload.count;
}

void packer_clear(struct packer *packer)
{
    packer->payload.count = packer->weight = 0;
}

void packer_free(struct packer *packer)
{
    array_free(&packer->payload);
    array_free(&packer->plain);
    array_free(&packer->squeezed[0]);
    array_free(&packer->squeezed[1]);
    packer_clear(packer);
}

static bool get_sized(struct bytes *in, struct bytes *bytes)
{
    uint64_t size;
    if (!varint_read(in, &size) || size > (size_t)(in->end - in->at))
        return false;
    *bytes = (struct bytes){in->at, in->at + size};
    in->at += size;
    return true;
}

/* Replaces the bytes of a column, after its first, with its varints. */
static bool expand(struct unpacker *unpacker, struct bytes *bytes, unsigned passes, size_t rows)
{
    uint64_t sizes[MAX_PASSES];
    for (unsigned pass = 0; pass < passes; pass++)
        if (!varint_read(bytes, &sizes[pass]) || !sizes[pass] || sizes[pass] > rows * MAX_VARINT_BYTES)
            return false;
    for (unsigned pass = 0; pass < passes; pass++) {
        byte_list *to = &unpacker->expanded[pass];
        int size = (int)sizes[pass];
        array_reserve(to, sizes[pass]);
        if (LZ4_decompress_safe((const char *)bytes->at, (char *)to->at, (int)(bytes->end - bytes->at), size) != size)
            return false;
        *bytes = (struct bytes){to->at, to->at + size};
    }
    return true;
}

void unpack_begin(struct unpacker *unpacker, enum chunk_kind kind, const byte_list *payload)
{
    unpacker->rest = (struct bytes){payload->at, payload->count ? payload->at + payload->count : payload->at};
    unpacker->max_rows = kind == CHUNK_DATA ? MAX_DATA_ROWS : MAX_CATALOG_ROWS;
    unpacker->weight_left = payload->count * WEIGHT_PER_BYTE;
    unpacker->malformed = false;
}

bool unpack_fail(struct unpacker *unpacker)
{
    unpacker->malformed = true;
    return false;
}

bool unpack_table(struct unpacker *unpacker, struct table *table)
{
    struct bytes *in = &unpacker->rest, column;
    uint64_t kind, rows, columns;
    if (unpacker->malformed || in->at == in->end || *in->at == TABLE_NONE)
        return false;
    if (!varint_read(in, &kind) || !varint_read(in, &rows) || !varint_read(in, &columns) || rows > unpacker->max_rows ||
        rows * row_weight(kind) > unpacker->weight_left)
        return unpack_fail(unpacker);
    unpacker->weight_left -= rows * row_weight(kind);
    *table = (struct table){kind, rows, columns, *in};
    while (columns--)
        if (!get_sized(in, &column))
            return unpack_fail(unpacker);
    return true;
}

bool column_open(struct column *column, struct unpacker *unpacker, const struct table *table, size_t index)
{
    struct bytes columns = table->columns, in = {0};
    for (size_t passed = 0; passed <= index && index < table->column_count; passed++)
        get_sized(&columns, &in);
    unsigned form = in.at == in.end ? 0 : *in.at++;
    if ((form & ~FORM_DELTAS) > MAX_PASSES || !expand(unpacker, &in, form & FORM_PASSES, table->rows))
        return unpack_fail(unpacker);
    *column = (struct column){.varints = in, .rows_left = table->rows, .deltas = form & FORM_DELTAS};
    return true;
}

static inline __attribute__((always_inline)) size_t read_numbers(struct column *column, uint64_t *numbers, bool deltas)
{
    struct bytes in = column->varints;
    uint64_t *at = numbers, sum = column->sum, number;
    if (column->rows_left >= COLUMN_BATCH && in.end - in.at >= VARINT_WINDOW + 8) {
        const uint8_t *window = in.at;
        uint64_t ends = varint_ends(window);
        if (ends == UINT64_MAX) {
#pragma GCC unroll 8
            for (int byte = 0; byte < VARINT_WINDOW; byte++)
                *at++ = deltas ? sum += unzigzag(window[byte]) : window[byte];
            in.at += VARINT_WINDOW;
        } else {
            for (; ends && varint_peek(in.at, &number); ends &= ends - 1) {
                *at++ = deltas ? sum += unzigzag(number) : number;
                in.at = window + __builtin_ctzll(ends) + 1;
            }
        }
    }
    if (at == numbers) {
        /* Near the end of the column, and at the longest numbers. Trailing zeros are implied. */
        for (uint64_t *end = at + MIN(column->rows_left, COLUMN_BATCH); at < end;) {
            number = 0;
            if (in.at < in.end && !varint_read(&in, &number))
                return 0;
            *at++ = deltas ? sum += unzigzag(number) : number;
        }
    }
    column->varints = in;
    column->sum = sum;
    column->rows_left -= at - numbers;
    return at - numbers;
}

size_t column_read(struct column *column, uint64_t *numbers)
{
    return column->deltas ? read_numbers(column, numbers, true) : read_numbers(column, numbers, false);
}

bool column_copy_ascii(const struct column *column, uint8_t *bytes)
{
    const uint8_t *varints = column->varints.at;
    size_t size = column->varints.end - varints, at = 0;
    uint64_t bits = 0;
    for (; at + 8 <= size; at += 8)
        bits |= varint_word(varints + at);
    for (; at < size; at++)
        bits |= varints[at];
    if (column->deltas || size > column->rows_left || bits & VARINT_TOP_BITS)
        return false;
    memcpy(bytes, varints, size);
    return true;
}

bool unpack_column(struct unpacker *unpacker, const struct table *table, size_t index, number_list *numbers)
{
    struct column column;
    numbers->count = 0;
    array_reserve(numbers, table->rows + 1);
    if (!column_open(&column, unpacker, table, index))
        return false;
    for (size_t count; (count = column_read(&column, numbers->at + numbers->count));)
        numbers->count += count;
    if (column_is_used_up(&column))
        return true;
    numbers->count = 0;
    return unpack_fail(unpacker);
}

void unpacker_free(struct unpacker *unpacker)
{
    array_free(&unpacker->expanded[0]);
    array_free(&unpacker->expanded[1]);
}

bool numbers_below(const number_list *numbers, uint64_t limit)
{
    for (size_t index = 0; index < numbers->count; index++)
        if (numbers->at[index] >= limit)
            return false;
    return true;
}
