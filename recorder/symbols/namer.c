/* Each call defines its row in the trace at once, and posts the rest of the work to the thread that owns the ledger. */
#include "recorder/symbols/namer.h"

#include <string.h>

#include "format/base/memory.h"
#include "recorder/symbols/demangle.h"
#include "recorder/symbols/inference.h"
#include "recorder/symbols/mailbox.h"
#include "recorder/symbols/retention.h"

struct namer {
    struct writer *writer;
    struct mailbox *mailbox;
    char apart[64]; /* the two threads share no cache line */
    struct ledger ledger;
};

static struct ledger *ledger_of(void *namer)
{
    return &((struct namer *)namer)->ledger;
}

static void on_idle(void *namer)
{
    memo_share_all(&ledger_of(namer)->cache);
}

struct namer *namer_start(struct writer *writer)
{
    struct namer *namer = memory_zeroed(1, sizeof *namer);
    namer->writer = writer;
    ledger_open(&namer->ledger, writer);
    namer->mailbox = mailbox_start(namer, on_idle);
    return namer;
}

void namer_wait(struct namer *namer)
{
    mailbox_wait(namer->mailbox);
}

void namer_finish(struct namer *namer)
{
    mailbox_stop(namer->mailbox);
    ledger_close(&namer->ledger);
    free(namer);
}

struct module_mail {
    struct elf_image *image;
    module_id id;
    char path[];
};

static void on_module(void *namer, const void *message)
{
    struct ledger *ledger = ledger_of(namer);
    const struct module_mail *mail = message;
    ledger_add_module(ledger, mail->id, binary_create(&ledger->cache, mail->image, NULL, NULL), mail->path);
}

module_id namer_module(struct namer *namer, int fd, const char *path)
{
    struct elf_image *image = elf_image_adopt(fd, path);
    struct module module = {writer_string(namer->writer, path),
                            writer_string(namer->writer, image ? image->build_id : NULL)};
    module_id id = writer_module(namer->writer, &module);
    size_t size = strlen(path) + 1;
    struct module_mail *mail = mailbox_draft(namer->mailbox, on_module, sizeof *mail + size);
    *mail = (struct module_mail){image, id};
    memcpy(mail->path, path, size);
    mailbox_post(namer->mailbox);
    return id;
}

struct frame_mail {
    struct frame frame;
    frame_id id;
    char name[];
};

static void on_frame(void *namer, const void *message)
{
    struct ledger *ledger = ledger_of(namer);
    const struct frame_mail *mail = message;
    const char *function = *mail->name ? demangle(mail->name, &ledger->arena) : NULL;
    ledger_add_frame(ledger, mail->id, &mail->frame, function);
    if (function)
        writer_symbols(ledger->writer, mail->id,
                       &(struct symbol){.function = writer_string(ledger->writer, function),
                                        .linkage = writer_string(ledger->writer, mail->name)},
                       1);
    else if (mail->frame.module)
        ledger_name_frame(ledger, mail->id);
}

frame_id namer_frame(struct namer *namer, const struct frame *frame, const char *name)
{
    frame_id id = writer_frame(namer->writer, frame);
    size_t size = name ? strlen(name) + 1 : 1;
    struct frame_mail *mail = mailbox_draft(namer->mailbox, on_frame, sizeof *mail + size);
    *mail = (struct frame_mail){*frame, id};
    memcpy(mail->name, name ? name : "", size);
    mailbox_post(namer->mailbox);
    return id;
}

struct stacks_mail {
    stack_id last, caller;
    uint32_t count;
    frame_id frames[];
};

static void on_stacks(void *namer, const void *message)
{
    const struct stacks_mail *mail = message;
    ledger_add_stacks(ledger_of(namer), mail->last, mail->caller, mail->frames, mail->count);
}

