/* Traces as files: whole, cut, changed, growing, reopened and from the future.
 * For test_format.py, `format_files story PATH` writes the story and `format_files dump PATH` prints a trace. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/chunk.h"
#include "format/table.h"
#include "tests/unit/format_dump.h"
#include "tests/unit/format_story.h"

static const char path[] = "test.trail";
static struct error error;

static int create(void)
{
    return open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
}

static off_t file_size(void)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status.st_size;
}

static struct trace *open_as(enum trace_condition condition)
{
    struct trace *trace = trace_open(path, &error);
    assert_non_null(trace);
    assert_int_equal(trace->condition, condition);
    return trace;
}

static void assert_refused(const char *name, const char *reason)
{
    assert_null(trace_open(name, &error));
    assert_non_null(strstr(error.text, name));
    assert_non_null(strstr(error.text, reason));
}

/* A trace with one site and one process. */
static struct writer *begin(int fd)
{
    struct writer *writer = writer_create(fd);
    writer_site(writer, &(struct site){0});
    writer_process(writer, 0, &(struct process){.pid = 1});
    return writer;
}

static void rows_come_back_as_written(void **state)
{
    (void)state;
    assert_int_equal(story_write(create()), 0);
    struct trace *trace = open_as(TRACE_COMPLETE);
    const char **text = trace->strings.at;
    assert_string_equal(text[trace->info.host], "node7");
    assert_int_equal(trace->frames.at[1].symbol_count, 2);
    assert_string_equal(text[trace->frames.at[1].symbols[1].aliases], "start");
    assert_int_equal(trace_stack(trace, trace_site(trace, 4).stack).caller, 1);
    assert_string_equal(text[trace_site_type(trace, 2).name], "char[]");
    assert_int_equal(trace->sources.at[0].hash, 0xfedcba9876543210U);
    const struct trace_process *child = &trace->processes.at[2];
    assert_true(child->process.rank == -1 && child->process.parent == 1 && child->process.end == END_EXIT);
    assert_string_equal(text[child->process.arguments[2]], "--open");
    assert_string_equal(text[child->threads.at[2].name], "clerk");
    assert_true(trace->checks.count == 1 && trace->checks.at[0].count == 3);
    assert_int_equal(trace->duration, child->process.ended);
    trace_close(trace);
}

static void a_cut_at_any_byte_keeps_what_came_before(void **state)
{
    (void)state;
    story_write(create());
    uint64_t events = UINT64_MAX, losses = 0;
    for (off_t size = file_size() - 1; size >= FILE_HEADER_BYTES; size--) {
        assert_int_equal(truncate(path, size), 0);
        struct trace *trace = open_as(TRACE_CUT);
        dump_trace(trace, NULL);
        assert_int_equal(trace->condition, TRACE_CUT);
        uint64_t kept = 0;
        array_each(process, &trace->processes)
            kept += process->totals.events;
        assert_true(kept <= events);
        losses += kept < events;
        events = kept;
        trace_close(trace);
    }
    assert_int_equal(losses, 4); /* all, then one catalog less each time */
    for (off_t size = FILE_HEADER_BYTES - 1; size >= 0; size--) {
        assert_int_equal(truncate(path, size), 0);
        assert_refused(path, size ? "cut off" : "empty");
    }
}

static void flip(int fd, off_t offset)
{
    uint8_t byte;
    assert_int_equal(pread(fd, &byte, 1, offset), 1);
    byte ^= 1 << offset % 8;
    assert_int_equal(pwrite(fd, &byte, 1, offset), 1);
}

static void any_changed_byte_is_noticed_on_opening(void **state)
{
    (void)state;
    story_write(create());
    int fd = open(path, O_RDWR);
    for (off_t offset = 0, size = file_size(); offset < size; offset++) {
        flip(fd, offset);
        if (offset < 12) {
            assert_refused(path, offset < 8 ? "not a leaktrail trace" : "format version");
        } else {
            struct trace *trace = open_as(TRACE_DAMAGED);
            dump_trace(trace, NULL);
            trace_close(trace);
        }
        flip(fd, offset);
    }
    close(fd);
}

static void a_trace_replaced_after_opening_is_not_mixed_in(void **state)
{
    (void)state;
    story_write(create());
    struct trace *trace = open_as(TRACE_COMPLETE);
    writer_finish(begin(create()));
    object_list live = {0};
    assert_int_equal(trace_site(trace, 4).stack, 0);
    assert_false(trace_live_at(trace, 1, 10, &live, NULL));
    assert_int_equal(trace->condition, TRACE_DAMAGED);
    array_free(&live);
    trace_close(trace);
}

