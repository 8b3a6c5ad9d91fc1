#include "recorder/symbols/namer.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/base/map.h"
#include "format/base/memory.h"
#include "recorder/symbols/calls.h"
#include "recorder/symbols/demangle.h"
#include "recorder/symbols/mailbox.h"

struct named_module {
    struct binary *binary;
    string_id data_name;
};

struct namer {
    struct writer *writer;
    struct mailbox *mailbox;
    ARRAY(struct named_module) modules;
};

static void on_idle(void *owner)
{
    (void)owner;
}

struct namer *namer_start(struct writer *writer)
{
    struct namer *namer = memory_zeroed(1, sizeof *namer);
    namer->writer = writer;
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
    array_each(module, &namer->modules)
        if (module->binary)
            binary_free(module->binary);
    array_free(&namer->modules);
    free(namer);
}

struct module_mail {
    module_id id;
    struct image *image;
    char name[];
};

static void on_module(void *owner, const void *message)
{
    struct namer *namer = owner;
    const struct module_mail *mail = message;
    char *name = memory_format("data of %s", mail->name);
    array_resize(&namer->modules, mail->id + 1);
    namer->modules.at[mail->id] = (struct named_module){binary_create(mail->image), writer_string(namer->writer, name)};
    free(name);
}

module_id namer_module(struct namer *namer, int fd, const char *path)
{
    struct image *image = image_adopt(fd, path);
    struct module module = {writer_string(namer->writer, path),
                            writer_string(namer->writer, image ? image->build_id : NULL)};
    module_id id = writer_module(namer->writer, &module);
    struct module_mail *mail = mailbox_draft(namer->mailbox, on_module, sizeof *mail + strlen(path) + 1);
    *mail = (struct module_mail){id, image};
    memcpy(mail->name, basename(path), strlen(basename(path)) + 1);
    mailbox_post(namer->mailbox);
    return id;
}

struct frame_mail {
    struct frame frame;
    frame_id id;
    char name[];
};

static void on_frame(void *owner, const void *message)
{
    struct namer *namer = owner;
    struct writer *writer = namer->writer;
    const struct frame_mail *mail = message;
    struct arena arena = {0};
    call_list calls = {0};
    if (*mail->name)
        array_push(&calls, (struct call){.function = demangle(mail->name, &arena), .linkage = mail->name});
    else if (mail->frame.module)
        calls_at(namer->modules.at[mail->frame.module].binary, mail->frame.offset - (mail->frame.kind == FRAME_RETURN),
                 &calls, &arena);
    struct symbol *symbols = arena_alloc(&arena, calls.count * sizeof *symbols);
    array_each(call, &calls)
        symbols[call - calls.at] = (struct symbol){writer_string(writer, call->function),
                                                   writer_string(writer, call->linkage),
                                                   writer_string(writer, call->aliases),
                                                   writer_string(writer, call->file),
                                                   call->line,
                                                   call->column,
                                                   call->function_line};
    if (calls.count)
        writer_symbols(writer, mail->id, symbols, calls.count);
    array_free(&calls);
    arena_free(&arena);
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

stack_id namer_stacks(struct namer *namer, stack_id caller, const frame_id *frames, size_t count)
{
    return writer_stacks(namer->writer, caller, frames, count);
}

site_id namer_site(struct namer *namer, const struct site *site, const char *type)
{
    site_id id = writer_site(namer->writer, site);
    if (type)
        writer_site_type(namer->writer, id, &(struct site_type){.name = writer_string(namer->writer, type)});
    return id;
}

void namer_site_sizes(struct namer *namer, site_id site, struct site_sizes sizes)
{
    (void)namer, (void)site, (void)sizes;
}

struct job_mail {
    namer_job *job;
    void *context;
};

static void on_job(void *owner, const void *message)
{
    const struct job_mail *mail = message;
    mail->job(owner, mail->context);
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
    (void)namer, (void)site, (void)module, (void)address;
}

static string_id name_object(struct namer *namer, module_id module, enum symbol_kind kind, uint64_t address)
{
    struct elf_symbol symbol;
    if (!symtab_find(binary_symtab(namer->modules.at[module].binary), kind, address, &symbol))
        return namer->modules.at[module].data_name;
    struct arena arena = {0};
    string_id name = writer_string(namer->writer, demangle(symbol.name, &arena));
    arena_free(&arena);
    return name;
}

string_id namer_global(struct namer *namer, module_id module, uint64_t address, site_id site)
{
    (void)site;
    return name_object(namer, module, SYMBOL_OBJECT, address);
}

string_id namer_thread_local(struct namer *namer, module_id module, uint64_t offset, site_id site)
{
    (void)site;
    return name_object(namer, module, SYMBOL_THREAD_LOCAL, offset);
}

string_id namer_member(struct namer *namer, site_id holder, uint64_t offset, site_id site)
{
    (void)namer, (void)holder, (void)offset, (void)site;
    return 0;
}

bool namer_module_defines(struct namer *namer, module_id module, const char *name)
{
    return symtab_defines_function(binary_symtab(namer->modules.at[module].binary), name);
}
