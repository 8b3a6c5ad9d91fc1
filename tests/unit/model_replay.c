/* Writes random runs of several traces and processes, and compares the model's answers at random moments, ranges and
 * filters with a plain list of every object's life. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "format/writer.h"
#include "viewer/model/made.h"
#include "viewer/model/timeline.h"

enum { TRACES = 2, PROCESSES = 2 * TRACES, SITES = 12, THREADS = 3, EVENTS = 6000, QUERIES = 400, TRACE_OFFSET = 700 };

struct life {
    uint64_t size, born, birth, death; /* a time of the run, and positions; UINT64_MAX for no death */
    unsigned site;
    thread_id thread;
};

struct history {
    uint64_t began, ended;
    ARRAY(struct life) lives; /* by id - 1 */
    ARRAY(uint64_t) times;    /* by position - 1 */
};

static struct history histories[PROCESSES];
static uint64_t seed;

static uint64_t below(uint64_t limit)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (seed >> 24) % limit;
}

/* Site N is made by function `maker_N`, and has type `type_M` for M = N % 4. Each trace numbers them differently. */
static void define_sites(struct writer *writer, unsigned trace, site_id *sites)
{
    for (unsigned i = 0; i < SITES; i++) {
        unsigned site = (i + 5 * trace) % SITES;
        char maker[] = {'m', 'a', 'k', 'e', 'r', '_', 'a' + site, 0},
             type[] = {'t', 'y', 'p', 'e', '_', 'a' + site % 4, 0};
        frame_id frame = writer_frame(writer, &(struct frame){.offset = i + 1});
        writer_symbols(writer, frame, &(struct symbol){.function = writer_string(writer, maker)}, 1);
        sites[site] = writer_site(writer, &(struct site){writer_stacks(writer, 0, &frame, 1), CLASS_HEAP});
        writer_site_type(writer, sites[site], &(struct site_type){.name = writer_string(writer, type)});
    }
}

static void write_process(struct writer *writer, const site_id *sites, uint64_t offset, struct history *history)
{
    uint64_t began = below(3000), time = began;
    process_id process = writer_process(writer, 0, &(struct process){.began = began, .rank = -1});
    struct stream *stream = stream_open(writer, process, began);
    ARRAY(uint32_t) live = {0};
    for (uint64_t position = 1; position <= EVENTS; position++) {
        thread_id thread = 1 + below(THREADS);
        stream_time(stream, time += below(4) ? 0 : below(9));
        stream_thread(stream, thread);
        array_push(&history->times, offset + time);
        if (live.count && below(100) < (position / 1000 % 2 ? 60 : 35)) {
            uint32_t *victim = &live.at[below(live.count)];
            history->lives.at[*victim].death = position;
            stream_free(stream, *victim + 1, history->lives.at[*victim].size, 0);
            *victim = live.at[--live.count];
        } else {
            struct life life = {1 + below(500), offset + time, position, UINT64_MAX, below(SITES), thread};
            array_push(&live, history->lives.count);
            array_push(&history->lives, life);
            stream_allocate(stream, sites[life.site], life.size);
        }
    }
    stream_close(stream);
    writer_process(writer, process,
                   &(struct process){.began = began, .ended = time + 50, .finished = true, .rank = -1});
    history->began = offset + began;
    history->ended = offset + time + 50;
    array_free(&live);
}

static struct run *write_run(void)
{
    char *paths[TRACES] = {"first.trail", "second.trail"};
    for (unsigned trace = 0; trace < TRACES; trace++) {
        struct writer *writer = writer_create(open(paths[trace], O_WRONLY | O_CREAT | O_TRUNC, 0600));
        site_id sites[SITES];
        writer_info(writer, &(struct trace_info){.began = 1 + trace * TRACE_OFFSET});
        define_sites(writer, trace, sites);
        for (unsigned i = 0; i < PROCESSES / TRACES; i++)
            write_process(writer, sites, trace * TRACE_OFFSET, &histories[trace * PROCESSES / TRACES + i]);
        assert_int_equal(writer_finish(writer), 0);
    }
    struct error error;
    struct run *run = run_open(paths, TRACES, &error);
    assert_non_null(run);
    return run;
}

static void free_run(struct run *run)
{
    for (struct history *history = histories; history < histories + PROCESSES; history++) {
        array_free(&history->lives);
        array_free(&history->times);
    }
    run_close(run);
    unlink("first.trail");
    unlink("second.trail");
}

static uint64_t naive_position(const struct moment *moment, uint32_t process)
{
    if (moment->kind == MOMENT_EVENT && moment->process == process)
        return moment->position;
    uint64_t position = 0;
    while (position < EVENTS && (moment->kind == MOMENT_END || histories[process].times.at[position] <= moment->time))
        position++;
    return position;
}

static struct moment random_moment(struct run *run)
{
    if (!below(10))
        return (struct moment){0};
    return below(2) ? moment_at_time(1 + below(run->duration))
                    : moment_of_event(run, below(PROCESSES), below(EVENTS + 1));
}

