/* Each call defines its row in the trace at once, and posts the rest of the work to the thread that owns `rows`. */
#include "recorder/symbols/namer.h"

#include <string.h>

#include "format/base/memory.h"
#include "recorder/symbols/demangle.h"
#include "recorder/symbols/inference/inference.h"
#include "recorder/symbols/retention.h"
#include "recorder/symbols/work_queue.h"

struct namer {
    struct writer *writer;
    struct work_queue *queue;
    char apart[64]; /* the two threads share no cache line */
    struct named_rows rows;
};

static struct named_rows *rows_of(void *namer)
{
    return &((struct namer *)namer)->rows;
}

static void on_idle(void *namer)
{
    answers_share_all(&rows_of(namer)->cache);
}

struct namer *namer_start(struct writer *writer)
{
    struct namer *namer = memory_zeroed(1, sizeof *namer);
    namer->writer = writer;
    named_rows_open(&namer->rows, writer);
    namer->queue = work_queue_start(namer, on_idle);
    return namer;
}

void namer_wait(struct namer *namer)
{
    work_queue_wait(namer->queue);
}

void namer_finish(struct namer *namer)
{
    work_queue_stop(namer->queue);
    named_rows_close(&namer->rows);
    free(namer);
}

struct module_news {
    struct elf_image *image;
    module_id id;
    char path[];
};

static void on_module(void *namer, const void *message)
{
    struct named_rows *rows = rows_of(namer);
    const struct module_news *news = message;
    named_rows_add_module(rows, news->id, binary_create(&rows->cache, news->image, NULL, NULL), news->path);
}

module_id namer_module(struct namer *namer, int fd, const char *path)
{
    struct elf_image *image = elf_image_adopt(fd, path);
    struct module module = {writer_string(namer->writer, path),
                            writer_string(namer->writer, image ? image->build_id : NULL)};
    module_id id = writer_module(namer->writer, &module);
    size_t size = strlen(path) + 1;
    struct module_news *news = work_queue_draft(namer->queue, on_module, sizeof *news + size);
    *news = (struct module_news){image, id};
    memcpy(news->path, path, size);
    work_queue_post(namer->queue);
    return id;
}

struct frame_news {
    struct frame frame;
    frame_id id;
    char name[];
};

static void on_frame(void *namer, const void *message)
{
    struct named_rows *rows = rows_of(namer);
    const struct frame_news *news = message;
    const char *function = *news->name ? demangle(news->name, &rows->arena) : NULL;
    named_rows_add_frame(rows, news->id, &news->frame, function);
    if (function)
        writer_symbols(rows->writer, news->id,
                       &(struct symbol){.function = writer_string(rows->writer, function),
                                        .linkage = writer_string(rows->writer, news->name)},
                       1);
    else if (news->frame.module)
        named_rows_name_frame(rows, news->id);
}

frame_id namer_frame(struct namer *namer, const struct frame *frame, const char *name)
{
    frame_id id = writer_frame(namer->writer, frame);
    size_t size = name ? strlen(name) + 1 : 1;
    struct frame_news *news = work_queue_draft(namer->queue, on_frame, sizeof *news + size);
    *news = (struct frame_news){*frame, id};
    memcpy(news->name, name ? name : "", size);
    work_queue_post(namer->queue);
    return id;
}

struct stacks_news {
    stack_id caller;
    uint32_t count;
    frame_id frames[];
};

static void on_stacks(void *namer, const void *message)
{
    const struct stacks_news *news = message;
    stack_tree_add(&rows_of(namer)->stacks, news->caller, news->frames, news->count);
}

stack_id namer_stacks(struct namer *namer, stack_id caller, const frame_id *frames, size_t count)
{
    if (!count)
        return caller;
    stack_id last = writer_stacks(namer->writer, caller, frames, count);
    struct stacks_news *news = work_queue_draft(namer->queue, on_stacks, sizeof *news + count * sizeof *frames);
    *news = (struct stacks_news){caller, count};
    memcpy(news->frames, frames, count * sizeof *frames);
    work_queue_post(namer->queue);
    return last;
}

struct site_news {
    site_id id;
    stack_id stack;
};

static void on_site(void *namer, const void *message)
{
    const struct site_news *news = message;
    named_rows_add_site(rows_of(namer), news->id, news->stack);
}

site_id namer_site(struct namer *namer, const struct site *site, const char *type)
{
    site_id id = writer_site(namer->writer, site);
    if (type)
        writer_site_type(namer->writer, id, &(struct site_type){.name = writer_string(namer->writer, type)});
    struct site_news *news = work_queue_draft(namer->queue, on_site, sizeof *news);
    *news = (struct site_news){id, site->stack};
    work_queue_post(namer->queue);
    return id;
}

struct type_news {
    site_id site;
    string_id type;
};

static void on_type(void *namer, const void *message)
{
    const struct type_news *news = message;
    named_rows_declare(rows_of(namer), news->site, news->type);
}

void namer_declare_type(struct namer *namer, site_id site, const char *type)
{
    struct type_news *news = work_queue_draft(namer->queue, on_type, sizeof *news);
    *news = (struct type_news){site, writer_string(namer->writer, type)};
    work_queue_post(namer->queue);
}

struct sizes_news {
    struct site_sizes sizes;
    site_id site;
};

static void on_sizes(void *namer, const void *message)
{
    const struct sizes_news *news = message;
    inference_from_code(rows_of(namer), news->site, news->sizes);
}

void namer_site_sizes(struct namer *namer, site_id site, struct site_sizes sizes)
{
    struct sizes_news *news = work_queue_draft(namer->queue, on_sizes, sizeof *news);
    *news = (struct sizes_news){sizes, site};
    work_queue_post(namer->queue);
}

struct job_news {
    namer_job *job;
    void *context;
};

static void on_job(void *namer, const void *message)
{
    const struct job_news *news = message;
    news->job(namer, news->context);
}

void namer_run(struct namer *namer, namer_job *job, void *context)
{
    struct job_news *news = work_queue_draft(namer->queue, on_job, sizeof *news);
    *news = (struct job_news){job, context};
    work_queue_post(namer->queue);
    work_queue_hurry(namer->queue);
}

void namer_saw_first_word(struct namer *namer, site_id site, module_id module, uint64_t address)
{
    retention_first_word(&namer->rows, site, module, address);
}

string_id namer_global(struct namer *namer, module_id module, uint64_t address, site_id site)
{
    return retention_variable(&namer->rows, module, SYMBOL_OBJECT, address, site);
}

string_id namer_thread_local(struct namer *namer, module_id module, uint64_t offset, site_id site)
{
    return retention_variable(&namer->rows, module, SYMBOL_THREAD_LOCAL, offset, site);
}

string_id namer_member(struct namer *namer, site_id holder, uint64_t offset, site_id site)
{
    return retention_member(&namer->rows, holder, offset, site);
}

bool namer_module_defines(struct namer *namer, module_id module, const char *name)
{
    struct binary *binary = namer->rows.modules.at[module].binary;
    uint64_t key = answers_key(ASK_DEFINES, map_hash_text(name), 0);
    const bool *known = binary_recall(binary, key, sizeof *known);
    if (known)
        return *known;
    bool defined = symtab_defines_function(binary_symtab(binary), name);
    binary_remember(binary, key, &defined, sizeof defined);
    return defined;
}

struct binary *namer_binary(struct namer *namer, module_id module)
{
    return namer->rows.modules.at[module].binary;
}
