#include <string.h>

#include "recorder/probe/arch/decode.h"

enum { X19 = 19, X29 = 29, X30, SP };

static uint8_t number_of(unsigned reg)
{
    if (reg - ARM64_REG_X0 < X29)
        return reg - ARM64_REG_X0;
    if (reg - ARM64_REG_W0 <= X30)
        return reg - ARM64_REG_W0;
    return reg == ARM64_REG_X29 ? X29 : reg == ARM64_REG_X30 ? X30 : reg == ARM64_REG_SP ? SP : REGISTER_NONE;
}

static uint8_t register_of(const cs_arm64_op *operand)
{
    return operand->type == ARM64_OP_REG ? number_of(operand->reg) : REGISTER_NONE;
}

static bool is_narrow(const cs_arm64_op *operand)
{
    return (unsigned)operand->reg - ARM64_REG_W0 <= X30;
}

static int64_t scale_of(const cs_arm64_op *operand)
{
    return operand->shift.type == ARM64_SFT_LSL ? (int64_t)(1UL << operand->shift.value) : 1;
}

/* A vector register reads as the scratch register, which holds nothing known. */
static struct sum value_of(const cs_arm64_op *operand)
{
    if (operand->type == ARM64_OP_IMM)
        return sum_of(REGISTER_NONE, (uint64_t)operand->imm * scale_of(operand));
    bool zero = operand->type == ARM64_OP_REG && (operand->reg == ARM64_REG_XZR || operand->reg == ARM64_REG_WZR);
    return sum_of(register_of(operand) != REGISTER_NONE || zero ? register_of(operand) : REGISTER_SCRATCH, 0);
}

static bool translate_memory(const cs_insn *raw, struct instruction *out)
{
    const cs_arm64 *arm = &raw->detail->arm64;
    int moved = 0;
    while (moved < arm->op_count && arm->operands[moved].type == ARM64_OP_REG)
        moved++;
    const cs_arm64_op *memory = &arm->operands[moved];
    bool load = strncmp(raw->mnemonic, "ld", 2) == 0;
    if (moved == arm->op_count || memory->type != ARM64_OP_MEM || moved > 2)
        return false;
    struct sum address = {number_of(memory->mem.base), number_of(memory->mem.index), scale_of(memory),
                          memory->mem.disp};
    bool plain = raw->id == ARM64_INS_LDR || raw->id == ARM64_INS_LDUR || raw->id == ARM64_INS_LDP ||
                 raw->id == ARM64_INS_LDAR || raw->id == ARM64_INS_STR || raw->id == ARM64_INS_STUR ||
                 raw->id == ARM64_INS_STP || raw->id == ARM64_INS_STLR;
    /* A pair may be loaded over its own base. */
    add_effect(out, (struct effect){EFFECT_SET, REGISTER_SCRATCH, false, address});
    for (int i = 0; i < moved; i++) {
        const cs_arm64_op *operand = &arm->operands[i];
        add_effect(out, (struct effect){load ? EFFECT_LOAD : EFFECT_STORE, register_of(operand),
                                        !plain || is_narrow(operand),
                                        sum_of(REGISTER_SCRATCH, i * (is_narrow(operand) ? 4 : 8))});
    }
    if (arm->writeback) {
        int64_t after = moved + 1 < arm->op_count && memory[1].type == ARM64_OP_IMM ? memory[1].imm : 0;
        add_effect(out, (struct effect){EFFECT_SET, address.base, false, sum_of(REGISTER_SCRATCH, after)});
    }
    return true;
}

static bool result_of(const cs_insn *raw, struct sum *sum)
{
    const cs_arm64_op *left = &raw->detail->arm64.operands[1], *right = left + 1;
    bool constant = right->type == ARM64_OP_IMM;
    *sum = value_of(left);
    switch (raw->id) {
    case ARM64_INS_MOV:
    case ARM64_INS_MOVZ:
    case ARM64_INS_ADR:
    case ARM64_INS_ADRP:
    case ARM64_INS_SXTW:
    case ARM64_INS_CSEL:
        return true;
    case ARM64_INS_ORR:
        if (sum->base != REGISTER_NONE)
            return false;
        *sum = value_of(right);
        return true;
    case ARM64_INS_ADD:
        *sum = (struct sum){sum->base, value_of(right).base, scale_of(right), value_of(right).offset};
        return right->shift.type == ARM64_SFT_INVALID || right->shift.type == ARM64_SFT_LSL;
    case ARM64_INS_SUB:
        sum->offset = -value_of(right).offset;
        return constant;
    case ARM64_INS_LSL:
    case ARM64_INS_SBFIZ:
    case ARM64_INS_UBFIZ:
        *sum = (struct sum){REGISTER_NONE, sum->base, constant ? 1L << (right->imm & 31) : 0, 0};
        return constant && right->imm < 32;
    default:
        return false;
    }
}