stack_id namer_stacks(struct namer *namer, stack_id caller, const frame_id *frames, size_t count)
{
    if (!count)
        return caller;
    stack_id last = writer_stacks(namer->writer, caller, frames, count);
    struct stacks_mail *mail = mailbox_draft(namer->mailbox, on_stacks, sizeof *mail + count * sizeof *frames);
    *mail = (struct stacks_mail){last, caller, count};
    memcpy(mail->frames, frames, count * sizeof *frames);
    mailbox_post(namer->mailbox);
    return last;
}

struct site_mail {
    site_id id;
    stack_id stack;
};

static void on_site(void *namer, const void *message)
{
    const struct site_mail *mail = message;
    ledger_add_site(ledger_of(namer), mail->id, mail->stack);
}

site_id namer_site(struct namer *namer, const struct site *site, const char *type)
{
    site_id id = writer_site(namer->writer, site);
    if (type)
        writer_site_type(namer->writer, id, &(struct site_type){.name = writer_string(namer->writer, type)});
    struct site_mail *mail = mailbox_draft(namer->mailbox, on_site, sizeof *mail);
    *mail = (struct site_mail){id, site->stack};
    mailbox_post(namer->mailbox);
    return id;
}

struct type_mail {
    site_id site;
    string_id type;
};

static void on_type(void *namer, const void *message)
{
    const struct type_mail *mail = message;
    ledger_declare(ledger_of(namer), mail->site, mail->type);
}

void namer_declare_type(struct namer *namer, site_id site, const char *type)
{
    struct type_mail *mail = mailbox_draft(namer->mailbox, on_type, sizeof *mail);
    *mail = (struct type_mail){site, writer_string(namer->writer, type)};
    mailbox_post(namer->mailbox);
}

struct sizes_mail {
    struct site_sizes sizes;
    site_id site;
};

static void on_sizes(void *namer, const void *message)
{
    const struct sizes_mail *mail = message;
    infer_from_code(ledger_of(namer), mail->site, mail->sizes);
}

void namer_site_sizes(struct namer *namer, site_id site, struct site_sizes sizes)
{
    struct sizes_mail *mail = mailbox_draft(namer->mailbox, on_sizes, sizeof *mail);
    *mail = (struct sizes_mail){sizes, site};
    mailbox_post(namer->mailbox);
}

struct job_mail {
    namer_job *job;
    void *context;
};

static void on_job(void *namer, const void *message)
{
    const struct job_mail *mail = message;
    mail->job(namer, mail->context);
}

void namer_run(struct namer *namer, namer_job *job, void *context)
{
    struct job_mail *mail = mailbox_draft(namer->mailbox, on_job, sizeof *mail);
    *mail = (struct job_mail){job, context};
    mailbox_post(namer->mailbox);
    mailbox_hurry(namer->mailbox);
}

void namer_saw_first_word(struct namer *namer, site_id site, module_id module, uint64_t address)
{
    retention_first_word(&namer->ledger, site, module, address);
}

string_id namer_global(struct namer *namer, module_id module, uint64_t address, site_id site)
{
    return retention_variable(&namer->ledger, module, SYMBOL_OBJECT, address, site);
}

string_id namer_thread_local(struct namer *namer, module_id module, uint64_t offset, site_id site)
{
    return retention_variable(&namer->ledger, module, SYMBOL_THREAD_LOCAL, offset, site);
}

string_id namer_member(struct namer *namer, site_id holder, uint64_t offset, site_id site)
{
    return retention_member(&namer->ledger, holder, offset, site);
}

bool namer_module_defines(struct namer *namer, module_id module, const char *name)
{
    struct binary *binary = namer->ledger.modules.at[module].binary;
    uint64_t key = memo_key(ASK_DEFINES, map_hash_text(name), 0);
    const bool *known = binary_recall(binary, key, sizeof *known);
    if (known)
        return *known;
    bool defined = symtab_defines_function(binary_symtab(binary), name);
    binary_remember(binary, key, &defined, sizeof defined);
    return defined;
}

struct binary *namer_binary(struct namer *namer, module_id module)
{
    return namer->ledger.modules.at[module].binary;
}
