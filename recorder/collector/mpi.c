#include "recorder/collector/mpi.h"

#include <stdio.h>
#include <string.h>

#include "recorder/collector/checks.h"

static void note_library(struct image *image, enum mpi_verb verb, const char *name)
{
    static const char *const remarks[] = {
        [MPI_SIMULATOR] = "simulates all ranks in one process, so MPI handles have no rank and buffers are not checked",
        [MPI_UNKNOWN_LIBRARY] =
            "is an MPI that leaktrail does not know: the heap was recorded, but no MPI handle or buffer",
        [MPI_STUB_LIBRARY] = "is a serial stand-in for MPI: the heap was recorded, but no MPI handle or buffer",
        [MPI_SECOND_LIBRARY] = "is a second MPI library in the process: its handles and buffers were not recorded",
    };
    char text[400];
    snprintf(text, sizeof text, "%.200s %s.", name, remarks[verb]);
    image_note(image, text);
}

static const struct handle *find(const struct image *image, const struct mpi_mention *mention)
{
    bool is_kind = mention->kind && mention->kind < HANDLE_KIND_COUNT;
    return is_kind ? handles_find(image, mention->kind, mention->value, mention->variable) : NULL;
}

static stack_id birth_of(const struct image *image, const struct handle *handle)
{
    return image->collector->stacks.facts.at[handle->site].stack;
}

static void relate_handles(struct image *image, struct check *check, const struct mpi_message *message)
{
    for (uint32_t i = 0; i < message->handle_count && i < MPI_MESSAGE_HANDLES; i++) {
        const struct handle *handle = find(image, &message->handles[i]);
        if (!handle)
            continue;
        char role[80];
        snprintf(role, sizeof role, "its %s was made at", handle_kind_type(handle->kind));
        checks_relate(image, check, role, birth_of(image, handle));
    }
}

/* A program may expect a failure and handle it, so it is a warning until it proves fatal. */
static void report_failure(struct image *image, struct reader *reader, bool aborts, const struct mpi_message *message)
{
    const char *call = wrapped_find(image, message->call)->name;
    struct check check = {
        .kind = aborts ? CHECK_MPI_ABORT : CHECK_MPI_CALL_FAILED,
        .severity = aborts ? SEVERITY_ERROR : SEVERITY_WARNING,
        .call = writer_string(image->collector->writer, call),
        .stack = wrapped_stack(image, reader, message->call),
    };
    uint64_t group = map_hash_pair(map_hash_pair(check.stack, check.kind), map_hash_text(message->text));
    if (!checks_repeat(image, group)) {
        relate_handles(image, &check, message);
        if (aborts)
            checks_add(image, reader, group, &check, "%s ended the job with code %d", call, message->code);
        else if (*message->text)
            checks_add(image, reader, group, &check, "%s failed: %s", call, message->text);
        else
            checks_add(image, reader, group, &check, "%s failed with code %d", call, message->code);
    }
    reader->failing_check = checks_of_group(image, group)->number;
}

static void report_request(struct image *image, struct reader *reader, bool freed, const struct mpi_message *message)
{
    const struct handle *request = find(image, message->handles);
    enum check_kind kind = freed ? CHECK_REQUEST_FREED_ACTIVE : CHECK_REQUEST_NOT_COMPLETED;
    if (!request || checks_repeat(image, map_hash_pair(request->site, kind)))
        return;
    const char *call = wrapped_find(image, message->maker)->name;
    struct check check = {
        .kind = kind,
        .severity = freed ? SEVERITY_WARNING : SEVERITY_ERROR,
        .call = writer_string(image->collector->writer, call),
        .stack = birth_of(image, request),
        .object = request->object,
        .object_site = request->site,
    };
    checks_relate(image, &check, freed ? "freed at" : "finalized at", wrapped_stack(image, reader, message->call));
    checks_add(image, reader, map_hash_pair(request->site, kind), &check, "The request of %s %s", call,
               freed ? "was freed while active, so nothing tells when it completes or whether it fails"
                     : "was still active at MPI_Finalize: no wait or test had completed it");
}

void mpi_apply(struct image *image, struct reader *reader, enum mpi_verb verb, const struct mpi_message *message)
{
    if (verb <= MPI_SECOND_LIBRARY) {
        note_library(image, verb, message->text);
    } else if (verb == MPI_PLACE && (image->process.rank < 0 || image->process.ranks < 0)) {
        image->process.rank = message->code;
        image->process.ranks = message->ranks;
        image_write_record(image);
    } else if (verb == MPI_FINALIZED) {
        image->mpi_finalized = true;
    } else if (verb == MPI_FAILING || verb == MPI_ABORTING) {
        report_failure(image, reader, verb == MPI_ABORTING, message);
    } else if (verb == MPI_SURVIVED) {
        reader->failing_check = 0;
    } else if (verb == MPI_UNFINISHED || verb == MPI_ABANDONED) {
        report_request(image, reader, verb == MPI_ABANDONED, message);
    }
}

void mpi_drop_roots(const struct image *image, struct scan_input *input)
{
    if (!image->mpi_finalized)
        return;
    const struct stacks *stacks = &image->collector->stacks;
    array_each(file, &image->modules.files)
        if (stacks_module_is(stacks, file->id, MODULE_IS_MPI))
            ranges_add(&input->allocator_mappings, file->data);
    mapping_list mappings = mappings_list(&image->mappings);
    range_list segments = {0};
    array_each(mapping, &mappings)
        if (mapping->site && stacks->facts.at[mapping->site].of_mpi)
            ranges_add(&segments, mapping->range);
    ranges_tidy(&segments);
    ranges_subtract(&input->program_mappings, &segments);
    array_append(&input->allocator_mappings, &segments);
    array_free(&segments);
    array_free(&mappings);
}

struct program_search {
    module_id program;
    bool found;
};

static void search_program(struct namer *namer, void *context)
{
    struct program_search *search = context;
    search->found = namer_module_defines(namer, search->program, "PMPI_Init");
}

/* The probe sees only dynamic symbols. */
static void note_static_library(struct image *image)
{
    struct program_search search = {0};
    array_each(file, &image->modules.files) {
        if (stacks_module_is(&image->collector->stacks, file->id, MODULE_IS_MPI))
            return;
        search.program = file->role == MODULE_PROGRAM ? file->id : search.program;
    }
    if (!search.program)
        return;
    namer_run(image->collector->namer, search_program, &search);
    namer_wait(image->collector->namer);
    if (search.found)
        image_note(image, "MPI is linked statically: the heap was recorded, but no MPI handle or buffer.");
}

/* An error handler may also leave by an exception, after which the program goes on to a good end. */
void mpi_end(struct image *image, enum process_end end, int status)
{
    if (image->process.rank >= 0 && image->process.origin != ORIGIN_FORK && end != END_EXEC)
        note_static_library(image);
    array_each(reader, &image->readers)
        if ((*reader)->failing_check && (end != END_EXIT || status))
            checks_amend(image->collector, (*reader)->failing_check)->severity = SEVERITY_ERROR;
}
