/* Writes random histories, and compares what the reader says about them with plain lists of the events. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "format/base/memory.h"
#include "format/read/file.h"
#include "format/writer.h"

enum { SITES = 3000, HANDLE_SITES = 10, STRINGS = 5, THREADS = 4 };

struct recipe {
    size_t processes, events;
    size_t live;        /* around which the number of live objects swings */
    size_t flush_every; /* events, on average */
    size_t checkpoints; /* that the first process must get */
    int probes;
};

struct life {
    struct object object;
    uint64_t birth, death; /* positions */
};

struct step {
    uint32_t object, time;
    uint16_t death_stack;
    uint8_t thread;
};

struct model {
    struct stream *stream;
    ARRAY(struct life) lives; /* by id - 1 */
    ARRAY(struct step) steps; /* by position - 1 */
    ARRAY(uint32_t) live;
    uint32_t time;
    uint8_t thread;
};

static uint64_t seed;

static uint64_t below(uint64_t limit)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (seed >> 24) % limit;
}

static enum object_class class_of(site_id site)
{
    return site > HANDLE_SITES ? CLASS_HEAP : site % 2 ? CLASS_FD : CLASS_LOAN;
}

static void add_birth(struct model *model)
{
    struct object object = {.born = model->time, .thread = model->thread, .site = 1 + below(below(4) ? 40 : SITES)};
    object.size = below(3) ? object.site * 8 : below(50) ? below(300) : below(1 << 20) << 20;
    if (class_of(object.site) == CLASS_HEAP) {
        object.id = stream_allocate(model->stream, object.site, object.size);
    } else {
        object.label = below(STRINGS + 1);
        object.id = stream_acquire(model->stream, class_of(object.site), object.site, object.size, object.label);
    }
    array_push(&model->steps, (struct step){object.id, model->time, 0, model->thread});
    array_push(&model->lives, (struct life){object, model->steps.count, 0});
    array_push(&model->live, object.id);
    assert_int_equal(object.id, model->lives.count);
}

static void add_death(struct model *model)
{
    uint32_t *slot = below(2) ? array_last(&model->live) : &model->live.at[below(model->live.count)];
    struct life *life = &model->lives.at[*slot - 1];
    *slot = model->live.at[--model->live.count];
    stack_id stack = below(5000) ? 0 : 1 + below(SITES);
    if (class_of(life->object.site) == CLASS_HEAP)
        stream_free(model->stream, life->object.id, life->object.size, stack);
    else
        stream_release(model->stream, class_of(life->object.site), life->object.id, stack);
    array_push(&model->steps, (struct step){life->object.id, model->time, stack, model->thread});
    life->death = model->steps.count;
}

static void write_history(const struct recipe *recipe, struct model *models)
{
    struct writer *writer = writer_create(open("events.trail", O_WRONLY | O_CREAT | O_TRUNC, 0600));
    for (int string = 0; string < STRINGS; string++)
        writer_string(writer, &"labels"[string]);
    frame_id frame = writer_frame(writer, &(struct frame){.kind = FRAME_ENTRY});
    for (site_id site = 1; site <= SITES; site++)
        writer_site(writer, &(struct site){writer_stacks(writer, 0, &frame, 1), class_of(site)});
    for (size_t index = 0; index < recipe->processes; index++)
        models[index].stream = stream_open(writer, writer_process(writer, 0, &(struct process){.pid = 7}), 0);
    for (size_t event = 0; event < recipe->events; event++) {
        struct model *model = &models[below(4) ? 0 : below(recipe->processes)];
        if (!below(300))
            stream_time(model->stream, model->time += below(2000));
        if (!below(100))
            stream_thread(model->stream, model->thread = below(THREADS));
        if (below(2 * recipe->live) >= model->live.count)
            add_birth(model);
        else
            add_death(model);
        if (!below(recipe->flush_every))
            stream_flush(model->stream);
    }
    for (size_t index = 0; index < recipe->processes; index++) {
        assert_int_equal(stream_position(models[index].stream), models[index].steps.count);
        stream_close(models[index].stream);
    }
    assert_int_equal(writer_finish(writer), 0);
}

static void assert_same_object(const struct object *a, const struct object *b)
{
    assert_true(a->id == b->id && a->size == b->size && a->born == b->born && a->site == b->site &&
                a->thread == b->thread && a->label == b->label);
}

static void assert_event(const struct model *model, const struct event *event, uint64_t position)
{
    const struct step *step = &model->steps.at[position - 1];
    const struct life *life = &model->lives.at[step->object - 1];
    assert_true(event->position == position && event->time == step->time && event->thread == step->thread &&
                event->death == (life->death == position) && event->death_stack == step->death_stack);
    assert_same_object(&event->object, &life->object);
}

struct visit {
    const struct model *model;
    uint64_t position;
};

static bool compare_events(void *context, const struct event *events, size_t count)
{
    struct visit *visit = context;
    for (size_t index = 0; index < count; index++)
        assert_event(visit->model, &events[index], ++visit->position);
    return true;
}

static void check_replay(struct trace *trace, process_id process, const struct model *model, uint64_t from, uint64_t to)
{
    struct visit visit = {model, from};
    assert_true(trace_replay(trace, process, from, to, compare_events, &visit, NULL));
    assert_int_equal(visit.position, to < model->steps.count ? to : model->steps.count);
}

