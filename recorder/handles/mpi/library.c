#include "recorder/handles/mpi/library.h"

#include "recorder/handles/buffers/loans.h"
#include "recorder/handles/mpi/table.h"

enum {
    LOWEST_ADDRESS = 4096,
    MPICH_TAG_SHIFT = 30,
    MPICH_KIND_SHIFT = 26,
    MPICH_BUILT_IN = 1,
    MPICH_DATATYPE = 3,
    MPICH_EMPTY_GROUP = 0x48000000,
    MPICH_PAIRS = 5,
    MPICH_TYPE_INDEX_MASK = 0xff,
    MPICH_TYPE_UNUSED_BITS = 0x3ff0000,
    MPICH_TYPES = 0x60,
    STANDARD_TYPES = 0x200,
};

static const mpi_handle mpich_first_pair = 0x8c000000;

struct mpi_library mpi;

/* MPICH makes its five pairs, such as MPI_DOUBLE_INT, like derived types. */
static bool is_mpich_pair(mpi_handle value)
{
    return value - mpich_first_pair < MPICH_PAIRS;
}

static bool is_mpich_basic_type(mpi_handle value)
{
    mpi_handle head = (mpi_handle)MPICH_BUILT_IN << MPICH_TAG_SHIFT | MPICH_DATATYPE << MPICH_KIND_SHIFT;
    return value >> MPICH_KIND_SHIFT == head >> MPICH_KIND_SHIFT && !(value & MPICH_TYPE_UNUSED_BITS) &&
           (value & MPICH_TYPE_INDEX_MASK) < MPICH_TYPES;
}

static bool is_in_data(uintptr_t address)
{
    uint32_t slot = modules_slot_at(address);
    return slot && module_header(&modules[slot], PT_LOAD, address);
}

bool mpi_is_predefined(enum handle_kind kind, mpi_handle value)
{
    if (kind == HANDLE_MPI_KEYVAL)
        return false;
    if (value < LOWEST_ADDRESS || kind == HANDLE_MPI_FILE || kind == HANDLE_MPI_MEMORY)
        return value < LOWEST_ADDRESS || (kind == HANDLE_MPI_FILE && is_in_data(value));
    /* MPICH 5 has built-in groups for its two communicators, which the program must free like any other. */
    if (mpi.abi->predefined == PREDEFINED_BY_TAG && kind == HANDLE_MPI_GROUP)
        return !(value >> MPICH_TAG_SHIFT) || value == MPICH_EMPTY_GROUP;
    if (mpi.abi->predefined == PREDEFINED_BY_TAG)
        return value >> MPICH_TAG_SHIFT <= MPICH_BUILT_IN || is_mpich_pair(value);
    return mpi.abi->predefined == PREDEFINED_IN_DATA && is_in_data(value);
}

bool mpi_is_usable(enum handle_kind kind, mpi_handle value)
{
    if (kind != HANDLE_MPI_TYPE || value == mpi.type_null)
        return kind == HANDLE_MPI_COMM && (value == mpi.comm_world || value == mpi.comm_self);
    if (mpi.abi->predefined == PREDEFINED_BY_TAG)
        return is_mpich_pair(value) || is_mpich_basic_type(value);
    if (mpi.abi->predefined == PREDEFINED_AS_SMALL)
        return value - mpi.type_null < STANDARD_TYPES;
    return value >= LOWEST_ADDRESS && value % sizeof value == 0 && *(const uintptr_t *)value == mpi.type_class;
}

static const char *file_name(const struct loaded_module *module)
{
    return basename(module->path);
}

static bool begins_with(const char *text, const char *prefix)
{
    return *prefix && *text == *prefix && !strncmp(text, prefix, strlen(prefix));
}

/* The parts of MPI libraries that run before or without any call of the program's: in constructors, destructors and
 * threads of their own, and in the bindings for Fortran. */