static void translate_data(const cs_insn *raw, struct instruction *out)
{
    const cs_arm64 *arm = &raw->detail->arm64;
    const cs_arm64_op *first = arm->operands;
    struct sum sum;
    if (raw->id == ARM64_INS_CMP && first[1].type == ARM64_OP_IMM && !first[1].imm) {
        add_effect(out, (struct effect){EFFECT_SET, REGISTER_TESTED, is_narrow(first), value_of(first)});
        return;
    }
    bool compares = raw->id == ARM64_INS_CMP || raw->id == ARM64_INS_CMN || raw->id == ARM64_INS_TST ||
                    raw->id == ARM64_INS_CCMP || raw->id == ARM64_INS_CCMN;
    out->clobbered = (uint64_t)(compares || arm->update_flags) << REGISTER_TESTED;
    if (compares || !arm->op_count || translate_memory(raw, out))
        return;
    if (!result_of(raw, &sum)) {
        out->clobbered |= 1UL << register_of(first);
        return;
    }
    add_effect(out, (struct effect){EFFECT_SET, REGISTER_SCRATCH, false, sum});
    if (raw->id == ARM64_INS_CSEL)
        add_effect(out, (struct effect){EFFECT_SET_MAYBE, REGISTER_SCRATCH, false, value_of(first + 2)});
    add_effect(out, (struct effect){EFFECT_SET, register_of(first), is_narrow(first), sum_of(REGISTER_SCRATCH, 0)});
}

static enum control control_of(const cs_insn *raw)
{
    arm64_cc condition = raw->detail->arm64.cc;
    switch (raw->id) {
    case ARM64_INS_BL:
    case ARM64_INS_BLR:
        return GO_CALL;
    case ARM64_INS_B:
    case ARM64_INS_BR:
        if (condition == ARM64_CC_INVALID || condition == ARM64_CC_AL)
            return GO_JUMP;
        return condition == ARM64_CC_EQ ? GO_IF_ZERO : condition == ARM64_CC_NE ? GO_IF_NOT_ZERO : GO_MAYBE;
    case ARM64_INS_CBZ:
        return GO_IF_ZERO;
    case ARM64_INS_CBNZ:
        return GO_IF_NOT_ZERO;
    case ARM64_INS_TBZ:
    case ARM64_INS_TBNZ:
        return GO_MAYBE;
    case ARM64_INS_RET:
        return GO_RETURN;
    case ARM64_INS_BRK:
        return GO_NOWHERE;
    default:
        return GO_ON;
    }
}

static void translate(csh capstone, const cs_insn *raw, struct instruction *out)
{
    (void)capstone;
    const cs_arm64 *arm = &raw->detail->arm64;
    out->control = control_of(raw);
    if (out->control == GO_ON)
        translate_data(raw, out);
    else if (arm->op_count)
        out->destination = value_of(&arm->operands[arm->op_count - 1]);
    if (raw->id == ARM64_INS_CBZ || raw->id == ARM64_INS_CBNZ)
        add_effect(out,
                   (struct effect){EFFECT_SET, REGISTER_TESTED, is_narrow(arm->operands), value_of(arm->operands)});
}

const struct processor processor_aarch64 = {
    .arch = CS_ARCH_ARM64,
    .mode = CS_MODE_ARM,
    .alignment = 4,
    .stack_pointer = SP,
    .result = 0,
    .argument_count = 8,
    .arguments = {0, 1, 2, 3, 4, 5, 6, 7},
    .preserved = 0x7ffUL << X19 | 1UL << SP,
    .translate = translate,
};
