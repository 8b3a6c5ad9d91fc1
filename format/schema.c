#include "format/schema.h"

struct field {
    uint16_t offset;
    uint8_t size;
    uint8_t packing;
    uint8_t refers;          /* the table whose ids it holds */
    uint8_t values, unknown; /* of an enum: how many there are, and the one that stands in for any other */
};

struct schema {
    const struct field *fields;
    size_t field_count, row_size;
};

/* Each list of fields is preceded by the definition of ROW. New fields go at the end of a list. */
#define AT(member) .offset = offsetof(ROW, member), .size = sizeof(((ROW *)0)->member)
#define NUMBER(member) \
    {                  \
        AT(member)     \
    }
#define RISING(member)                     \
    {                                      \
        AT(member), .packing = PACK_DELTAS \
    }
#define ID(member, table)                   \
    {                                       \
        AT(member), .refers = TABLE_##table \
    }
#define RISING_ID(member, table)                                    \
    {                                                               \
        AT(member), .refers = TABLE_##table, .packing = PACK_DELTAS \
    }
#define STRING(member) ID(member, TEXT)
#define NEW_STRING(member) RISING_ID(member, TEXT)
#define ENUM(member, count, other)                        \
    {                                                     \
        AT(member), .values = (count), .unknown = (other) \
    }
#define FLAG(member) ENUM(member, 2, true)

static const struct field text_fields[] = {{.size = 1}};
static const struct field argument_fields[] = {{.size = sizeof(string_id), .refers = TABLE_TEXT}};
static const struct field piece_fields[] = {{.size = sizeof(chunk_id), .packing = PACK_DELTAS}};

#define ROW struct trace_info
static const struct field info_fields[] = {NUMBER(began), STRING(host), STRING(recorder_version), FLAG(free_stacks)};
#undef ROW

#define ROW struct module
static const struct field module_fields[] = {STRING(path), STRING(build_id)};
#undef ROW

#define ROW struct frame
static const struct field frame_fields[] = {ID(module, MODULES), ENUM(kind, FRAME_CUT + 1, FRAME_RETURN),
                                            RISING(offset)};
#undef ROW

#define ROW struct symbol
static const struct field symbol_fields[] = {
    NEW_STRING(function), NEW_STRING(linkage), STRING(aliases),       STRING(file),
    NUMBER(line),         NUMBER(column),      NUMBER(function_line),
};
#undef ROW

#define ROW struct name_row
static const struct field name_fields[] = {RISING_ID(frame, FRAMES), NUMBER(symbol_count)};
#undef ROW

#define ROW struct source
static const struct field source_fields[] = {STRING(file), NUMBER(hash)};
#undef ROW

#define ROW struct stack_row
static const struct field stack_fields[] = {NUMBER(distance), ID(frame, FRAMES)};
#undef ROW

#define ROW struct site
static const struct field site_fields[] = {RISING_ID(stack, STACKS), ENUM(class, CLASS_COUNT, CLASS_USER)};
#undef ROW

#define ROW struct type_row
static const struct field type_fields[] = {RISING_ID(site, SITES), STRING(type.name), NUMBER(type.wrappers),
                                           FLAG(type.guessed)};
#undef ROW

#define ROW struct process_row
static const struct field process_fields[] = {
    RISING(id),
    RISING(process.pid),
    NUMBER(process.parent),
    ENUM(process.origin, ORIGIN_EXEC + 1, ORIGIN_SPAWN),
    NUMBER(process.rank),
    NUMBER(process.ranks),
    STRING(process.executable),
    STRING(process.directory),
    NUMBER(process.argument_count),
    RISING(process.began),
    RISING(process.ended),
    FLAG(process.finished),
    ENUM(process.end, END_EXEC + 1, END_UNKNOWN),
    NUMBER(process.status),
    STRING(process.no_verdict),
};
#undef ROW

#define ROW struct thread
static const struct field thread_fields[] = {RISING_ID(process, PROCESSES), NUMBER(id), RISING(tid), STRING(name)};
#undef ROW

#define ROW struct note
static const struct field note_fields[] = {ID(process, PROCESSES), STRING(text)};
#undef ROW

#define ROW struct mark
static const struct field mark_fields[] = {ID(process, PROCESSES), RISING(position), RISING(time), STRING(name)};
#undef ROW

