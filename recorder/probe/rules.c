#include "recorder/probe/rules.h"

#include "recorder/probe/arch/arch.h"
#include "recorder/probe/modules.h"

enum { FIRST_ENTRIES = 512, GROWTH = 4, TABLES = 7 };

static struct rule_entry first_entries[FIRST_ENTRIES];
static struct rule_table tables[TABLES] = {{.entries = first_entries, .mask = FIRST_ENTRIES - 1}};
struct rule_table *_Atomic rules_table = tables;
static _Atomic bool holds_generated_code;

static union rule read_rule(struct thread *thread, uintptr_t pc)
{
    union rule rule = {.bits = RULE_NO_DATA};
    uint32_t slot = modules_discover(thread, pc - 1);
    if (!slot) {
        holds_generated_code = true;
        return rule;
    }
    const struct loaded_module *module = &modules[slot];
    uintptr_t bias = module->dynamic.bias;
    const Elf64_Phdr *index = module_header(module, PT_GNU_EH_FRAME, 0);
    const Elf64_Phdr *segment = index ? module_header(module, PT_LOAD, bias + index->p_vaddr) : NULL;
    if (segment) {
        const uint8_t *start = (const uint8_t *)(bias + segment->p_vaddr);
        struct unwind_tables data = {start, start + segment->p_memsz, (const uint8_t *)(bias + index->p_vaddr)};
        rule = cfi_rule(&data, pc - 1);
        /* makecontext lets a coroutine return to the first instruction of a function, which nothing has called. */
        if (rule.kind == RULE_NO_DATA && module->role == MODULE_LIBC && cfi_rule(&data, pc).kind == RULE_SP)
            rule.kind = RULE_OUTERMOST;
    }
    if (rule.kind == RULE_NO_DATA && module_header(module, PT_LOAD, pc + 7) && arch_is_signal_return(pc))
        rule.kind = RULE_UNUSUAL;
    /* The loader's entry point, which calls the first constructors. */
    if (rule.kind == RULE_NO_DATA && module->role == MODULE_LOADER)
        rule.kind = RULE_OUTERMOST;
    rule.module_slot = slot;
    return rule;
}

/* Returns the new count, or 0 if that did not change. */
static uint32_t insert(struct rule_table *table, uintptr_t pc, uint64_t rule)
{
    if (table->count > table->mask / 2)
        return 0;
    for (uint32_t at = rules_home(pc, table->mask);; at = (at + 1) & table->mask) {
        uintptr_t claimed = table->entries[at].pc;
        bool is_new = !claimed && atomic_compare_exchange_strong(&table->entries[at].pc, &claimed, pc);
        if (is_new || claimed == pc) {
            table->entries[at].rule = rule;
            return is_new ? ++table->count : 0;
        }
    }
}

/* The new table starts empty: copying could bring back a rule that another thread is forgetting. The old one stays, as
 * a walk may still be reading it. */
static void grow(struct rule_table *table)
{
    size_t entries = table->mask + 1;
    struct rule_table *next = table + 1;
    if (next == tables + TABLES || !(next->entries = probe_pages(entries * GROWTH * sizeof *next->entries)))
        return;
    next->mask = entries * GROWTH - 1;
    rules_table = next;
}

union rule rules_look_up(struct thread *thread, uintptr_t pc)
{
    KEEP_ERRNO();
    union rule rule = read_rule(thread, pc);
    struct rule_table *table = rules_table;
    if (insert(table, pc, rule.bits) == (table->mask + 1) / 8 * 3)
        grow(table);
    return rule;
}

static void forget_where(uintptr_t start, uintptr_t end, bool only_generated)
{
    struct rule_table *table = rules_table;
    for (struct rule_entry *entry = table->entries; entry <= table->entries + table->mask; entry++)
        if (entry->pc > start && entry->pc <= end && !(only_generated && (union rule){.bits = entry->rule}.module_slot))
            entry->rule = 0;
}

void rules_forget(uintptr_t start, uintptr_t end)
{
    forget_where(start, end, false);
}

void rules_forget_generated_code(void)
{
    if (atomic_exchange(&holds_generated_code, false))
        forget_where(0, UINTPTR_MAX, true);
}