static bool is_part_of_mpi(const struct loaded_module *module)
{
    static const struct {
        char prefix[16];
        bool has_other_users;
    } parts[] = {
        {"libmpi_mpifh", false}, {"libmpi_usempi", false}, {"libmpifort", false}, {"libmpichfort", false},
        {"libopen-pal", false},  {"libopen-rte", false},   {"libpmi", false},     {"libmca_", false},
        {"mca_", false},         {"pmix_mca_", false},     {"libpsm", true},      {"libinfinipath", true},
        {"libfabric.", true},
    };
    const char *name = file_name(module);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (begins_with(name, parts[i].prefix))
            return !parts[i].has_other_users || dynamic_first("PMPI_Init");
    return false;
}

static const struct mpi_abi *abi_of(const struct loaded_module *module)
{
    for (const struct mpi_abi *abi = mpi_abis; abi < mpi_abis + COUNT_OF(mpi_abis); abi++)
        if (begins_with(file_name(module), abi->file) || (*abi->symbol && dynamic_find(&module->dynamic, abi->symbol)))
            return abi;
    return NULL;
}

/* The program may have its own copy of a library's variable. */
static void *variable_named(const char *name)
{
    return *name ? dynamic_first(name) : NULL;
}

static mpi_handle resolve(const struct mpi_constant *constant)
{
    return (uintptr_t)variable_named(constant->variable) ?: constant->value;
}

static void *function_of(const struct loaded_module *module, const char *name)
{
    const Elf64_Sym *symbol = dynamic_find(&module->dynamic, name);
    return symbol ? dynamic_address(&module->dynamic, symbol) : NULL;
}

static void adopt(const struct loaded_module *module, const struct mpi_abi *abi)
{
    mpi = (struct mpi_library){.abi = abi,
                               .start = module->start,
                               .end = module->end,
                               .bindings_start = mpi.bindings_start,
                               .bindings_end = mpi.bindings_end,
                               .comm_world = resolve(&abi->comm_world),
                               .comm_self = resolve(&abi->comm_self),
                               .request_null = resolve(&abi->request_null),
                               .type_null = resolve(&abi->type_null),
                               .no_op = resolve(&abi->no_op),
                               .type_class = (uintptr_t)variable_named(abi->type_class),
                               .last_code = variable_named(abi->last_code),
#define X(name, ...) .name = function_of(module, "PMPI_" #name),
                               MPI_QUESTIONS(X)
#undef X
    };
    probe.marks_uninitialized |= buffers_mode() == BUFFERS_STRICT && !abi->simulated;
    mpi_table_bind(module);
}

void mpi_tell(enum mpi_verb verb, const struct mpi_message *message, const char *text)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    thread_send_text(thread, MESSAGE_MPI, verb, message, sizeof *message, text);
    thread_leave(thread);
}

static void tell(enum mpi_verb verb, const struct loaded_module *module)
{
    mpi_tell(verb, &(struct mpi_message){0}, *module->path ? file_name(module) : program_invocation_short_name);
}

static bool has_other_library(const struct loaded_module *newcomer)
{
    modules_each(module)
        if (module != newcomer && module->start == mpi.start && module->end == mpi.end)
            return true;
    return false;
}

/* A profiling tool defines MPI_Init too, in front of a library that has PMPI_Init. */
static bool is_stub(const struct loaded_module *module)
{
    return dynamic_find(&module->dynamic, "MPI_Init") && !dynamic_first("PMPI_Init");
}

void mpi_hook(const struct loaded_module *module)
{
    if (is_part_of_mpi(module)) {
        if (dynamic_find(&module->dynamic, "mpi_wait_")) {
            mpi.bindings_start = module->start;
            mpi.bindings_end = module->end;
        }
        handles_mark_module(module, MODULE_IS_LIBRARY | MODULE_IS_MPI);
    } else if (dynamic_find(&module->dynamic, "PMPI_Init")) {
        const struct mpi_abi *abi = module->role == MODULE_PLAIN ? abi_of(module) : NULL;
        if (!abi || has_other_library(module))
            return tell(abi ? MPI_SECOND_LIBRARY : MPI_UNKNOWN_LIBRARY, module);
        handles_mark_module(module, MODULE_IS_LIBRARY | MODULE_IS_MPI);
        if (abi->simulated)
            tell(MPI_SIMULATOR, module);
        adopt(module, abi);
    } else if (is_stub(module)) {
        tell(MPI_STUB_LIBRARY, module);
    }
}