#define ROW struct check
#define RELATED(index) STRING(related[index].role), ID(related[index].stack, STACKS)
static const struct field check_fields[] = {
    RISING(number),
    ID(process, PROCESSES),
    ENUM(kind, CHECK_COUNT, CHECK_OTHER),
    ENUM(severity, SEVERITY_WARNING + 1, SEVERITY_ERROR),
    NUMBER(count),
    RISING(position),
    RISING(time),
    NUMBER(thread),
    STRING(call),
    STRING(message),
    ID(stack, STACKS),
    NUMBER(object),
    ID(object_site, SITES),
    NUMBER(object_size),
    ENUM(related_count, CHECK_MAX_RELATED + 1, CHECK_MAX_RELATED),
    RELATED(0),
    RELATED(1),
    RELATED(2),
    RELATED(3),
    RELATED(4),
    RELATED(5),
};
#undef ROW

#define ROW struct sample_row
static const struct field sample_fields[] = {
    RISING_ID(process, PROCESSES), FLAG(provisional),         RISING(sample.time),
    RISING(sample.position),       RISING(sample.heap_bytes), RISING(sample.heap_blocks),
    RISING(sample.handles),        RISING(sample.loans),      RISING(sample.resident_bytes),
    RISING(sample.highest_bytes),
};
#undef ROW

#define ROW struct span_row
static const struct field span_fields[] = {
    RISING_ID(process, PROCESSES),
    RISING(chunk),
    NUMBER(births),
    NUMBER(deaths),
    RISING(time),
    NUMBER(totals.allocations),
    NUMBER(totals.frees),
    NUMBER(totals.allocated_bytes),
    NUMBER(totals.peak_bytes),
    NUMBER(totals.peak_position),
    RISING(totals.peak_time),
    NUMBER(totals.largest_size),
    ID(totals.largest_site, SITES),
};
#undef ROW

#define ROW struct checkpoint_row
static const struct field checkpoint_fields[] = {ID(process, PROCESSES), NUMBER(position), NUMBER(piece_count)};
#undef ROW

#define ROW struct scan_row
static const struct field scan_fields[] = {
    RISING_ID(scan.process, PROCESSES),
    NUMBER(scan.position),
    RISING(scan.time),
    NUMBER(scan.pause),
    FLAG(scan.final),
    NUMBER(scan.node_count),
    NUMBER(scan.edge_count),
    NUMBER(piece_count),
};
#undef ROW

#define ROW struct event_run
static const struct field run_fields[] = {NUMBER(births), NUMBER(deaths), RISING(time), NUMBER(thread)};
#undef ROW

#define ROW struct label_row
static const struct field label_fields[] = {RISING(birth), STRING(label)};
#undef ROW

#define ROW struct scan_node
static const struct field node_fields[] = {
    RISING(object),
    NUMBER(size),
    RISING(address),
    ID(origin, PROCESSES),
    ID(site, SITES),
    STRING(label),
    ENUM(state, STATE_COUNT, STATE_LIVE),
    RISING(holder),
    NUMBER(offset),
    STRING(via),
};
#undef ROW

#define ROW struct scan_edge
static const struct field edge_fields[] = {RISING(from), RISING(to)};
#undef ROW

#define SCHEMA(fields, row)                                    \
    {                                                          \
        fields, sizeof(fields) / sizeof *(fields), sizeof(row) \
    }
