#include "recorder/symbols/inference/callees.h"

#include <fnmatch.h>

enum { MAX_STUB_INSTRUCTIONS = 6, MAX_HELPER_INSTRUCTIONS = 24 };

static struct value through_stub(struct binary *binary, struct value destination)
{
    if (!value_is_constant(&destination) || !code_is_stub(binary->code, destination.offset))
        return destination;
    struct emulator emulator = {.binary = binary, .address = destination.offset};
    emulator_forget(&emulator, UINT64_MAX);
    for (int i = 0; i < MAX_STUB_INSTRUCTIONS; i++) {
        struct flow flow = emulator_run(&emulator, NULL, NULL);
        if (flow.control != GO_ON)
            return flow.control == GO_JUMP ? flow.destination : UNKNOWN_VALUE;
        emulator.address = flow.next;
    }
    return UNKNOWN_VALUE;
}

struct callee callee_at(struct binary *binary, const struct value *destination)
{
    struct value target = through_stub(binary, *destination);
    struct callee callee = {.linkage = target.kind == VALUE_IMPORT ? target.name : ""};
    struct elf_symbol symbol;
    if (!value_is_constant(&target))
        return callee;
    callee.address = target.offset;
    if (symtab_find(binary_symtab(binary), SYMBOL_FUNCTION, callee.address, &symbol) &&
        symbol.address == callee.address)
        callee.linkage = symbol.name;
    callee.described = scopes_function_at(binary_scopes(binary), callee.address, &callee.die);
    return callee;
}

static bool matches_any(const char *name, const char *const *patterns)
{
    for (; *patterns; patterns++)
        if (**patterns == *name && fnmatch(*patterns, name, 0) == 0)
            return true;
    return false;
}

static bool never_returns(struct callee *callee)
{
    static const char *const names[] = {"abort",
                                        "exit",
                                        "_exit",
                                        "err",
                                        "errx",
                                        "__assert_fail",
                                        "__stack_chk_fail",
                                        "_Unwind_Resume",
                                        "__cxa_throw",
                                        "__cxa_rethrow",
                                        "_ZSt*__throw_*",
                                        "longjmp",
                                        "__longjmp_chk",
                                        "siglongjmp",
                                        NULL};
    return matches_any(callee->linkage, names) ||
           (callee->described && dwarf_hasattr_integrate(&callee->die, DW_AT_noreturn));
}

/* Compilers count on these doing so. */
static bool returns_first_argument(const struct callee *callee)
{
    static const char *const names[] = {"memset",       "memcpy",        "memmove",      "strcpy",
                                        "strncpy",      "strcat",        "strncat",      "__memset_chk",
                                        "__memcpy_chk", "__memmove_chk", "__strcpy_chk", NULL};
    return matches_any(callee->linkage, names);
}

bool callee_gets_block(const struct emulator *emulator)
{
    const struct processor *processor = code_processor(emulator->binary->code);
    for (int i = 0; i < processor->argument_count; i++) {
        const struct value *argument = &emulator->registers[processor->arguments[i]];
        if (argument->kind == VALUE_BLOCK || emulator_block_at(emulator, argument))
            return true;
    }
    return false;
}

/* A short helper may check the block and return it, as in `checked(malloc(size))`. */
static struct value result_of_helper(const struct callee *callee, const struct emulator *caller)
{
    const struct processor *processor = code_processor(caller->binary->code);
    struct emulator emulator = {.binary = caller->binary, .address = callee->address};
    emulator_forget(&emulator, UINT64_MAX);
    emulator.registers[processor->stack_pointer] = (struct value){.kind = VALUE_STACK};
    for (const uint8_t *reg = processor->arguments; reg < processor->arguments + processor->argument_count; reg++)
        if (caller->registers[*reg].kind == VALUE_BLOCK)
            emulator.registers[*reg] = caller->registers[*reg];
    for (int i = 0; i < MAX_HELPER_INSTRUCTIONS && emulator.address; i++) {
        struct flow flow = emulator_run(&emulator, NULL, NULL);
        if (flow.control == GO_RETURN)
            return emulator.registers[processor->result];
        if (flow.control == GO_JUMP)
            emulator.address = value_is_constant(&flow.destination) ? flow.destination.offset : 0;
        else if (flow.control == GO_CALL || flow.control == GO_NOWHERE)
            break;
        else
            emulator.address = emulator_settle(&emulator, &flow) ?: flow.next;
    }
    return UNKNOWN_VALUE;
}

static struct value result_of(struct callee *callee, const struct emulator *emulator)
{
    if (returns_first_argument(callee))
        return emulator->registers[code_processor(emulator->binary->code)->arguments[0]];
    struct value result = callee_gets_block(emulator) ? result_of_helper(callee, emulator) : UNKNOWN_VALUE;
    if (result.kind == VALUE_BLOCK)
        return result;
    Dwarf_Die type;
    result = (struct value){.kind = VALUE_POINTER};
    bool typed = callee->described && die_follow(&callee->die, DW_AT_type, &type) &&
                 members_pointee(emulator->binary, &type, 0, &result.type) == TYPED_POINTER &&
                 types_describe(emulator->binary, &type).size == sizeof(uint64_t);
    return typed ? result : UNKNOWN_VALUE;
}

bool callee_run(struct callee *callee, struct emulator *emulator)
{
    const struct processor *processor = code_processor(emulator->binary->code);
    struct value result = result_of(callee, emulator);
    emulator_forget(emulator, ~processor->preserved);
    if (result.kind != VALUE_NUMBER)
        emulator->registers[processor->result] = result;
    return !never_returns(callee);
}
