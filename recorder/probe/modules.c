#include "recorder/probe/modules.h"

#include <sys/auxv.h>

#include "recorder/probe/allocator.h"
#include "recorder/probe/rules.h"
#include "recorder/probe/thread.h"

/* Since glibc 2.35: finds a module without the loader's lock. */
int loader_find_object(void *address, void *result) __asm__("_dl_find_object") __attribute__((weak));

struct loaded_module modules[MAX_MODULES];
_Atomic uint32_t modules_slot_limit = 1;

static unsigned long long known_loads, known_unloads;
static uint64_t refresh_count;

struct refresh {
    struct thread *thread;
    uint32_t next_slot; /* the loader lists modules in the same order each time */
    bool changed;
};

uint32_t modules_slot_at(uintptr_t address)
{
    for (uint32_t slot = 1; slot < modules_slot_limit; slot++) {
        uintptr_t end = modules[slot].end;
        if (address < end && address >= __atomic_load_n(&modules[slot].start, __ATOMIC_ACQUIRE) &&
            modules[slot].end == end)
            return slot;
    }
    return 0;
}

const Elf64_Phdr *module_header(const struct loaded_module *module, uint32_t type, uintptr_t address)
{
    for (const Elf64_Phdr *header = module->headers; header < module->headers + module->header_count; header++)
        if (header->p_type == type && (!address || address - module->dynamic.bias - header->p_vaddr < header->p_memsz))
            return header;
    return NULL;
}

/* The span of the loaded segments that have all of `flags`. */
static void segment_span(const struct loaded_module *module, uint32_t flags, uint64_t *start, uint64_t *end)
{
    *start = *end = 0;
    for (const Elf64_Phdr *header = module->headers; header < module->headers + module->header_count; header++)
        if (header->p_type == PT_LOAD && (header->p_flags & flags) == flags) {
            if (!*end)
                *start = module->dynamic.bias + header->p_vaddr;
            *end = module->dynamic.bias + header->p_vaddr + header->p_memsz;
        }
}

static void announce(struct thread *thread, const struct loaded_module *module)
{
    const Elf64_Phdr *tls = module_header(module, PT_TLS, 0);
    struct module_message message = {
        .slot = module - modules,
        .role = module->role,
        .bias = module->dynamic.bias,
        .start = module->start,
        .end = module->end,
        .tls_offset = module->tls_offset,
        .tls_size = tls ? tls->p_memsz : 0,
    };
    segment_span(module, PF_W, &message.data_start, &message.data_end);
    bool run_through_loader = module->role == MODULE_PROGRAM && !getauxval(AT_BASE);
    thread_send_text(thread, MESSAGE_MODULE, 0, &message, offsetof(struct module_message, path),
                     run_through_loader ? program_invocation_name : module->path);
}

static enum module_role role_of(const struct loaded_module *module)
{
    if (module_header(module, PT_LOAD, (uintptr_t)role_of))
        return MODULE_PROBE;
    if (module_header(module, PT_LOAD, _r_debug.r_brk))
        return MODULE_LOADER;
    if (!*module->path)
        return MODULE_PROGRAM;
    if (dynamic_is_libc(&module->dynamic, module->path))
        return MODULE_LIBC;
    bool allocates = allocator.kind == ALLOCATOR_KNOWN && module_header(module, PT_LOAD, (uintptr_t)allocator.malloc);
    return allocates ? MODULE_ALLOCATOR : MODULE_PLAIN;
}

static uint64_t hash_path(const char *path)
{
    uint64_t hash = 0;
    while (*path)
        hash = (hash ^ (uint8_t)*path++) * 0x100000001b3;
    return hash;
}