static struct query random_query(struct run *run)
{
    struct query query = {random_moment(run), SHOW_ALL, .by = below(2)};
    struct filter *filter = &query.filter;
    filter->scope = (struct scope){.one_process = !below(4), .process = below(PROCESSES)};
    filter->thread = below(4) ? 0 : 1 + below(THREADS);
    filter->text = below(4) ? NULL : below(2) ? "MAKER_c" : "type_b";
    filter->min_size = below(4) ? 0 : below(300);
    filter->max_size = below(4) ? 0 : 200 + below(300);
    filter->min_age = below(4) ? 0 : below(1000);
    filter->max_age = below(4) ? 0 : 500 + below(3000);
    filter->ranged = below(2);
    filter->born_after = random_moment(run);
    filter->born_until = random_moment(run);
    return query;
}

static bool naive_passes(const struct filter *filter, const struct life *life, uint64_t now)
{
    bool has_text = !filter->text || (*filter->text == 'M' ? life->site == 2 : life->site % 4 == 1);
    return has_text && (!filter->thread || filter->thread == life->thread) && life->size >= filter->min_size &&
           (!filter->max_size || life->size <= filter->max_size) && now - life->born >= filter->min_age &&
           (!filter->max_age || now - life->born <= filter->max_age);
}

/* Adds the selected objects to their groups' tallies, and returns a sum that depends on each one's identity. */
static uint64_t naive_answer(const struct query *query, struct tally *groups)
{
    const struct filter *filter = &query->filter;
    uint64_t identities = 0;
    for (uint32_t process = 0; process < PROCESSES; process++) {
        const struct history *history = &histories[process];
        uint64_t now = query->at.kind == MOMENT_END ? history->ended : query->at.time;
        uint64_t position = naive_position(&query->at, process);
        uint64_t after = filter->ranged ? naive_position(&filter->born_after, process) : 0;
        uint64_t until = filter->ranged ? naive_position(&filter->born_until, process) : EVENTS;
        if ((filter->scope.one_process && filter->scope.process != process) || now > history->ended)
            continue;
        array_each(life, &history->lives)
            if (life->birth <= position && life->death > position && life->birth > after && life->birth <= until &&
                naive_passes(filter, life, now)) {
                tally_add(&groups[query->by == BY_TYPE ? life->site % 4 : life->site], (struct tally){1, life->size});
                identities += (life - history->lives.at + 1) * (process + 1) * (life->born + life->thread);
            }
    }
    return identities;
}

static uint64_t check_query(struct run *run, const struct query *query)
{
    struct tally expected[SITES] = {0}, found[SITES] = {0};
    uint64_t identities = naive_answer(query, expected);
    struct result result = {0};
    item_list items = {0};
    assert_true(run_query(run, query, &result, NULL));
    array_each(group, &result.groups) {
        const char *name = query->by == BY_TYPE ? run_type(run, group->type)->name
                                                : run_call(run, run_chain(run, group->chain).call)->function;
        assert_int_equal(found[name[strlen(name) - 1] - 'a'].count, 0);
        found[name[strlen(name) - 1] - 'a'] = group->tally;
        assert_true(run_list_objects(run, query, group, &items, NULL));
        assert_int_equal(items.count, group->tally.count);
        array_each(item, &items)
            identities -= item->key.id * (item->key.process + 1) * (item->born + item->thread);
    }
    assert_memory_equal(found, expected, sizeof found);
    assert_int_equal(identities, 0);
    uint64_t count = result.shown.count;
    result_free(&result);
    array_free(&items);
    return count;
}

static void test_queries_equal_a_naive_replay(void **state)
{
    (void)state;
    seed = 1;
    struct run *run = write_run();
    unsigned with_objects = 0;
    for (int i = 0; i < QUERIES; i++) {
        struct query query = random_query(run);
        with_objects += check_query(run, &query) > 0;
    }
    assert_true(with_objects > QUERIES / 3);
    free_run(run);
}

static void test_the_peak_of_one_process_is_exact(void **state)
{
    (void)state;
    seed = 2;
    struct run *run = write_run();
    for (uint32_t process = 0; process < PROCESSES; process++) {
        int64_t changes[EVENTS + 1] = {0}, bytes = 0, most = 0;
        array_each(life, &histories[process].lives) {
            changes[life->birth] = life->size;
            changes[life->death <= EVENTS ? life->death : 0] = -life->size;
        }
        for (int position = 1; position <= EVENTS; position++) {
            bytes += changes[position];
            most = bytes > most ? bytes : most;
        }
        struct query query = {.show = SHOW_ALL, .filter.scope = {.one_process = true, .process = process}};
        struct result result = {0};
        query.at = moment_of_peak(run, &query.filter.scope);
        run_query(run, &query, &result, NULL);
        assert_int_equal(result.shown.bytes, most);
        assert_int_equal(timeline_totals(run, &query.filter.scope).peak_bytes, most);
        result_free(&result);
    }
    free_run(run);
}

enum { LIST_LENGTH = 250000 };

/* A list in which each block is held by the one that was made after it. */
static void list_nodes(void *context, uint32_t first, uint32_t count, struct scan_node *nodes)
{
    (void)context;
    for (uint32_t node = first; node < first + count; node++)
        nodes[node - first] = (struct scan_node){
            .object = LIST_LENGTH - node, .size = 8, .site = 1, .state = STATE_REACHABLE, .holder = node - 1};
}

