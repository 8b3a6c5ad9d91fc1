/* Fuzzes the suppression parser, and the matcher with whatever it accepts. With FUZZ_SEEDS naming a folder, it first
 * writes a file of each syntax there. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/writer.h"
#include "viewer/model/matcher.h"
#include "viewer/model/suppressions.h"

static struct run *run;

static void write_trace(int file)
{
    static const char *const callers[] = {"_start", "main", "geo::make<int>(int)", NULL, "strdup"};
    static const char *const entries[CLASS_COUNT] = {"realloc", "MPI_Comm_dup", [CLASS_FD] = "fopen"};
    struct writer *writer = writer_create(file);
    module_id module = writer_module(writer, &(struct module){.path = writer_string(writer, "/lib/libc.so.6")});
    stack_id stack = 0;
    for (size_t i = 0; i < sizeof callers / sizeof *callers; i++) {
        struct symbol symbol = {writer_string(writer, callers[i]), .aliases = writer_string(writer, "alias@@V1"),
                                .file = writer_string(writer, "/src/app.c"), .line = i};
        frame_id frame = writer_frame(writer, &(struct frame){module, FRAME_RETURN, i});
        writer_symbols(writer, frame, (struct symbol[]){symbol, symbol}, 1 + i % 2);
        stack = writer_stacks(writer, stack, &frame, 1);
    }
    for (enum object_class class = 0; class < CLASS_COUNT; class ++) {
        frame_id frame = writer_frame(writer, &(struct frame){.kind = FRAME_ENTRY});
        writer_symbols(writer, frame, &(struct symbol){.function = writer_string(writer, entries[class])}, 1);
        writer_site(writer, &(struct site){writer_stacks(writer, stack, &frame, 1), class});
    }
    writer_process(writer, 0, &(struct process){.pid = 1});
    writer_finish(writer);
}

static void write_seeds(const char *folder)
{
    static const char *const seeds[] = {
        "title\n{\n a\n Memcheck,Helgrind:Leak\n match-leak-kinds: definite,all\n fun:mal?oc\n ...\n src:app.c:4\n}\n",
        "{\nb\nCoreError:FdNotClosed\nfun:open@@V\nfun:_IO_file_open\nobj:*libc*\n}\r\n{\nc\nLeaktrail:mpi\nfun:*\n}",
        "{\nd\nMemcheck:Free\nobj:*vgpreload_memcheck*\nsrc:vg_replace_malloc.c:1\nfun:(below main)\n}",
        "\xef\xbb\xbf# comment\nleak:^geo::*int$\nrace:other\n"};
    for (size_t i = 0; i < sizeof seeds / sizeof *seeds; i++) {
        char path[4096];
        snprintf(path, sizeof path, "%s/seed-%zu", folder, i);
        FILE *file = fopen(path, "w");
        if (!file || fputs(seeds[i], file) < 0 || fclose(file))
            abort();
    }
}

int LLVMFuzzerInitialize(__attribute__((unused)) int *count, __attribute__((unused)) char ***arguments)
{
    int file = memfd_create("trace", 0);
    char path[32];
    struct error error;
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    write_trace(dup(file));
    if (!(run = run_open(&(char *){path}, 1, &error)))
        abort();
    if (getenv("FUZZ_SEEDS"))
        write_seeds(getenv("FUZZ_SEEDS"));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct suppressions set = {0};
    struct error error = {0};
    bool parsed = suppressions_parse(&set, "input", (const char *)bytes, size, &error);
    if (!parsed && (set.entries.count || strncmp(error.text, "input:", 6) != 0))
        abort();
    run_suppress(run, &set);
    const struct trace *trace = run->traces.at[0].trace;
    for (site_id site = 1; site < trace->sites.count; site++) {
        uint32_t entry = match_object(run, 0, site, size % STATE_LEAKED);
        if (entry && !(set.entries.at[entry - 1].classes >> trace_site(trace, site).class & 1))
            abort();
        match_check(run, 0, &(struct check){.kind = size % CHECK_COUNT, .stack = trace_site(trace, site).stack});
    }
    run_suppress(run, NULL);
    suppressions_free(&set);
    return 0;
}
