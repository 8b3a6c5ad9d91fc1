/* Writes traces from a script on stdin, so that tests can make runs that are hard to record. tests/scripted.py writes
 * the scripts: a line is a command and its fields, with texts in hex behind an `x`. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "format/base/array.h"
#include "format/writer.h"

static struct writer *writer;
static struct stream *stream;
static process_id process;
static ARRAY(struct scan_node) nodes;
static ARRAY(struct scan_edge) edges;
static char *fields;

static uint64_t number(void)
{
    return strtoull(strsep(&fields, " "), NULL, 10);
}

static char *text(void)
{
    char *hex = strsep(&fields, " "), *end = hex;
    for (const char *at = hex + 1; *at; at += 2)
        *end++ = (char)strtol((char[]){at[0], at[1], 0}, NULL, 16);
    *end = '\0';
    return hex;
}

static string_id string(void)
{
    return writer_string(writer, text());
}

static void begin_file(void)
{
    writer = writer_create(open(text(), O_WRONLY | O_CREAT | O_TRUNC, 0644));
    writer_info(writer, &(struct trace_info){.began = number()});
}

static void end_file(void)
{
    if (writer_finish(writer))
        exit(1);
}

static void add_module(void)
{
    struct module module = {.path = string()};
    module.build_id = string();
    writer_module(writer, &module);
}

static void add_frame(void)
{
    struct frame frame = {.module = number()};
    frame.kind = number();
    frame.offset = number();
    struct symbol symbols[8] = {0}, *symbol = symbols;
    for (; fields; symbol++) {
        symbol->function = string();
        symbol->linkage = string();
        symbol->aliases = string();
        symbol->file = string();
        symbol->line = number();
        symbol->column = number();
        symbol->function_line = number();
    }
    frame_id id = writer_frame(writer, &frame);
    if (symbol > symbols)
        writer_symbols(writer, id, symbols, symbol - symbols);
}

static void add_stack(void)
{
    stack_id caller = number();
    writer_stacks(writer, caller, &(frame_id){number()}, 1);
}

static void add_site(void)
{
    struct site site = {.stack = number()};
    site.class = number();
    struct site_type type = {.name = string()};
    type.wrappers = number();
    writer_site_type(writer, writer_site(writer, &site), &type);
}

static void add_process(void)
{
    string_id arguments[8];
    struct process record = {.pid = number(), .arguments = arguments, .finished = true};
    record.parent = number();
    record.origin = number();
    record.rank = (int32_t)number();
    record.ranks = (int32_t)number();
    record.began = number();
    record.ended = number();
    record.end = number();
    record.no_verdict = string();
    while (fields)
        arguments[record.argument_count++] = string();
    record.executable = arguments[0];
    process = writer_process(writer, 0, &record);
    stream = stream_open(writer, process, record.began);
}

static void end_process(void)
{
    stream_close(stream);
}

static void set_time(void)
{
    stream_time(stream, number());
    stream_resident(stream, number());
}

static void set_thread(void)
{
    struct thread thread = {process, .id = number()};
    thread.name = string();
    writer_thread(writer, &thread);
    stream_thread(stream, thread.id);
}

static void add_birth(void)
{
    enum object_class class = number();
    site_id site = number();
    uint64_t size = number();
    if (class == CLASS_HEAP)
        stream_allocate(stream, site, size);
    else
        stream_acquire(stream, class, site, size, string());
}

static void add_free(void)
{
    enum object_class class = number();
    object_id object = number();
    uint64_t size = number();
    if (class == CLASS_HEAP)
        stream_free(stream, object, size, number());
    else
        stream_release(stream, class, object, number());
}

static void add_mark(void)
{
    writer_mark(writer, &(struct mark){process, stream_position(stream), stream_now(stream), string()});
}

static void add_note(void)
{
    writer_note(writer, &(struct note){process, string()});
}

static void add_check(void)
{
    struct check check = {number(), process, .position = stream_position(stream), .time = stream_now(stream)};
    check.kind = number();
    check.severity = number();
    check.count = number();
    check.stack = number();
    check.call = string();
    check.message = string();
    check.object = number();
    check.object_site = number();
    check.object_size = number();
    check.thread = 1;
    for (; fields; check.related_count++) {
        check.related[check.related_count].role = string();
        check.related[check.related_count].stack = number();
    }
    writer_check(writer, &check);
}

static void add_node(void)
{
    struct scan_node node = {.object = number()};
    node.size = number();
    node.origin = number();
    node.site = number();
    node.state = number();
    node.holder = number();
    node.label = string();
    node.via = string();
    array_push(&nodes, node);
}

static void add_edge(void)
{
    struct scan_edge edge = {.from = number()};
    edge.to = number();
    array_push(&edges, edge);
}

static void give_nodes(void *context, uint32_t first, uint32_t count, struct scan_node *out)
{
    (void)context;
    memcpy(out, nodes.at + first, count * sizeof *out);
}

static void add_scan(void)
{
    struct scan scan = {process, stream_position(stream), stream_now(stream), 0, number(), nodes.count, edges.count};
    writer_scan(writer, &scan, give_nodes, NULL, edges.at);
    nodes.count = edges.count = 0;
}

int main(void)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } commands[] = {{"file", begin_file}, {"finish", end_file},  {"module", add_module},   {"frame", add_frame},
                    {"stack", add_stack}, {"site", add_site},    {"process", add_process}, {"close", end_process},
                    {"time", set_time},   {"birth", add_birth},  {"free", add_free},       {"mark", add_mark},
                    {"note", add_note},   {"check", add_check},  {"node", add_node},       {"edge", add_edge},
                    {"scan", add_scan},   {"thread", set_thread}};
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        fields = line;
        const char *name = strsep(&fields, " ");
        for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
            if (strcmp(name, commands[i].name) == 0)
                commands[i].run();
    }
    free(line);
    return 0;
}
