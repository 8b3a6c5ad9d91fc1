/* Writes a small trace that uses every table and every column. */
#pragma once

#include "format/writer.h"

enum { STORY_NODES = 40 };

static void story_catalog(struct writer *writer)
{
    writer_info(writer, &(struct trace_info){1798761600000000, writer_string(writer, "node7"),
                                             writer_string(writer, "1.0"), true});
    module_id module =
        writer_module(writer, &(struct module){writer_string(writer, "/opt/shop"), writer_string(writer, "c0ffee")});
    string_id file = writer_string(writer, "/src/shop.c");
    writer_source(writer, &(struct source){file, 0xfedcba9876543210U});
    frame_id outer = writer_frame(writer, &(struct frame){module, FRAME_INTERRUPTED, 0x1234});
    const struct symbol inlined[] = {
        {writer_string(writer, "cart_new"), writer_string(writer, "_Z8cart_newv"), 0, file, 12, 5, 10},
        {writer_string(writer, "main"), writer_string(writer, "main"), writer_string(writer, "start"), file, 40, 9, 30},
    };
    writer_symbols(writer, outer, inlined, 1);
    writer_symbols(writer, outer, inlined, 2);
    static const struct {
        const char *call, *type;
        enum object_class class;
    } sites[] = {{"malloc", "struct cart", CLASS_HEAP},
                 {"calloc", "char[]", CLASS_HEAP},
                 {"open", NULL, CLASS_FD},
                 {"MPI_Isend", NULL, CLASS_LOAN}};
    stack_id caller = writer_stacks(writer, 0, &outer, 1);
    for (size_t index = 0; index < sizeof sites / sizeof *sites; index++) {
        frame_id entry = writer_frame(writer, &(struct frame){.kind = FRAME_ENTRY});
        writer_symbols(writer, entry, &(struct symbol){.function = writer_string(writer, sites[index].call)}, 1);
        site_id site =
            writer_site(writer, &(struct site){writer_stacks(writer, caller, &entry, 1), sites[index].class});
        writer_site_type(writer, site, &(struct site_type){writer_string(writer, sites[index].type), 0, index == 1});
    }
}

/* Leaves one more block live for each round. */
static void story_events(struct writer *writer, struct stream *stream, int rounds)
{
    object_id descriptor = stream_acquire(stream, CLASS_FD, 3, 0, writer_string(writer, "/etc/shop.conf"));
    for (int round = 0; round < rounds; round++) {
        stream_time(stream, stream_now(stream) + 1000);
        stream_thread(stream, 1 + round / 8 % 2);
        stream_resident(stream, 4096 * (100 + round / 4));
        object_id scratch = stream_allocate(stream, 2, round % 5 * 3000);
        object_id loan = stream_acquire(stream, CLASS_LOAN, 4, 64, 0);
        stream_allocate(stream, 1, 24);
        stream_free(stream, scratch, round % 5 * 3000, round == 3);
        stream_release(stream, CLASS_LOAN, loan, 0);
        if (round == rounds / 2) {
            stream_checkpoint(stream);
            writer_flush(writer);
        }
    }
    stream_release(stream, CLASS_FD, descriptor, 1);
}

/* A lost list of ten, and then blocks that a global holds. The last of them is an inherited one. */
static void story_nodes(void *context, uint32_t first, uint32_t count, struct scan_node *nodes)
{
    for (uint32_t index = first; index < first + count; index++)
        nodes[index - first] = (struct scan_node){
            .object = 4 + 3 * index,
            .size = 24,
            .site = 1,
            .address = index < 10 ? 0x7f0000001000 + 32 * index : 0,
            .origin = index == STORY_NODES - 1,
            .label = index == STORY_NODES - 1 ? writer_string(context, "spare") : 0,
            .state = !index       ? STATE_DEFINITE
                     : index < 10 ? STATE_INDIRECT
                                  : STATE_REACHABLE,
            .holder = index % 10 ? index - 1 : NO_HOLDER,
            .offset = index % 10 ? 8 : 0,
            .via = writer_string(context, index % 10 ? ".next"
                                          : index    ? "g_carts[]"
                                                     : NULL),
        };
}

static void story_findings(struct writer *writer, process_id process, const struct stream *stream)
{
    uint64_t position = stream_position(stream), time = stream_now(stream);
    writer_mark(writer, &(struct mark){process, position, time, writer_string(writer, "closing")});
    writer_note(writer, &(struct note){process, writer_string(writer, "Caf\xc3\xa9 \x1b[31m\xff stays text.")});
    struct check check = {1,
                          process,
                          CHECK_DOUBLE_FREE,
                          SEVERITY_WARNING,
                          1,
                          position,
                          time,
                          2,
                          writer_string(writer, "free"),
                          writer_string(writer, "A block was freed twice."),
                          1,
                          5,
                          2,
                          3000,
                          CHECK_MAX_RELATED,
                          {{0}}};
    for (int index = 0; index < CHECK_MAX_RELATED; index++) {
        check.related[index].role = writer_string(writer, index ? "freed at" : "allocated at");
        check.related[index].stack = 1 + index % 5;
    }
    writer_check(writer, &check);
    check.count = 3;
    writer_check(writer, &check);
    writer_scan(writer, &(struct scan){process, position, time, 250, true, STORY_NODES, 2}, story_nodes, writer,
                (struct scan_edge[]){{9, 0}, {3, 7}});
}

static int story_write(int fd)
{
    struct writer *writer = writer_create(fd);
    story_catalog(writer);
    const string_id arguments[] = {writer_string(writer, "shop"), 0, writer_string(writer, "--open")};
    struct process parent = {.pid = 100,
                             .rank = 3,
                             .ranks = 4,
                             .executable = writer_string(writer, "/opt/shop"),
                             .directory = writer_string(writer, "/srv"),
                             .arguments = arguments,
                             .argument_count = 3,
                             .status = -1};
    struct process child = parent;
    child.pid = 101, child.origin = ORIGIN_FORK, child.rank = child.ranks = -1, child.began = 45000;
    child.parent = writer_process(writer, 0, &parent);
    struct stream *stream = stream_open(writer, child.parent, 0);
    story_events(writer, stream, STORY_NODES);
    parent.ended = stream_now(stream);
    stream_close(stream);
    parent.finished = true, parent.end = END_SIGNAL, parent.status = 9;
    parent.no_verdict = writer_string(writer, "killed by SIGKILL");
    writer_process(writer, child.parent, &parent);
    process_id id = writer_process(writer, 0, &child);
    writer_thread(writer, &(struct thread){id, 2, 102, writer_string(writer, "clerk")});
    stream = stream_open(writer, id, child.began);
    story_events(writer, stream, STORY_NODES - 1);
    story_findings(writer, id, stream);
    child.ended = stream_now(stream), child.finished = true, child.end = END_EXIT, child.status = 0;
    stream_close(stream);
    writer_process(writer, id, &child);
    return writer_finish(writer);
}