static void what_is_no_trace_is_refused_by_name(void **state)
{
    (void)state;
    assert_refused("missing.trail", "No such file");
    assert_refused("/", "folder");
    assert_int_equal(mkfifo("pipe.trail", 0600), 0);
    assert_refused("pipe.trail", "not a regular file");
    unlink("pipe.trail");
    uint8_t header[FILE_HEADER_BYTES];
    file_header_encode(header, (struct file_header){.version = 2});
    int fd = create();
    assert_int_equal(write(fd, header, sizeof header), sizeof header);
    close(fd);
    assert_refused(path, "format version 2");
}

static void a_growing_trace_can_be_followed(void **state)
{
    (void)state;
    struct writer *writer = begin(create());
    struct stream *stream = stream_open(writer, 1, 0);
    struct trace *trace = open_as(TRACE_GROWING);
    assert_null(writer_append(path, &error));
    assert_non_null(strstr(error.text, "still being written"));
    for (uint64_t second = 1; second <= 3; second++) {
        assert_false(trace_refresh(trace));
        stream_time(stream, second * 1000000);
        stream_allocate(stream, 1, 10);
        stream_flush(stream);
        writer_flush(writer);
        assert_true(trace_refresh(trace));
        assert_int_equal(trace->condition, TRACE_GROWING);
        assert_int_equal(trace->processes.at[1].samples.count, second);
        assert_int_equal(array_last(&trace->processes.at[1].samples)->heap_bytes, 10 * second);
    }
    stream_close(stream);
    writer_finish(writer);
    assert_true(trace_refresh(trace));
    assert_int_equal(trace->condition, TRACE_COMPLETE);
    trace_close(trace);
}

static void an_idle_process_adds_nothing(void **state)
{
    (void)state;
    struct writer *writer = begin(create());
    struct stream *stream = stream_open(writer, 1, 0);
    stream_allocate(stream, 1, 10);
    off_t settled = 0;
    for (uint64_t second = 1; second <= 10000; second++) {
        stream_resident(stream, 4096);
        stream_time(stream, second * 1000000);
        stream_flush(stream);
        writer_flush(writer);
        settled = settled ? settled : file_size();
    }
    assert_int_equal(file_size(), settled);
    stream_close(stream);
    writer_finish(writer);
}

static void samples_stay_few_and_keep_the_peak(void **state)
{
    (void)state;
    struct writer *writer = begin(create());
    struct stream *stream = stream_open(writer, 1, 0);
    for (uint64_t tick = 1; tick <= 3000000; tick++) {
        stream_time(stream, tick * 1000);
        uint64_t size = tick == 777 ? 1 << 30 : 8;
        stream_free(stream, stream_allocate(stream, 1, size), size, 0);
    }
    stream_close(stream);
    writer_finish(writer);
    struct trace *trace = open_as(TRACE_COMPLETE);
    uint64_t peaks = 0, time = 0;
    array_each(sample, &trace->processes.at[1].samples) {
        assert_in_range(sample->time - time, 1, trace->duration / 400);
        peaks += sample->highest_bytes == 1 << 30;
        time = sample->time;
    }
    assert_true(peaks == 1 && time == trace->duration && trace->processes.at[1].samples.count <= 4096);
    trace_close(trace);
}

static void names_can_be_added_later(void **state)
{
    (void)state;
    story_write(create());
    struct writer *writer = writer_append(path, &error);
    string_id old = writer_string(writer, "node7"), new = writer_string(writer, "found_later");
    writer_symbols(writer, 1, &(struct symbol){.function = new}, 1);
    writer_flush(writer);
    trace_close(open_as(TRACE_COMPLETE));
    writer_site_type(writer, 3, &(struct site_type){.name = new});
    assert_int_equal(writer_finish(writer), 0);
    struct trace *trace = open_as(TRACE_COMPLETE);
    assert_true(trace->info.host == old && trace->frames.at[1].symbol_count == 1 &&
                trace_site_type(trace, 3).name == new);
    assert_string_equal(trace->strings.at[trace->frames.at[1].symbols[0].function], "found_later");
    trace_close(trace);
    assert_int_equal(truncate(path, file_size() - 1), 0);
    assert_null(writer_append(path, &error));
    assert_non_null(strstr(error.text, "incomplete"));
}

static void a_failed_addition_leaves_the_trace_whole(void **state)
{
    (void)state;
    story_write(create());
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){file_size() + 10, limit.rlim_max});
    struct writer *writer = writer_append(path, &error);
    writer_string(writer, "no room for this");
    int failure = writer_finish(writer);
    setrlimit(RLIMIT_FSIZE, &limit);
    assert_int_equal(failure, EFBIG);
    trace_close(open_as(TRACE_COMPLETE));
}

