#include "recorder/probe/arch/decode.h"

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R12 = 12 };

static uint8_t number_of(unsigned reg)
{
    static const x86_reg spellings[][5] = {
        {X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
        {X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
        {X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
        {X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
        {X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
        {X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
        {X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
        {X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL},
    };
    static const x86_reg runs[] = {X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B};
    if (reg == X86_REG_INVALID)
        return REGISTER_NONE;
    for (int width = 0; width < 4; width++)
        if (reg - runs[width] < 8)
            return R8 + reg - runs[width];
    for (int width = 0; width < 5; width++)
        for (int number = RAX; number <= RSP; number++)
            if (spellings[number][width] == reg)
                return number;
    return REGISTER_NONE;
}

static uint8_t register_of(const cs_x86_op *operand)
{
    return operand->type == X86_OP_REG ? number_of(operand->reg) : REGISTER_NONE;
}

static struct sum address_of(const cs_insn *raw, const x86_op_mem *memory)
{
    if (memory->segment == X86_REG_FS || memory->segment == X86_REG_GS)
        return sum_of(REGISTER_SCRATCH, 0);
    if (memory->base == X86_REG_RIP)
        return sum_of(REGISTER_NONE, raw->address + raw->size + memory->disp);
    return (struct sum){number_of(memory->base), number_of(memory->index), memory->scale, memory->disp};
}

/* Memory is loaded into the scratch register first. */
static struct sum value_of(const cs_insn *raw, const cs_x86_op *operand, struct instruction *out)
{
    if (operand->type == X86_OP_IMM)
        return sum_of(REGISTER_NONE, operand->imm);
    if (operand->type == X86_OP_MEM)
        add_effect(out,
                   (struct effect){EFFECT_LOAD, REGISTER_SCRATCH, operand->size != 8, address_of(raw, &operand->mem)});
    uint8_t reg = register_of(operand);
    return sum_of(reg == REGISTER_NONE ? REGISTER_SCRATCH : reg, 0);
}

static bool assign(const cs_insn *raw, const cs_x86_op *target, struct sum value, struct instruction *out)
{
    bool narrow = target->size != 8;
    if (target->type == X86_OP_MEM) {
        add_effect(out, (struct effect){EFFECT_SET, REGISTER_SCRATCH, narrow, value});
        add_effect(out, (struct effect){EFFECT_STORE, REGISTER_SCRATCH, narrow, address_of(raw, &target->mem)});
        return true;
    }
    if (register_of(target) == REGISTER_NONE || target->size < 4)
        return false;
    add_effect(out, (struct effect){EFFECT_SET, register_of(target), narrow, value});
    return true;
}

static bool translate_arithmetic(const cs_insn *raw, struct instruction *out)
{
    const cs_x86 *x86 = &raw->detail->x86;
    const cs_x86_op *target = x86->operands, *last = target + x86->op_count - 1;
    uint8_t reg = register_of(target);
    if (x86->op_count < 2 || reg == REGISTER_NONE)
        return false;
    bool constant = last->type == X86_OP_IMM;
    struct sum sum;
    if (raw->id == X86_INS_ADD) {
        sum = value_of(raw, last, out);
        sum = (struct sum){reg, sum.base, 1, sum.offset};
    } else if (raw->id == X86_INS_SUB && constant) {
        sum = sum_of(reg, -(uint64_t)last->imm);
    } else if (raw->id == X86_INS_SHL && constant && last->imm < 32) {
        sum = (struct sum){REGISTER_NONE, reg, 1L << last->imm, 0};
    } else if (raw->id == X86_INS_IMUL && constant) {
        sum = (struct sum){REGISTER_NONE, value_of(raw, last - 1, out).base, last->imm, 0};
    } else if (raw->id == X86_INS_XOR && register_of(last) == reg) {
        sum = sum_of(REGISTER_NONE, 0);
    } else {
        return false;
    }
    out->clobbered = 1UL << REGISTER_TESTED;
    return assign(raw, target, sum, out);
}

static void move_stack(struct instruction *out, int offset)
{
    add_effect(out, (struct effect){EFFECT_SET, RSP, false, sum_of(RSP, offset)});
}

static bool translate_data(csh capstone, const cs_insn *raw, struct instruction *out)
{
    const cs_x86_op *first = raw->detail->x86.operands, *second = first + 1;
    switch (raw->id) {
    case X86_INS_MOV:
    case X86_INS_MOVABS:
    case X86_INS_MOVSXD:
        return assign(raw, first, value_of(raw, second, out), out);
    case X86_INS_LEA:
        return assign(raw, first, address_of(raw, &second->mem), out);
    case X86_INS_PUSH:
        add_effect(out, (struct effect){EFFECT_SET, REGISTER_SCRATCH, false, value_of(raw, first, out)});
        move_stack(out, -8);
        add_effect(out, (struct effect){EFFECT_STORE, REGISTER_SCRATCH, false, sum_of(RSP, 0)});
        return true;
    case X86_INS_POP:
        add_effect(out, (struct effect){EFFECT_LOAD, register_of(first), false, sum_of(RSP, 0)});
        move_stack(out, 8);
        return true;
    case X86_INS_TEST:
    case X86_INS_CMP:
        if (raw->id == X86_INS_CMP ? second->type != X86_OP_IMM || second->imm
                                   : second->type != X86_OP_REG || register_of(first) != register_of(second))
            out->clobbered = 1UL << REGISTER_TESTED;
        else
            add_effect(out, (struct effect){EFFECT_SET, REGISTER_TESTED, first->size != 8, value_of(raw, first, out)});
        return true;
    case X86_INS_NOP:
        return true;
    default:
        if (!cs_insn_group(capstone, raw, X86_GRP_CMOV) || register_of(first) == REGISTER_NONE)
            return translate_arithmetic(raw, out);
        add_effect(out,
                   (struct effect){EFFECT_SET_MAYBE, register_of(first), first->size != 8, value_of(raw, second, out)});
        return true;
    }
}

static void translate_other(csh capstone, const cs_insn *raw, struct instruction *out)
{
    const cs_x86 *x86 = &raw->detail->x86;
    if (x86->op_count > 1 && x86->operands->type == X86_OP_MEM)
        add_effect(out, (struct effect){EFFECT_STORE, REGISTER_NONE, true, address_of(raw, &x86->operands->mem)});
    cs_regs read, written;
    uint8_t read_count, written_count;
    if (cs_regs_access(capstone, raw, read, &read_count, written, &written_count) != CS_ERR_OK)
        written_count = 0;
    for (int i = 0; i < written_count; i++)
        out->clobbered |= 1UL << (written[i] == X86_REG_EFLAGS ? REGISTER_TESTED : number_of(written[i]));
}

static enum control control_of(csh capstone, const cs_insn *raw)
{
    switch (raw->id) {
    case X86_INS_CALL:
        return GO_CALL;
    case X86_INS_JMP:
        return GO_JUMP;
    case X86_INS_JE:
        return GO_IF_ZERO;
    case X86_INS_JNE:
        return GO_IF_NOT_ZERO;
    case X86_INS_RET:
        return GO_RETURN;
    case X86_INS_UD2:
    case X86_INS_HLT:
    case X86_INS_INT3:
        return GO_NOWHERE;
    default:
        return cs_insn_group(capstone, raw, CS_GRP_JUMP) ? GO_MAYBE : GO_ON;
    }
}

static void translate(csh capstone, const cs_insn *raw, struct instruction *out)
{
    out->control = control_of(capstone, raw);
    if (out->control == GO_ON && !translate_data(capstone, raw, out))
        translate_other(capstone, raw, out);
    else if (out->control != GO_ON && raw->detail->x86.op_count)
        out->destination = value_of(raw, raw->detail->x86.operands, out);
}

const struct processor processor_x86_64 = {
    .arch = CS_ARCH_X86,
    .mode = CS_MODE_64,
    .alignment = 1,
    .stack_pointer = RSP,
    .result = RAX,
    .argument_count = 6,
    .arguments = {RDI, RSI, RDX, RCX, R8, R9},
    .preserved = 1 << RBX | 1 << RBP | 1 << RSP | 0xf << R12,
    .translate = translate,
};
