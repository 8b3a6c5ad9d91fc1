#include "recorder/symbols/dwarf/lines.h"

#include "format/base/map.h"
#include "format/base/memory.h"
#include "recorder/symbols/files/elf_image.h"
#include "recorder/symbols/spans.h"

struct line_table {
    ARRAY(struct source_line) rows;
    ARRAY(size_t) firsts; /* the first row of each sequence, and last the number of rows */
    struct spans sequences;
};

struct lines {
    Elf_Data *section;
    struct map tables; /* by offset in the section */
};

/* Reads zeros past the end. */
struct byte_range {
    const uint8_t *at, *end;
};

struct line_program {
    struct byte_range code;
    const uint8_t *operand_counts; /* of the standard opcodes, from 1 */
    uint8_t instruction_length, line_range, opcode_base;
    int8_t line_base;
};

struct lines *lines_open(Dwarf *dwarf)
{
    struct lines *lines = memory_zeroed(1, sizeof *lines);
    struct elf_image image = {.elf = dwarf_getelf(dwarf)};
    Elf_Scn *section = elf_image_section(&image, ".debug_line");
    lines->section = elf_getdata(section ? section : elf_image_section(&image, ".zdebug_line"), NULL);
    return lines;
}

void lines_close(struct lines *lines)
{
    map_each(slot, &lines->tables) {
        struct line_table *table = (void *)slot->value;
        array_free(&table->rows);
        array_free(&table->firsts);
        spans_free(&table->sequences);
        free(table);
    }
    map_free(&lines->tables);
    free(lines);
}

/* Splits off the next `size` bytes. */
static struct byte_range take(struct byte_range *cursor, uint64_t size)
{
    const uint8_t *start = cursor->at;
    cursor->at = size < (uint64_t)(cursor->end - start) ? start + size : cursor->end;
    return (struct byte_range){start, cursor->at};
}

static uint64_t take_fixed(struct byte_range *cursor, int size)
{
    uint64_t number = 0;
    for (int i = 0; i < size && cursor->at < cursor->end; i++)
        number |= (uint64_t)*cursor->at++ << 8 * i;
    return number;
}

static uint64_t take_leb128(struct byte_range *cursor, bool is_signed)
{
    uint64_t number = 0, byte = 0x80;
    unsigned shift = 0;
    for (; byte & 0x80 && shift < 64; shift += 7) {
        byte = take_fixed(cursor, 1);
        number |= (byte & 0x7f) << shift;
    }
    return is_signed && byte & 0x40 && shift < 64 ? number | UINT64_MAX << shift : number;
}

static bool read_header(struct byte_range section, struct line_program *program)
{
    uint64_t length = take_fixed(&section, 4);
    int offset_size = length == UINT32_MAX ? 8 : 4;
    program->code = take(&section, offset_size == 8 ? take_fixed(&section, 8) : length);
    uint64_t version = take_fixed(&program->code, 2);
    take(&program->code, version >= 5 ? 2 : 0); /* the sizes of addresses and segments */
    struct byte_range header = take(&program->code, take_fixed(&program->code, offset_size));
    program->instruction_length = take_fixed(&header, 1);
    take(&header, version >= 4 ? 2 : 1); /* operations in an instruction, and whether rows begin as statements */
    program->line_base = (int8_t)take_fixed(&header, 1);
    program->line_range = take_fixed(&header, 1);
    program->opcode_base = take_fixed(&header, 1);
    program->operand_counts = header.at;
    return version >= 2 && version <= 5 && program->line_range && program->opcode_base &&
           header.end - header.at >= program->opcode_base - 1;
}

static void end_sequence(struct line_table *table, uint64_t end)
{
    size_t first = *array_last(&table->firsts);
    if (first < table->rows.count && table->rows.at[first].address > DISCARDED_ADDRESS) {
        spans_add(&table->sequences, table->rows.at[first].address, end, table->firsts.count - 1);
        array_push(&table->firsts, table->rows.count);
    } else {
        table->rows.count = first;
    }
}

static void run_extended(struct byte_range operation, struct source_line *row, struct line_table *table)
{
    uint64_t opcode = take_fixed(&operation, 1);
    if (opcode == DW_LNE_set_address) {
        row->address = take_fixed(&operation, 8);
    } else if (opcode == DW_LNE_end_sequence) {
        end_sequence(table, row->address);
        *row = (struct source_line){.file = 1, .line = 1};
    }
}

static void run_standard(struct line_program *program, uint8_t opcode, struct source_line *row,
                         struct line_table *table)
{
    struct byte_range *code = &program->code;
    switch (opcode) {
    case 0:
        run_extended(take(code, take_leb128(code, false)), row, table);
        break;
    case DW_LNS_copy:
        array_push(&table->rows, *row);
        break;
    case DW_LNS_advance_pc:
        row->address += take_leb128(code, false) * program->instruction_length;
        break;
    case DW_LNS_advance_line:
        row->line += take_leb128(code, true);
        break;
    case DW_LNS_set_file:
        row->file = take_leb128(code, false);
        break;
    case DW_LNS_set_column:
        row->column = take_leb128(code, false);
        break;
    case DW_LNS_const_add_pc:
        row->address += (UINT8_MAX - program->opcode_base) / program->line_range * program->instruction_length;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += take_fixed(code, 2);
        break;
    default:
        for (int i = 0; i < program->operand_counts[opcode - 1]; i++)
            take_leb128(code, false);
    }
}

static struct line_table *read_table(const Elf_Data *data, uint64_t offset)
{
    struct line_table *table = memory_zeroed(1, sizeof *table);
    array_push(&table->firsts, 0);
    struct byte_range section = {data->d_buf, (const uint8_t *)data->d_buf + data->d_size};
    take(&section, offset);
    struct line_program program;
    if (!read_header(section, &program))
        return table;
    for (struct source_line row = {.file = 1, .line = 1}; program.code.at < program.code.end;) {
        uint8_t opcode = *program.code.at++, special = opcode - program.opcode_base;
        if (opcode < program.opcode_base) {
            run_standard(&program, opcode, &row, table);
            continue;
        }
        row.address += special / program.line_range * program.instruction_length;
        row.line += program.line_base + special % program.line_range;
        array_push(&table->rows, row);
    }
    return table;
}

const struct source_line *lines_at(struct lines *lines, Dwarf_Die *unit, uint64_t address)
{
    uint64_t offset = die_number(unit, DW_AT_stmt_list);
    if (!lines->section || !lines->section->d_buf || !dwarf_hasattr(unit, DW_AT_stmt_list) ||
        offset >= lines->section->d_size)
        return NULL;
    uint64_t *known = map_put(&lines->tables, offset);
    if (!*known)
        *known = (uintptr_t)read_table(lines->section, offset);
    struct line_table *table = (void *)*known;
    const struct code_span *sequence = spans_find(&table->sequences, address);
    if (!sequence)
        return NULL;
    size_t found = table->firsts.at[sequence->value];
    for (size_t end = table->firsts.at[sequence->value + 1]; found + 1 < end;) {
        size_t middle = found + (end - found) / 2;
        if (table->rows.at[middle].address <= address)
            found = middle;
        else
            end = middle;
    }
    return &table->rows.at[found];
}