static struct run *write_long_list(void)
{
    char *path = "list.trail";
    struct writer *writer = writer_create(open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600));
    site_id site = writer_site(writer, &(struct site){0});
    process_id process = writer_process(writer, 0, &(struct process){.ended = LIST_LENGTH + 1, .finished = true});
    struct stream *stream = stream_open(writer, process, 0);
    for (uint64_t time = 0; time < LIST_LENGTH; time++) {
        stream_time(stream, time);
        stream_allocate(stream, site, 8);
    }
    stream_close(stream);
    struct scan scan = {.process = process, .position = LIST_LENGTH, .final = true, .node_count = LIST_LENGTH};
    writer_scan(writer, &scan, list_nodes, NULL, NULL);
    assert_int_equal(writer_finish(writer), 0);
    struct error error;
    return run_open(&path, 1, &error);
}

static void test_a_scan_that_made_room_for_a_long_list_comes_back(void **state)
{
    (void)state;
    struct run *run = write_long_list();
    struct query end = {.show = SHOW_ALL},
                 before = {.at = moment_at_time(LIST_LENGTH - 2), .show = SHOW_ALL, .hindsight = true};
    item_list items = {0};
    struct result result = {0};
    struct object_detail detail = {0};
    assert_true(run_list_objects(run, &end, NULL, &items, NULL));
    assert_int_equal(items.count, LIST_LENGTH);
    array_each(item, &items)
        assert_true(item->born == item->key.id - 1 && item->holds.count == (size_t)(item - items.at));
    assert_true(run_inspect(run, &end.at, items.at[LIST_LENGTH - 3].key, &detail, NULL));
    assert_true(detail.live && detail.holders.count == 2 && detail.item.born == LIST_LENGTH - 3);
    for (int round = 0; round < 2; round++) {
        assert_true(run_list_objects(run, &before, NULL, &items, NULL));
        assert_true(items.count == LIST_LENGTH - 1 && array_last(&items)->state == STATE_REACHABLE);
    }
    before.paths = true;
    assert_true(run_query(run, &before, &result, NULL));
    assert_string_equal(result.groups.at[0].retained_by.steps[0], "a root");
    assert_int_equal(run_condition(run), TRACE_COMPLETE);
    array_free(&items);
    result_free(&result);
    object_detail_free(&detail);
    run_close(run);
    unlink("list.trail");
}

static bool cancel_later(void *context, uint64_t done, uint64_t total)
{
    assert_true(done <= total);
    return --*(int *)context > 0;
}

static void test_a_range_from_the_start_has_the_first_birth(void **state)
{
    (void)state;
    struct run *run = write_long_list();
    struct query query = {.show = SHOW_ALL,
                          .filter = {.ranged = true, .born_after = moment_at_time(0), .born_until = moment_at_time(9)}};
    struct result result = {0};
    assert_true(run_query(run, &query, &result, NULL));
    assert_int_equal(result.shown.count, 10);
    assert_true(run_query_made(run, &query, &result, NULL));
    assert_int_equal(result.shown.count, 10);
    result_free(&result);
    run_close(run);
    unlink("list.trail");
}

static void test_a_pass_over_many_objects_can_be_cancelled(void **state)
{
    (void)state;
    struct run *run = write_long_list();
    struct query query = {.show = SHOW_ALL};
    struct result result = {0};
    item_list items = {0};
    assert_false(run_query(run, &query, &result, &(struct progress){cancel_later, &(int){3}}));
    assert_false(run_list_objects(run, &query, NULL, &items, &(struct progress){cancel_later, &(int){3}}));
    assert_true(run_query(run, &query, &result, NULL));
    assert_int_equal(result.shown.count, LIST_LENGTH);
    result_free(&result);
    run_close(run);
    unlink("list.trail");
}

static void test_a_cancelled_query_keeps_the_earlier_result_and_spoils_no_later_one(void **state)
{
    (void)state;
    seed = 3;
    struct run *run = write_run();
    struct result result = {0};
    run_query(run, &(struct query){.show = SHOW_ALL}, &result, NULL);
    uint64_t count = result.shown.count;
    for (int patience = 1; patience <= PROCESSES; patience++) {
        struct query query = {moment_at_time(3000 + patience), .show = SHOW_ALL};
        assert_false(run_query(run, &query, &result, &(struct progress){cancel_later, &(int){patience}}));
        assert_int_equal(result.shown.count, count);
        assert_true(check_query(run, &query));
    }
    result_free(&result);
    free_run(run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_queries_equal_a_naive_replay),
        cmocka_unit_test(test_a_scan_that_made_room_for_a_long_list_comes_back),
        cmocka_unit_test(test_a_range_from_the_start_has_the_first_birth),
        cmocka_unit_test(test_a_pass_over_many_objects_can_be_cancelled),
        cmocka_unit_test(test_the_peak_of_one_process_is_exact),
        cmocka_unit_test(test_a_cancelled_query_keeps_the_earlier_result_and_spoils_no_later_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