static void check_moment(struct trace *trace, process_id process, const struct model *model, uint64_t position)
{
    object_list live = {0};
    assert_true(trace_live_at(trace, process, position, &live, NULL));
    size_t count = 0, births = 0;
    for (; births < model->lives.count && model->lives.at[births].birth <= position; births++) {
        const struct life *life = &model->lives.at[births];
        if (!life->death || life->death > position) {
            assert_true(count < live.count);
            assert_same_object(&live.at[count++], &life->object);
        }
    }
    assert_int_equal(live.count, count);
    assert_int_equal(trace_births_at(trace, process, position), births);
    array_free(&live);
    if (!position)
        return;
    uint64_t time = model->steps.at[position - 1].time;
    assert_int_equal(trace_time_at(trace, process, position), time);
    while (position < model->steps.count && model->steps.at[position].time == time)
        position++;
    assert_int_equal(trace_position_at(trace, process, time), position);
}

static void check_life(struct trace *trace, process_id process, const struct model *model, const struct life *life)
{
    struct event birth, death;
    assert_true(trace_life_of(trace, process, life->object.id, &birth, &death, NULL));
    assert_event(model, &birth, life->birth);
    if (life->death)
        assert_event(model, &death, life->death);
    else
        assert_int_equal(death.position, 0);
}

static void check_totals_and_samples(const struct trace_process *process, const struct model *model)
{
    struct totals totals = {0};
    struct sample state = {0};
    const struct sample *sample = process->samples.at, *end = sample + process->samples.count;
    while (totals.events < model->steps.count) {
        const struct step *step = &model->steps.at[totals.events++];
        const struct life *life = &model->lives.at[step->object - 1];
        enum object_class class = class_of(life->object.site);
        uint64_t size = class == CLASS_HEAP ? life->object.size : 0, change = life->birth == totals.events ? 1 : -1;
        *(class == CLASS_HEAP ? &state.heap_blocks : class == CLASS_FD ? &state.handles : &state.loans) += change;
        *(change == 1 ? &totals.allocations : &totals.frees) += class == CLASS_HEAP;
        totals.allocated_bytes += change == 1 ? size : 0;
        state.heap_bytes += change * size;
        if (size > totals.largest_size)
            totals.largest_size = size, totals.largest_site = life->object.site;
        if (state.heap_bytes > totals.peak_bytes)
            totals.peak_bytes = state.heap_bytes, totals.peak_position = totals.events, totals.peak_time = step->time;
        if (state.heap_bytes > state.highest_bytes)
            state.highest_bytes = state.heap_bytes;
        if (sample < end && sample->position == totals.events) {
            assert_true(sample->time >= step->time);
            state.time = sample->time, state.position = sample->position;
            assert_memory_equal(sample++, &state, sizeof state);
            state.highest_bytes = state.heap_bytes;
        }
    }
    assert_true(sample == end && state.position == totals.events);
    assert_memory_equal(&process->totals, &totals, offsetof(struct totals, largest_site) + sizeof(site_id));
}

/* Half of the positions lie within two events of the border of a chunk or of a checkpoint. */
static uint64_t pick_position(const struct process_index *index, uint64_t events)
{
    size_t span = index->checkpoints.count && below(2)
                      ? index->checkpoints.at[below(index->checkpoints.count)].spans - 1
                      : below(index->spans.count);
    uint64_t position = below(2) ? below(events + 1) : span_end(&index->spans.at[span]) + below(5) - 2;
    return position > events ? events : position;
}

static void check_recipe(void **state)
{
    const struct recipe *recipe = *state;
    seed = recipe->events;
    struct model *models = memory_zeroed(recipe->processes, sizeof *models);
    write_history(recipe, models);
    struct error error;
    struct trace *trace = trace_open("events.trail", &error);
    assert_non_null(trace);
    assert_true(trace->file->processes.at[1].checkpoints.count >= recipe->checkpoints);
    for (process_id process = 1; process <= recipe->processes; process++) {
        struct model *model = &models[process - 1];
        check_totals_and_samples(&trace->processes.at[process], model);
        check_replay(trace, process, model, 0, UINT64_MAX);
        check_moment(trace, process, model, 0);
        check_moment(trace, process, model, model->steps.count);
        for (int probe = 0; probe < recipe->probes; probe++) {
            uint64_t position = pick_position(&trace->file->processes.at[process], model->steps.count);
            check_moment(trace, process, model, position);
            check_replay(trace, process, model, position, position + below(UINT64_C(2) << below(18)));
            check_life(trace, process, model, &model->lives.at[below(model->lives.count)]);
        }
        array_free(&model->lives);
        array_free(&model->steps);
        array_free(&model->live);
    }
    assert_int_equal(trace->condition, TRACE_COMPLETE);
    trace_close(trace);
    free(models);
    unlink("events.trail");
}

#define RECIPE(name, ...)                                \
    {                                                    \
        name, check_recipe, NULL, NULL, &(struct recipe) \
        {                                                \
            __VA_ARGS__                                  \
        }                                                \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        RECIPE("a handful of events", 1, 20, 3, 4, 0, 50),
        RECIPE("several processes", 5, 40000, 300, 500, 0, 40),
        RECIPE("a heap that only grows", 1, 400000, 100000000, 1000000, 0, 10),
        RECIPE("checkpoints between small chunks", 2, 100000, 400, 10, 2, 30),
        RECIPE("checkpoints of an empty heap", 1, 30000, 1, 3, 2, 30),
        RECIPE("a checkpoint of several pieces", 1, 5000000, 150000, 400000, 1, 12),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