static void the_output_need_not_be_a_file(void **state)
{
    (void)state;
    assert_int_equal(story_write(open("/dev/null", O_WRONLY)), 0);
    assert_int_equal(story_write(open("/dev/full", O_WRONLY)), ENOSPC);
    FILE *pipe = popen("cat >test.trail", "w");
    assert_int_equal(story_write(dup(fileno(pipe))), 0);
    pclose(pipe);
    trace_close(open_as(TRACE_COMPLETE));
}

enum { MANY = 150000 };

/* Node N is held by node N - 1, and named after a string of its own. */
static void chain_nodes(void *writer, uint32_t first, uint32_t count, struct scan_node *nodes)
{
    for (uint32_t index = first; index < first + count; index++) {
        char name[16];
        snprintf(name, sizeof name, "%u", index);
        nodes[index - first] = (struct scan_node){.holder = index - 1, .via = writer_string(writer, name)};
    }
}

static void *scan_chain(void *writer)
{
    writer_scan(writer, &(struct scan){.process = 1, .node_count = MANY}, chain_nodes, writer, NULL);
    return NULL;
}

static void two_threads_can_write_at_once(void **state)
{
    (void)state;
    struct writer *writer = begin(create());
    pthread_t thread;
    pthread_create(&thread, NULL, scan_chain, writer);
    struct stream *stream = stream_open(writer, 1, 0);
    for (stack_id stack = 0; stack < 2 * MANY;) {
        stack = writer_stacks(writer, stack, (frame_id[2]){0}, 2);
        stream_allocate(stream, writer_site(writer, &(struct site){.stack = stack}), stack);
    }
    stream_close(stream);
    pthread_join(thread, NULL);
    writer_finish(writer);
    struct trace *trace = open_as(TRACE_COMPLETE);
    struct scan_graph graph = {0};
    object_list live = {0};
    assert_true(trace_read_nodes(trace, 0, &graph, NULL, NULL) && trace_live_at(trace, 1, UINT64_MAX, &live, NULL));
    assert_true(graph.nodes.count == MANY && live.count == MANY);
    for (uint32_t index = 0; index < MANY; index++) {
        assert_int_equal(graph.nodes.at[index].holder, index - 1);
        assert_int_equal(strtoul(trace->strings.at[graph.nodes.at[index].via], NULL, 10), index);
    }
    array_each(object, &live)
        assert_int_equal(trace_site(trace, object->site).stack, object->size);
    array_free(&live);
    scan_graph_free(&graph);
    trace_close(trace);
}

static void ring_nodes(void *context, uint32_t first, uint32_t count, struct scan_node *nodes)
{
    (void)context, (void)first;
    for (uint32_t index = 0; index < count; index++)
        nodes[index].holder = (index + 1) % count;
}

static void impossible_contents_count_as_damage(void **state)
{
    (void)state;
    struct writer *writer = begin(create());
    struct stream *stream = stream_open(writer, 1, 0);
    object_id object = stream_allocate(stream, 1, 8);
    stream_allocate(stream, 1, 8);
    stream_free(stream, object, 8, 0);
    stream_free(stream, object, 8, 0);
    stream_close(stream);
    writer_scan(writer, &(struct scan){.process = 1, .node_count = 3}, ring_nodes, NULL, NULL);
    writer_finish(writer);
    struct trace *trace = open_as(TRACE_COMPLETE);
    struct scan_graph graph = {0};
    object_list live = {0};
    assert_false(trace_read_nodes(trace, 0, &graph, NULL, NULL));
    assert_true(trace_live_at(trace, 1, 3, &live, NULL));
    assert_false(trace_live_at(trace, 1, 4, &live, NULL));
    assert_false(trace_replay(trace, 1, 0, 4, dump_events, &(struct dumped_process){trace, 1}, NULL));
    assert_int_equal(trace->condition, TRACE_DAMAGED);
    array_free(&live);
    scan_graph_free(&graph);
    trace_close(trace);
}

static void a_malformed_stack_is_damage_once_it_is_needed(void **state)
{
    (void)state;
    struct writer *writer = begin(create());
    stack_id sound = writer_stacks(writer, 0, (frame_id[1000]){0}, 1000);
    writer_flush(writer);
    stack_id own_caller = writer_stacks(writer, sound + 1, (frame_id[1]){0}, 1);
    writer_finish(writer);
    struct trace *trace = open_as(TRACE_COMPLETE);
    assert_int_equal(trace_stack(trace, 2).caller, 1);
    assert_int_equal(trace->condition, TRACE_COMPLETE);
    assert_int_equal(trace_stack(trace, own_caller).caller, 0);
    assert_int_equal(trace_stack(trace, sound).caller, sound - 1);
    assert_int_equal(trace->condition, TRACE_DAMAGED);
    trace_close(trace);
}