static struct loaded_module *find_known(struct refresh *refresh, const struct dl_phdr_info *info)
{
    for (uint32_t tried = 0; tried < modules_slot_limit; tried++) {
        struct loaded_module *module = &modules[(refresh->next_slot + tried) % modules_slot_limit];
        if (module->end && module->headers == info->dlpi_phdr && module->dynamic.bias == info->dlpi_addr &&
            module->path == info->dlpi_name && module->path_hash == hash_path(info->dlpi_name)) {
            refresh->next_slot = module - modules + 1;
            return module;
        }
    }
    return NULL;
}

static int mark_known(struct dl_phdr_info *info, size_t size, void *refresh)
{
    (void)size;
    struct loaded_module *module = find_known(refresh, info);
    if (module)
        module->last_seen = refresh_count;
    return 0;
}

static int add_unknown(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct refresh *refresh = context;
    if (find_known(refresh, info))
        return 0;
    uint32_t slot = 1;
    while (slot < MAX_MODULES && modules[slot].end)
        slot++;
    if (slot == MAX_MODULES)
        return 1;

    struct loaded_module *module = &modules[slot];
    bool loaded_at_start = refresh_count == 1;
    *module = (struct loaded_module){
        .path = info->dlpi_name,
        .path_hash = hash_path(info->dlpi_name),
        .headers = info->dlpi_phdr,
        .header_count = info->dlpi_phnum,
        .tls_offset = loaded_at_start && info->dlpi_tls_data
                          ? (intptr_t)info->dlpi_tls_data - (intptr_t)arch_thread_pointer()
                          : 0,
    };
    const Elf64_Phdr *section = module_header(module, PT_DYNAMIC, 0);
    module->dynamic = dynamic_read(info->dlpi_addr, section ? (Elf64_Dyn *)(info->dlpi_addr + section->p_vaddr) : NULL);
    module->role = role_of(module);
    uint64_t end;
    segment_span(module, 0, &module->start, &end);
    module->end = end;
    if (slot == modules_slot_limit)
        modules_slot_limit++;
    rules_forget_generated_code();
    announce(refresh->thread, module);
    refresh->changed = true;
    return 0;
}

static void drop_unloaded(struct refresh *refresh)
{
    /* Stacks that other threads have written name these slots, so the collector reads those first. */
    thread_request(refresh->thread, REQUEST_SETTLE, NULL, 0);
    dl_iterate_phdr(mark_known, refresh);
    modules_each(module)
        if (module->last_seen != refresh_count) {
            uint64_t slot = module - modules;
            rules_forget(module->start, atomic_exchange(&module->end, 0));
            thread_send(refresh->thread, MESSAGE_MODULE_GONE, 0, &slot, sizeof slot);
            refresh->changed = true;
        }
    threads_forget_stacks();
}

/* Runs as a callback only to hold the loader's lock. */
static int refresh_locked(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct refresh *refresh = context;
    if (info->dlpi_adds == known_loads && info->dlpi_subs == known_unloads)
        return 1;
    sigset_t mask = probe_block_signals();
    refresh_count++;
    if (info->dlpi_subs != known_unloads)
        drop_unloaded(refresh);
    dl_iterate_phdr(add_unknown, refresh);
    known_loads = info->dlpi_adds;
    known_unloads = info->dlpi_subs;
    if (refresh->changed && refresh_count > 1)
        thread_request(refresh->thread, REQUEST_SETTLE, NULL, 0);
    probe_restore_signals(&mask);
    return 1;
}

void modules_refresh(struct thread *thread)
{
    KEEP_ERRNO();
    dl_iterate_phdr(refresh_locked, &(struct refresh){.thread = thread});
}

void modules_announce(struct thread *thread)
{
    modules_each(module)
        announce(thread, module);
    if (!refresh_count)
        modules_refresh(thread);
}

uint32_t modules_discover(struct thread *thread, uintptr_t address)
{
    uint32_t slot = modules_slot_at(address);
    uint64_t found[16]; /* room for a struct dl_find_object, which older headers lack */
    if (slot || (loader_find_object && loader_find_object((void *)address, found)))
        return slot;
    modules_refresh(thread);
    return modules_slot_at(address);
}
