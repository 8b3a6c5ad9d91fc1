#include "recorder/probe/cfi.h"

#include <dwarf.h>

#include "recorder/probe/arch/arch.h"

enum { MAX_SAVED_STATES = 4, INDEX_HEADER_BYTES = 12 };

struct cfi_cursor {
    const uint8_t *at, *end;
    bool failed;
};

enum place { UNCHANGED, UNDEFINED, FROM_CFA, AT_FP, ELSEWHERE };

struct cfi_row {
    enum rule_kind cfa;
    int64_t cfa_offset;
    struct saved {
        enum place place;
        int64_t offset;
    } fp, return_address;
};

/* What a CIE says about all of its functions. */
struct cie {
    uint64_t code_factor, data_factor, return_register;
    uint8_t address_encoding;
    bool has_augmentation_data, signal_frame;
    struct cfi_cursor instructions;
};

struct cfi_machine {
    const struct cie *common;
    uintptr_t location;
    struct cfi_row state, initial, saved[MAX_SAVED_STATES];
    unsigned saved_count;
};

/* Splits off the next `bytes`. */
static struct cfi_cursor take(struct cfi_cursor *cursor, uint64_t bytes)
{
    if (bytes > (uint64_t)(cursor->end - cursor->at)) {
        *cursor = (struct cfi_cursor){cursor->end, cursor->end, true};
        return *cursor;
    }
    cursor->at += bytes;
    return (struct cfi_cursor){cursor->at - bytes, cursor->at, cursor->failed};
}

static uint64_t read_fixed(struct cfi_cursor *cursor, unsigned bytes)
{
    uint64_t value = 0;
    struct cfi_cursor field = take(cursor, bytes);
    if (!field.failed)
        memcpy(&value, field.at, bytes);
    return value;
}