static const struct schema schemas[TABLE_KINDS] = {
    [TABLE_TEXT] = SCHEMA(text_fields, char),
    [TABLE_INFO] = SCHEMA(info_fields, struct trace_info),
    [TABLE_MODULES] = SCHEMA(module_fields, struct module),
    [TABLE_FRAMES] = SCHEMA(frame_fields, struct frame),
    [TABLE_SYMBOLS] = SCHEMA(symbol_fields, struct symbol),
    [TABLE_NAMES] = SCHEMA(name_fields, struct name_row),
    [TABLE_SOURCES] = SCHEMA(source_fields, struct source),
    [TABLE_STACKS] = SCHEMA(stack_fields, struct stack_row),
    [TABLE_SITES] = SCHEMA(site_fields, struct site),
    [TABLE_TYPES] = SCHEMA(type_fields, struct type_row),
    [TABLE_ARGUMENTS] = SCHEMA(argument_fields, string_id),
    [TABLE_PROCESSES] = SCHEMA(process_fields, struct process_row),
    [TABLE_THREADS] = SCHEMA(thread_fields, struct thread),
    [TABLE_NOTES] = SCHEMA(note_fields, struct note),
    [TABLE_MARKS] = SCHEMA(mark_fields, struct mark),
    [TABLE_CHECKS] = SCHEMA(check_fields, struct check),
    [TABLE_SAMPLES] = SCHEMA(sample_fields, struct sample_row),
    [TABLE_SPANS] = SCHEMA(span_fields, struct span_row),
    [TABLE_CHECKPOINT_PIECES] = SCHEMA(piece_fields, chunk_id),
    [TABLE_CHECKPOINTS] = SCHEMA(checkpoint_fields, struct checkpoint_row),
    [TABLE_SCAN_PIECES] = SCHEMA(piece_fields, chunk_id),
    [TABLE_SCANS] = SCHEMA(scan_fields, struct scan_row),
    [TABLE_RUNS] = SCHEMA(run_fields, struct event_run),
    [TABLE_LABELS] = SCHEMA(label_fields, struct label_row),
    [TABLE_NODES] = SCHEMA(node_fields, struct scan_node),
    [TABLE_EDGES] = SCHEMA(edge_fields, struct scan_edge),
};

size_t schema_row_size(enum table_kind kind)
{
    return schemas[kind].row_size;
}

void schema_pack(struct packer *packer, enum table_kind kind, const void *rows, size_t count)
{
    if (!count)
        return;
    const struct schema *schema = &schemas[kind];
    pack_table(packer, kind, count, schema->field_count);
    for (const struct field *field = schema->fields; field < schema->fields + schema->field_count; field++)
        pack_members(packer, (struct members){(const uint8_t *)rows + field->offset, field->size, schema->row_size},
                     field->packing);
}

/* Returns the highest of the numbers. */
static inline __attribute__((always_inline)) uint64_t scatter(const uint64_t *numbers, uint8_t *member, size_t size,
                                                              size_t stride, size_t count)
{
    uint64_t highest = 0;
#pragma GCC unroll 4
    for (size_t row = 0; row < count; row++, member += stride) {
        uint64_t number = numbers[row];
        highest = number > highest ? number : highest;
        if (size == 4)
            *(uint32_t *)member = (uint32_t)number;
        else if (size == 8)
            *(uint64_t *)member = number;
        else
            *member = (uint8_t)number;
    }
    return highest;
}

/* Stores a column in a member of each row, and tells whether all its numbers fit there. */
static bool unpack_field(struct column *column, const struct field *field, const struct id_limits *limits,
                         uint8_t *member, size_t stride)
{
    /* The rows are zeroed already. */
    if (column->varints.at == column->varints.end)
        return true;
    if (stride == 1 && column_copy_ascii(column, member))
        return true;
    uint64_t numbers[COLUMN_BATCH];
    uint64_t most = field->refers ? limits->of[field->refers] - 1 : UINT64_MAX >> (64 - 8 * field->size);
    for (size_t count; (count = column_read(column, numbers)); member += count * stride) {
        for (size_t row = 0; field->values && row < count; row++)
            numbers[row] = numbers[row] < field->values ? numbers[row] : field->unknown;
        /* Each size gets a loop of its own. */
        uint64_t highest = field->size == 4   ? scatter(numbers, member, 4, stride, count)
                           : field->size == 8 ? scatter(numbers, member, 8, stride, count)
                                              : scatter(numbers, member, 1, stride, count);
        if (highest > most)
            return false;
    }
    return column_is_used_up(column);
}

bool schema_unpack(struct unpacker *unpacker, const struct table *table, const struct id_limits *limits, void *rows)
{
    const struct schema *schema = &schemas[table->kind];
    for (size_t index = 0; index < schema->field_count; index++) {
        const struct field *field = &schema->fields[index];
        struct column column;
        if (!column_open(&column, unpacker, table, index) ||
            !unpack_field(&column, field, limits, (uint8_t *)rows + field->offset, schema->row_size))
            return unpack_fail(unpacker);
    }
    return true;
}
