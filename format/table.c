#include "format/table.h"

#include <lz4.h>
#include <string.h>

/* The first byte of a column. Forms 1 to 8 are that many byte planes. */
enum { FORM_MAX_PLANES = 8, FORM_VARINTS, FORM_CONSTANT, FORM_DELTAS = 16 };
enum { MAX_VARINT_BYTES = 10, MAX_PASSES = 2, SMALLEST_SQUEEZED = 24 };

static size_t rows_per_byte(enum chunk_kind kind)
{
    return kind == CHUNK_DATA ? DATA_ROWS_PER_BYTE : CATALOG_ROWS_PER_BYTE;
}

static inline uint8_t *write_varint(uint8_t *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at++ = (uint8_t)number;
    return at;
}

static void put_varint(byte_list *out, uint64_t number)
{
    array_reserve(out, out->count + MAX_VARINT_BYTES);
    out->count = write_varint(out->at + out->count, number) - out->at;
}

static void put_sized(byte_list *out, const byte_list *bytes)
{
    put_varint(out, bytes->count);
    array_reserve(out, out->count + bytes->count);
    if (bytes->count)
        memcpy(out->at + out->count, bytes->at, bytes->count);
    out->count += bytes->count;
}

/* Compresses `plain` into the column. LZ4 has no entropy coder, so what it makes of very regular input is regular
 * again, and shrinks in a second pass. */
static void put_blob(struct packer *packer)
{
    const byte_list *stages[MAX_PASSES + 1] = {&packer->plain};
    size_t passes = 0;
    while (passes < MAX_PASSES && stages[passes]->count >= SMALLEST_SQUEEZED) {
        const byte_list *from = stages[passes];
        byte_list *to = &packer->squeezed[passes];
        int room = LZ4_compressBound((int)from->count);
        array_reserve(to, (size_t)room);
        to->count = LZ4_compress_default((const char *)from->at, (char *)to->at, (int)from->count, room);
        if (to->count + 3 + from->count / 16 >= from->count)
            break;
        stages[++passes] = to;
        if (to->count > from->count / 4)
            break;
    }
    put_varint(&packer->column, passes);
    put_sized(&packer->column, stages[passes]);
    while (passes--)
        put_varint(&packer->column, stages[passes]->count);
}

static void put_planes(struct packer *packer, const uint64_t *numbers, unsigned planes)
{
    size_t rows = packer->rows;
    array_reserve(&packer->plain, rows);
    packer->plain.count = rows;
    for (unsigned shift = 0; shift < 8 * planes; shift += 8) {
        uint8_t *plane = packer->plain.at;
        for (size_t row = 0; row < rows; row++)
            plane[row] = (uint8_t)(numbers[row] >> shift);
        put_blob(packer);
    }
}

static void put_varints(struct packer *packer, const uint64_t *numbers)
{
    array_reserve(&packer->plain, packer->rows * MAX_VARINT_BYTES);
    uint8_t *at = packer->plain.at;
    for (size_t row = 0, rows = packer->rows; row < rows; row++)
        at = write_varint(at, numbers[row]);
    packer->plain.count = at - packer->plain.at;
    put_blob(packer);
}

uint64_t *pack_table(struct packer *packer, enum table_kind kind, size_t rows, size_t columns)
{
    put_varint(&packer->payload, kind);
    put_varint(&packer->payload, rows);
    put_varint(&packer->payload, columns);
    packer->rows = rows;
    packer->total_rows += rows;
    array_reserve(&packer->numbers, rows);
    return packer->numbers.at;
}

static const uint64_t *take_deltas(struct packer *packer, const uint64_t *numbers)
{
    uint64_t previous = 0, *deltas = packer->numbers.at;
    for (size_t row = 0, rows = packer->rows; row < rows; row++) {
        uint64_t number = numbers[row];
        deltas[row] = zigzag(number - previous);
        previous = number;
    }
    return deltas;
}

void pack_column(struct packer *packer, const uint64_t *numbers, enum packing packing)
{
    unsigned flags = packing & PACK_DELTAS && packer->rows > 1 ? FORM_DELTAS : 0;
    if (flags)
        numbers = take_deltas(packer, numbers);
    uint64_t any = 0, all = UINT64_MAX;
    for (size_t row = 0, rows = packer->rows; row < rows; row++) {
        any |= numbers[row];
        all &= numbers[row];
    }
    packer->column.count = 0;
    if (any && any == all) {
        put_varint(&packer->column, FORM_CONSTANT | flags);
        put_varint(&packer->column, any);
    } else if (any && (any <= UINT8_MAX || packing & PACK_PLANES)) {
        unsigned planes = (71 - __builtin_clzll(any)) / 8;
        put_varint(&packer->column, planes | flags);
        put_planes(packer, numbers, planes);
    } else if (any) {
        put_varint(&packer->column, FORM_VARINTS | flags);
        put_varints(packer, numbers);
    }
    put_sized(&packer->payload, &packer->column);
}

size_t packer_padded_size(const struct packer *packer, enum chunk_kind kind)
{
    size_t least = (packer->total_rows + rows_per_byte(kind) - 1) / rows_per_byte(kind);
    return packer->payload.count < least ? least : packer->payload.count;
}

void packer_clear(struct packer *packer)
{
    packer->payload.count = packer->total_rows = 0;
}

