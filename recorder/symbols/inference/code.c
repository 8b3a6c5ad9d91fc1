#include "recorder/symbols/inference/code.h"

#include <dwarf.h>

#include "format/base/array.h"
#include "format/base/map.h"
#include "format/base/memory.h"

enum { REMEMBERED_INSTRUCTIONS = 512 };

struct code {
    const struct elf_image *image;
    const struct processor *processor;
    csh capstone;
    cs_insn *raw;
    Dwarf_CFI *frames;
    /* Paths through a function meet, and its calls lie close together. */
    struct decoded {
        uint64_t address;
        struct instruction instruction;
    } recent[REMEMBERED_INSTRUCTIONS];
    Elf_Scn *stubs[3];
    bool imports_listed;
    ARRAY(struct import) imports;
    struct map import_numbers; /* from 1, by slot */
};

/* libdw ignores the search table if its section comes after .eh_frame, as gold has it, and then parses every entry
 * up to the one it needs. Finding no section of that name, it goes by the program headers and uses the table. */
static Dwarf_CFI *open_frames(const struct elf_image *image)
{
    Elf_Scn *section = elf_image_section(image, ".eh_frame");
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || elf_ndxscn(elf_image_section(image, ".eh_frame_hdr")) < elf_ndxscn(section))
        return dwarf_getcfi_elf(image->elf);
    GElf_Shdr nameless = header;
    nameless.sh_name = 0;
    gelf_update_shdr(section, &nameless);
    Dwarf_CFI *frames = dwarf_getcfi_elf(image->elf);
    gelf_update_shdr(section, &header);
    return frames;
}

struct code *code_open(const struct elf_image *image)
{
    GElf_Ehdr header;
    if (!image || !gelf_getehdr(image->elf, &header) || gelf_getclass(image->elf) != ELFCLASS64)
        return NULL;
    const struct processor *processor = header.e_machine == EM_X86_64    ? &processor_x86_64
                                        : header.e_machine == EM_AARCH64 ? &processor_aarch64
                                                                         : NULL;
    csh capstone;
    if (!processor || cs_open(processor->arch, processor->mode, &capstone) != CS_ERR_OK)
        return NULL;
    cs_option(capstone, CS_OPT_DETAIL, CS_OPT_ON);
    struct code *code = memory_zeroed(1, sizeof *code);
    code->image = image;
    code->processor = processor;
    code->capstone = capstone;
    code->raw = cs_malloc(capstone);
    code->frames = open_frames(image);
    code->stubs[0] = elf_image_section(image, ".plt");
    code->stubs[1] = elf_image_section(image, ".plt.sec");
    code->stubs[2] = elf_image_section(image, ".plt.got");
    return code;
}

void code_close(struct code *code)
{
    if (!code)
        return;
    cs_free(code->raw, 1);
    cs_close(&code->capstone);
    dwarf_cfi_end(code->frames);
    array_free(&code->imports);
    map_free(&code->import_numbers);
    free(code);
}

const struct processor *code_processor(const struct code *code)
{
    return code->processor;
}

const struct instruction *code_decode(struct code *code, uint64_t address)
{
    struct decoded *known = &code->recent[address / code->processor->alignment % REMEMBERED_INSTRUCTIONS];
    if (known->address == address && address)
        return &known->instruction;
    size_t length;
    const uint8_t *bytes = elf_image_at(code->image, address, &length);
    uint64_t next = address;
    if (!bytes || !cs_disasm_iter(code->capstone, &bytes, &length, &next, code->raw))
        return NULL;
    *known = (struct decoded){address, {.length = next - address, .destination = sum_of(REGISTER_SCRATCH, 0)}};
    code->processor->translate(code->capstone, code->raw, &known->instruction);
    return &known->instruction;
}

bool code_frame_address(struct code *code, Dwarf *dwarf, uint64_t address, struct sum *frame)
{
    Dwarf_Frame *rules;
    if (dwarf_cfi_addrframe(code->frames, address, &rules) != 0 &&
        dwarf_cfi_addrframe(dwarf_getcfi(dwarf), address, &rules) != 0)
        return false;
    Dwarf_Op *rule;
    size_t count;
    bool simple = dwarf_frame_cfa(rules, &rule, &count) == 0 && count == 1 && rule->atom == DW_OP_bregx &&
                  rule->number < GENERAL_REGISTERS;
    if (simple)
        *frame = sum_of(rule->number, rule->number2);
    free(rules);
    return simple;
}

static bool section_covers(Elf_Scn *section, uint64_t address)
{
    GElf_Shdr header;
    return gelf_getshdr(section, &header) && address - header.sh_addr < header.sh_size;
}

bool code_is_stub(const struct code *code, uint64_t address)
{
    return section_covers(code->stubs[0], address) || section_covers(code->stubs[1], address) ||
           section_covers(code->stubs[2], address);
}

static void list_imports(struct code *code, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf *elf = code->image->elf;
    GElf_Shdr symbols, got = {0};
    Elf_Scn *table = elf_getscn(elf, header->sh_link), *lazy = elf_image_section(code->image, ".got.plt");
    Elf_Data *data = elf_getdata(section, NULL);
    gelf_getshdr(elf_image_section(code->image, ".got"), &got);
    if (!data || !data->d_buf || !gelf_getshdr(table, &symbols))
        return;
    const Elf64_Rela *all = data->d_buf;
    for (const Elf64_Rela *entry = all; entry < all + data->d_size / sizeof *all; entry++) {
        size_t number = ELF64_R_SYM(entry->r_info);
        if (entry->r_offset - got.sh_addr >= got.sh_size && !(number && section_covers(lazy, entry->r_offset)))
            continue;
        GElf_Sym symbol;
        struct import import = {NULL, entry->r_addend};
        if (number && gelf_getsym(elf_getdata(table, NULL), number, &symbol))
            import = (struct import){elf_strptr(elf, symbols.sh_link, symbol.st_name),
                                     symbol.st_shndx == SHN_UNDEF ? 0 : symbol.st_value};
        array_push(&code->imports, import);
        *map_put(&code->import_numbers, entry->r_offset) = code->imports.count;
    }
}

bool code_import_at(struct code *code, uint64_t slot, struct import *import)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; !code->imports_listed && (section = elf_nextscn(code->image->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA && header.sh_flags & SHF_ALLOC)
            list_imports(code, section, &header);
    code->imports_listed = true;
    uint64_t number = map_get(&code->import_numbers, slot);
    if (number)
        *import = code->imports.at[number - 1];
    return number;
}
