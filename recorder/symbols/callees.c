#include "recorder/symbols/callees.h"

#include <fnmatch.h>

enum { MAX_STUB_INSTRUCTIONS = 6 };

static struct value through_stub(struct binary *binary, struct value destination)
{
    if (!value_is_constant(&destination) || !code_is_stub(binary->code, destination.offset))
        return destination;
    struct machine machine = {.binary = binary, .address = destination.offset};
    machine_forget(&machine, UINT64_MAX);
    for (int i = 0; i < MAX_STUB_INSTRUCTIONS; i++) {
        const struct instruction *instruction = code_decode(binary->code, machine.address);
        if (!instruction)
            break;
        for (int step = 0; step < instruction->step_count; step++)
            machine_step(&machine, &instruction->steps[step]);
        if (instruction->control != GO_ON)
            return machine_sum(&machine, &instruction->destination);
        machine.address += instruction->length;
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

bool callee_run(struct callee *callee, struct machine *machine)
{
    const struct processor *processor = code_processor(machine->binary->code);
    struct value first = machine->registers[processor->arguments[0]], result = {.kind = VALUE_POINTER};
    Dwarf_Die type;
    machine_forget(machine, ~processor->preserved);
    if (returns_first_argument(callee))
        machine->registers[processor->result] = first;
    else if (callee->described && die_follow(&callee->die, DW_AT_type, &type) &&
             members_pointee(machine->binary, &type, 0, &result.type) == TYPED_POINTER &&
             types_describe(machine->binary, &type).size == sizeof(uint64_t))
        machine->registers[processor->result] = result;
    return !never_returns(callee);
}