static uint64_t read_leb(struct cfi_cursor *cursor, bool is_signed)
{
    uint64_t value = 0, byte = 0x80;
    unsigned shift = 0;
    for (; byte & 0x80 && shift < 64; shift += 7) {
        byte = cursor->at < cursor->end ? *cursor->at++ : read_fixed(cursor, 1);
        value |= (byte & 0x7f) << shift;
    }
    return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static uint64_t read_unsigned(struct cfi_cursor *cursor)
{
    return read_leb(cursor, false);
}

static uint64_t read_signed(struct cfi_cursor *cursor)
{
    return read_leb(cursor, true);
}

static uintptr_t read_encoded(struct cfi_cursor *cursor, uint8_t encoding)
{
    uintptr_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? (uintptr_t)cursor->at : 0;
    switch (encoding & 0x0f) {
    case DW_EH_PE_uleb128:
        return base + read_unsigned(cursor);
    case DW_EH_PE_sleb128:
        return base + read_signed(cursor);
    case DW_EH_PE_udata2:
        return base + read_fixed(cursor, 2);
    case DW_EH_PE_sdata2:
        return base + (int16_t)read_fixed(cursor, 2);
    case DW_EH_PE_udata4:
        return base + read_fixed(cursor, 4);
    case DW_EH_PE_sdata4:
        return base + (int32_t)read_fixed(cursor, 4);
    default:
        return base + read_fixed(cursor, 8);
    }
}

/* The contents of the CIE or FDE at `address`. */
static struct cfi_cursor entry_at(const struct unwind_tables *tables, uintptr_t address)
{
    struct cfi_cursor cursor = {tables->start, tables->end, false};
    take(&cursor, address - (uintptr_t)tables->start);
    return take(&cursor, read_fixed(&cursor, 4));
}

static bool read_common(struct cfi_cursor cursor, struct cie *common)
{
    *common = (struct cie){0};
    if (read_fixed(&cursor, 4) != 0)
        return false;
    uint64_t version = read_fixed(&cursor, 1);
    const uint8_t *augmentation = cursor.at;
    while (read_fixed(&cursor, 1))
        ;
    common->code_factor = read_unsigned(&cursor);
    common->data_factor = read_signed(&cursor);
    common->return_register = version == 1 ? read_fixed(&cursor, 1) : read_unsigned(&cursor);
    if (cursor.failed)
        return false;
    common->has_augmentation_data = *augmentation == 'z';
    struct cfi_cursor data = take(&cursor, common->has_augmentation_data ? read_unsigned(&cursor) : 0);
    for (; *augmentation; augmentation++) {
        if (*augmentation == 'R')
            common->address_encoding = read_fixed(&data, 1);
        else if (*augmentation == 'P')
            read_encoded(&data, read_fixed(&data, 1));
        else if (*augmentation == 'L')
            read_fixed(&data, 1);
        else if (*augmentation == 'S')
            common->signal_frame = true;
    }
    common->instructions = cursor;
    return !data.failed;
}

static void set_register(struct cfi_machine *machine, uint64_t number, enum place place, uint64_t factored_offset)
{
    struct saved saved = {place, (int64_t)(factored_offset * machine->common->data_factor)};
    if (number == ARCH_DWARF_FP)
        machine->state.fp = saved;
    else if (number == machine->common->return_register)
        machine->state.return_address = saved;
    else if (number == ARCH_DWARF_SP)
        machine->state.cfa = RULE_UNUSUAL;
}

static void restore_register(struct cfi_machine *machine, uint64_t number)
{
    if (number == ARCH_DWARF_FP)
        machine->state.fp = machine->initial.fp;
    else if (number == machine->common->return_register)
        machine->state.return_address = machine->initial.return_address;
}

static enum rule_kind cfa_base(uint64_t number)
{
    return number == ARCH_DWARF_SP ? RULE_SP : number == ARCH_DWARF_FP ? RULE_FP : RULE_UNUSUAL;
}

/* Recognises the two expressions that gcc writes for a function that realigns its stack. */
static bool is_fp_expression(struct cfi_cursor *cursor, bool dereferenced, int64_t *offset)
{
    struct cfi_cursor expression = take(cursor, read_unsigned(cursor));
    bool from_fp = read_fixed(&expression, 1) == DW_OP_breg0 + ARCH_DWARF_FP;
    *offset = (int64_t)read_signed(&expression);
    return from_fp && (!dereferenced || read_fixed(&expression, 1) == DW_OP_deref) && expression.at == expression.end &&
           !expression.failed;
}

static bool run_register_instruction(struct cfi_machine *machine, struct cfi_cursor *cursor, uint8_t opcode)
{
    uint64_t number = read_unsigned(cursor);
    int64_t offset;
    switch (opcode) {
    case DW_CFA_offset_extended:
        set_register(machine, number, FROM_CFA, read_unsigned(cursor));
        return true;
    case DW_CFA_offset_extended_sf:
        set_register(machine, number, FROM_CFA, read_signed(cursor));
        return true;
    case DW_CFA_restore_extended:
        restore_register(machine, number);
        return true;
    case DW_CFA_undefined:
        set_register(machine, number, UNDEFINED, 0);
        return true;
    case DW_CFA_same_value:
        set_register(machine, number, UNCHANGED, 0);
        return true;
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        set_register(machine, number, ELSEWHERE, read_unsigned(cursor));
        return true;
    case DW_CFA_expression:
    case DW_CFA_val_expression: {
        bool at_fp = is_fp_expression(cursor, false, &offset) && !offset && opcode == DW_CFA_expression;
        set_register(machine, number, at_fp ? AT_FP : ELSEWHERE, 0);
        return true;
    }
    default:
        return false;
    }
}

static bool run_instruction(struct cfi_machine *machine, struct cfi_cursor *cursor)
{
    const struct cie *common = machine->common;
    struct cfi_row *state = &machine->state;
    uint8_t opcode = *cursor->at++, operand = opcode & 0x3f;
    switch (opcode & 0xc0 ?: opcode) {
    case DW_CFA_advance_loc:
        machine->location += operand * common->code_factor;
        return true;
    case DW_CFA_advance_loc1:
        machine->location += read_fixed(cursor, 1) * common->code_factor;
        return true;
    case DW_CFA_advance_loc2:
        machine->location += read_fixed(cursor, 2) * common->code_factor;
        return true;
    case DW_CFA_advance_loc4:
        machine->location += read_fixed(cursor, 4) * common->code_factor;
        return true;
    case DW_CFA_set_loc:
        machine->location = read_encoded(cursor, common->address_encoding);
        return true;
    case DW_CFA_offset:
        set_register(machine, operand, FROM_CFA, read_unsigned(cursor));
        return true;
    case DW_CFA_restore:
        restore_register(machine, operand);
        return true;
    case DW_CFA_def_cfa_register:
        state->cfa = cfa_base(read_unsigned(cursor));
        return true;
    case DW_CFA_def_cfa:
        state->cfa = cfa_base(read_unsigned(cursor));
        __attribute__((fallthrough));
    case DW_CFA_def_cfa_offset:
        state->cfa_offset = (int64_t)read_unsigned(cursor);
        return true;
    case DW_CFA_def_cfa_sf:
        state->cfa = cfa_base(read_unsigned(cursor));
        __attribute__((fallthrough));
    case DW_CFA_def_cfa_offset_sf:
        state->cfa_offset = (int64_t)(read_signed(cursor) * common->data_factor);
        return true;
    case DW_CFA_def_cfa_expression:
        state->cfa = is_fp_expression(cursor, true, &state->cfa_offset) ? RULE_REALIGNED : RULE_UNUSUAL;
        return true;
    case DW_CFA_remember_state:
        if (machine->saved_count == MAX_SAVED_STATES)
            return false;
        machine->saved[machine->saved_count++] = *state;
        return true;
    case DW_CFA_restore_state:
        if (!machine->saved_count)
            return false;
        *state = machine->saved[--machine->saved_count];
        return true;
    case DW_CFA_GNU_args_size:
        read_unsigned(cursor);
        return true;
    case DW_CFA_GNU_window_save: /* on aarch64: the return address is signed from here on */
    case DW_CFA_nop:
        return true;
    default:
        return run_register_instruction(machine, cursor, opcode);
    }
}

static bool run(struct cfi_machine *machine, struct cfi_cursor cursor, uintptr_t pc)
{
    while (cursor.at < cursor.end && machine->location <= pc)
        if (!run_instruction(machine, &cursor))
            return false;
    return !cursor.failed;
}

static union rule rule_of_kind(enum rule_kind kind)
{
    return (union rule){.bits = kind};
}

static union rule compress(const struct cfi_row *state)
{
    if (state->return_address.place == UNDEFINED)
        return rule_of_kind(RULE_OUTERMOST);
    union rule rule = rule_of_kind(state->cfa);
    rule.cfa_offset = state->cfa_offset;
    rule.return_slot = state->return_address.offset / 8;
    rule.fp_slot = state->fp.offset / 8;
    bool fits = rule.cfa_offset == state->cfa_offset && rule.return_slot * 8L == state->return_address.offset &&
                rule.fp_slot * 8L == state->fp.offset;
    bool fp_known = state->cfa == RULE_REALIGNED ? state->fp.place == AT_FP
                                                 : state->fp.place == UNCHANGED || state->fp.place == FROM_CFA;
    return fits && fp_known && state->return_address.place == FROM_CFA ? rule : rule_of_kind(RULE_UNUSUAL);
}

/* The address of the last FDE that begins at or before `pc`, or 0. */
static uintptr_t search_index(const struct unwind_tables *tables, uintptr_t pc)
{
    const uint8_t usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4};
    struct cfi_cursor cursor = {tables->index, tables->end, false};
    struct cfi_cursor header = take(&cursor, INDEX_HEADER_BYTES - 4);
    uint64_t low = 0, high = read_fixed(&cursor, 4);
    int32_t row[2] = {0};
    const uint8_t *rows = take(&cursor, high * sizeof row).at;
    if (cursor.failed || memcmp(header.at, usual, sizeof usual) != 0)
        return 0;
    while (low < high) {
        uint64_t middle = (low + high) / 2;
        memcpy(row, rows + middle * sizeof row, sizeof row);
        if ((uintptr_t)tables->index + row[0] <= pc)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return 0;
    memcpy(row, rows + (low - 1) * sizeof row, sizeof row);
    return (uintptr_t)tables->index + row[1];
}

union rule cfi_rule(const struct unwind_tables *tables, uintptr_t pc)
{
    struct cfi_cursor function = entry_at(tables, search_index(tables, pc));
    uintptr_t common_address = (uintptr_t)function.at;
    common_address -= read_fixed(&function, 4);
    struct cie common;
    if (function.failed || !read_common(entry_at(tables, common_address), &common))
        return rule_of_kind(RULE_NO_DATA);
    uintptr_t start = read_encoded(&function, common.address_encoding);
    if (pc - start >= read_encoded(&function, common.address_encoding & 0x0f))
        return rule_of_kind(RULE_NO_DATA);
    if (common.has_augmentation_data)
        take(&function, read_unsigned(&function));

    struct cfi_machine machine = {.common = &common, .location = start, .state.cfa = RULE_UNUSUAL};
    if (common.signal_frame || !run(&machine, common.instructions, pc))
        return rule_of_kind(RULE_UNUSUAL);
    machine.initial = machine.state;
    return run(&machine, function, pc) ? compress(&machine.state) : rule_of_kind(RULE_UNUSUAL);
}