static void stacks_and_types_keep_up_with_a_growing_trace(void **state)
{
    (void)state;
    struct writer *writer = begin(create());
    struct trace *trace = open_as(TRACE_GROWING);
    for (stack_id stack = 0; stack < 1000;) {
        stack = writer_stacks(writer, stack, (frame_id[7]){0}, 7);
        site_id site = writer_site(writer, &(struct site){stack, CLASS_FD});
        writer_site_type(writer, 1, &(struct site_type){.wrappers = site});
        writer_flush(writer);
        assert_true(trace_refresh(trace));
        assert_int_equal(trace_stack(trace, stack).caller, stack - 1);
        assert_int_equal(trace_site(trace, site).stack, stack);
        assert_int_equal(trace_site_type(trace, 1).wrappers, site);
        assert_int_equal(trace_site_type(trace, site).wrappers, 0);
    }
    writer_finish(writer);
    trace_close(trace);
}

static void numbers_of_every_length_come_back(void **state)
{
    (void)state;
    enum { ROWS = 5000 };
    static uint64_t numbers[ROWS];
    for (unsigned bits = 1; bits <= 64; bits++) {
        for (size_t row = 0; row < ROWS - bits; row++)
            numbers[row] = map_hash_pair(bits, row) >> (63 - map_hash_pair(row, bits) % bits);
        memset(&numbers[ROWS - bits], 0, bits * sizeof *numbers);
        struct packer packer = {0};
        pack_table(&packer, TABLE_RUNS, ROWS, 2);
        pack_column(&packer, numbers, PACK_VARINTS);
        pack_column(&packer, numbers, PACK_DELTAS);
        struct unpacker unpacker = {0};
        struct table table;
        number_list read = {0};
        unpack_begin(&unpacker, CHUNK_DATA, &packer.payload);
        assert_true(unpack_table(&unpacker, &table));
        for (size_t column = 0; column < 2; column++) {
            assert_true(unpack_column(&unpacker, &table, column, &read));
            assert_memory_equal(read.at, numbers, sizeof numbers);
        }
        array_free(&read);
        unpacker_free(&unpacker);
        packer_free(&packer);
    }
}

static bool refuse(void *context, uint64_t done, uint64_t total)
{
    (void)context;
    return done > total;
}

static void cancelling_is_no_damage(void **state)
{
    (void)state;
    story_write(create());
    struct trace *trace = open_as(TRACE_COMPLETE);
    const struct progress progress = {.report = refuse};
    object_list live = {0};
    struct event birth, death;
    assert_false(trace_live_at(trace, 1, 50, &live, &progress));
    assert_false(trace_replay(trace, 1, 0, 150, dump_events, &(struct dumped_process){trace, 1}, &progress));
    assert_false(trace_life_of(trace, 1, 1, &birth, &death, &progress));
    assert_int_equal(trace->condition, TRACE_COMPLETE);
    array_free(&live);
    trace_close(trace);
}

static int dump(const char *name)
{
    struct trace *trace = trace_open(name, &error);
    if (!trace)
        return fprintf(stderr, "%s\n", error.text), 2;
    dump_trace(trace, stdout);
    trace_close(trace);
    return 0;
}

int main(int count, char **words)
{
    if (count == 3)
        return strcmp(words[1], "dump") == 0 ? dump(words[2]) : story_write(creat(words[2], 0644));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_come_back_as_written),
        cmocka_unit_test(a_cut_at_any_byte_keeps_what_came_before),
        cmocka_unit_test(any_changed_byte_is_noticed_on_opening),
        cmocka_unit_test(a_trace_replaced_after_opening_is_not_mixed_in),
        cmocka_unit_test(what_is_no_trace_is_refused_by_name),
        cmocka_unit_test(a_growing_trace_can_be_followed),
        cmocka_unit_test(an_idle_process_adds_nothing),
        cmocka_unit_test(samples_stay_few_and_keep_the_peak),
        cmocka_unit_test(names_can_be_added_later),
        cmocka_unit_test(a_failed_addition_leaves_the_trace_whole),
        cmocka_unit_test(the_output_need_not_be_a_file),
        cmocka_unit_test(two_threads_can_write_at_once),
        cmocka_unit_test(impossible_contents_count_as_damage),
        cmocka_unit_test(a_malformed_stack_is_damage_once_it_is_needed),
        cmocka_unit_test(stacks_and_types_keep_up_with_a_growing_trace),
        cmocka_unit_test(numbers_of_every_length_come_back),
        cmocka_unit_test(cancelling_is_no_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
