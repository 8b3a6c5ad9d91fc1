/* Fuzzes the probe's reader of .eh_frame. An input is a whole segment that begins with its .eh_frame_hdr. With
 * FUZZ_SEEDS naming a folder, it first writes there a sample of the functions in this process, each as such a segment.
 */
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "recorder/probe/cfi.c" /* NOLINT(bugprone-suspicious-include): the probe is in no library to link with */

enum { ROWS_TRIED = 4, SEED_STRIDE = 50 };

struct row {
    int32_t function, entry;
};

static uint32_t word_at(const uint8_t *address)
{
    uint32_t word;
    memcpy(&word, address, sizeof word);
    return word;
}

/* The function is moved to where the FDE gives its address, so that the offset there is 0. */
static void write_seed(const char *folder, const uint8_t *index, const uint8_t *entry)
{
    static unsigned written;
    const uint8_t *common = entry + 4 - word_at(entry + 4);
    uint32_t common_bytes = 4 + word_at(common), entry_place = INDEX_HEADER_BYTES + sizeof(struct row) + common_bytes;
    uint32_t head[] = {word_at(index), 0, 1, entry_place + 8, entry_place};
    uint32_t entry_head[] = {word_at(entry), common_bytes + 4, 0};
    char path[4096];
    snprintf(path, sizeof path, "%s/seed-%u", folder, written++);
    FILE *file = fopen(path, "w");
    if (!file || !fwrite(head, sizeof head, 1, file) || !fwrite(common, common_bytes, 1, file) ||
        !fwrite(entry_head, sizeof entry_head, 1, file) || !fwrite(entry + 12, word_at(entry) - 8, 1, file) ||
        fclose(file))
        abort();
}

static int write_seeds(struct dl_phdr_info *module, __attribute__((unused)) size_t size, void *folder)
{
    for (const Elf64_Phdr *header = module->dlpi_phdr; header < module->dlpi_phdr + module->dlpi_phnum; header++) {
        const uint8_t *index = (const uint8_t *)(module->dlpi_addr + header->p_vaddr);
        const struct row *rows = (const struct row *)(index + INDEX_HEADER_BYTES);
        for (uint32_t i = 0; header->p_type == PT_GNU_EH_FRAME && i < word_at(index + 8); i += SEED_STRIDE)
            write_seed(folder, index, index + rows[i].entry);
    }
    return 0;
}

int LLVMFuzzerInitialize(__attribute__((unused)) int *count, __attribute__((unused)) char ***arguments)
{
    if (getenv("FUZZ_SEEDS"))
        dl_iterate_phdr(write_seeds, getenv("FUZZ_SEEDS"));
    return 0;
}

static void look_up(const struct unwind_tables *tables, uintptr_t pc)
{
    union rule rule = cfi_rule(tables, pc);
    if (rule.kind == RULE_UNKNOWN || rule.kind > RULE_NO_DATA || rule.module_slot)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const uintptr_t distances[] = {-1, 0, 1, 7, 40, 300, 70000};
    const struct unwind_tables tables = {bytes, bytes + size, bytes};
    look_up(&tables, (uintptr_t)bytes + size);
    for (size_t i = 0; i < ROWS_TRIED && INDEX_HEADER_BYTES + (i + 1) * sizeof(struct row) <= size; i++) {
        int32_t function = (int32_t)word_at(bytes + INDEX_HEADER_BYTES + i * sizeof(struct row));
        for (size_t d = 0; d < sizeof distances / sizeof *distances; d++)
            look_up(&tables, (uintptr_t)bytes + function + distances[d]);
    }
    return 0;
}