void packer_free(struct packer *packer)
{
    array_free(&packer->payload);
    array_free(&packer->numbers);
    array_free(&packer->column);
    array_free(&packer->plain);
    array_free(&packer->squeezed[0]);
    array_free(&packer->squeezed[1]);
    packer_clear(packer);
}

static inline bool get_varint(struct bytes *in, uint64_t *number)
{
    uint64_t sum = 0;
    for (unsigned shift = 0; shift < 64 && in->at < in->end; shift += 7) {
        uint8_t byte = *in->at++;
        sum |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *number = sum;
            return true;
        }
    }
    return false;
}

static bool get_sized(struct bytes *in, struct bytes *bytes)
{
    uint64_t size;
    if (!get_varint(in, &size) || size > (size_t)(in->end - in->at))
        return false;
    *bytes = (struct bytes){in->at, in->at + size};
    in->at += size;
    return true;
}

static bool get_blob(struct unpacker *unpacker, struct bytes *in, size_t max_size, struct bytes *blob)
{
    uint64_t passes, size;
    if (!get_varint(in, &passes) || passes > MAX_PASSES || !get_sized(in, blob))
        return false;
    while (passes--) {
        byte_list *to = &unpacker->expanded[passes];
        if (!get_varint(in, &size) || !size || size > max_size)
            return false;
        array_reserve(to, size);
        if (LZ4_decompress_safe((const char *)blob->at, (char *)to->at, (int)(blob->end - blob->at), (int)size) !=
            (int)size)
            return false;
        *blob = (struct bytes){to->at, to->at + size};
    }
    return true;
}

static bool get_planes(struct unpacker *unpacker, struct bytes *in, unsigned planes, uint64_t *numbers, size_t rows)
{
    for (unsigned shift = 0; shift < 8 * planes; shift += 8) {
        struct bytes plane;
        if (!get_blob(unpacker, in, rows, &plane) || (size_t)(plane.end - plane.at) != rows)
            return false;
        for (size_t row = 0; row < rows; row++)
            numbers[row] = (shift ? numbers[row] : 0) | (uint64_t)plane.at[row] << shift;
    }
    return true;
}

static bool get_varints(struct unpacker *unpacker, struct bytes *in, uint64_t *numbers, size_t rows)
{
    struct bytes blob;
    if (!get_blob(unpacker, in, rows * MAX_VARINT_BYTES, &blob))
        return false;
    struct bytes varints = blob;
    for (size_t row = 0; row < rows; row++)
        if (!get_varint(&varints, &numbers[row]))
            return false;
    return true;
}

static bool get_numbers(struct unpacker *unpacker, struct bytes *in, uint64_t form, uint64_t *numbers, size_t rows)
{
    uint64_t constant;
    if (form >= 1 && form <= FORM_MAX_PLANES)
        return get_planes(unpacker, in, form, numbers, rows);
    if (form == FORM_VARINTS)
        return get_varints(unpacker, in, numbers, rows);
    if (form != FORM_CONSTANT || !get_varint(in, &constant))
        return false;
    for (size_t row = 0; row < rows; row++)
        numbers[row] = constant;
    return true;
}

void unpack_begin(struct unpacker *unpacker, enum chunk_kind kind, const byte_list *payload)
{
    unpacker->rest = (struct bytes){payload->at, payload->count ? payload->at + payload->count : payload->at};
    unpacker->max_rows = kind == CHUNK_DATA ? MAX_DATA_ROWS : MAX_CATALOG_ROWS;
    unpacker->rows_left = payload->count * rows_per_byte(kind);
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
    if (!get_varint(in, &kind) || !get_varint(in, &rows) || !get_varint(in, &columns) || rows > unpacker->max_rows ||
        rows > unpacker->rows_left)
        return unpack_fail(unpacker);
    unpacker->rows_left -= rows;
    *table = (struct table){kind, rows, columns, *in};
    while (columns--)
        if (!get_sized(in, &column))
            return unpack_fail(unpacker);
    return true;
}

bool unpack_column(struct unpacker *unpacker, const struct table *table, size_t column, number_list *numbers)
{
    struct bytes columns = table->columns, in = {0};
    for (size_t index = 0; index <= column && column < table->column_count; index++)
        get_sized(&columns, &in);
    numbers->count = 0;
    if (in.at == in.end) {
        array_resize(numbers, table->rows);
        return true;
    }
    array_reserve(numbers, table->rows);
    uint64_t form, *at = numbers->at, sum = 0;
    if (!get_varint(&in, &form) || !get_numbers(unpacker, &in, form & ~(uint64_t)FORM_DELTAS, at, table->rows))
        return unpack_fail(unpacker);
    if (form & FORM_DELTAS)
        for (size_t row = 0, rows = table->rows; row < rows; row++)
            at[row] = sum += unzigzag(at[row]);
    numbers->count = table->rows;
    return true;
}

void unpacker_free(struct unpacker *unpacker)
{
    array_free(&unpacker->numbers);
    array_free(&unpacker->expanded[0]);
    array_free(&unpacker->expanded[1]);
}

uint64_t numbers_highest(const uint64_t *numbers, size_t count)
{
    uint64_t highest = 0;
    for (size_t index = 0; index < count; index++)
        highest = numbers[index] > highest ? numbers[index] : highest;
    return highest;
}
