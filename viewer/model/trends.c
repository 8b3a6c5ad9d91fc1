#include "viewer/model/trends.h"

#include <math.h>

#include "viewer/model/sieve.h"

enum { MIN_RISES = 3, IDLE_FACTOR = 10, LEVEL_FACTOR = 8 };

/* The objects of one type and stack. Cells are numbered from 1, and listed both by type and by stack. */
struct trend_cell {
    struct trend trend;
    double pending; /* of the step in progress */
    uint32_t next_of_type, next_of_chain;
};

typedef ARRAY(uint32_t) cell_list;

void trends_begin(struct trends *trends, const struct filter *filter, uint64_t from, uint64_t to)
{
    trends_free(trends);
    *trends = (struct trends){.filter = *filter, .from = from, .to = to};
    array_resize(&trends->cells, 1);
}

void trends_free(struct trends *trends)
{
    array_free(&trends->cells);
    map_free(&trends->by_site);
    map_free(&trends->by_pair);
    map_free(&trends->by_type);
    map_free(&trends->by_chain);
    *trends = (struct trends){0};
}

static uint64_t pair_key(type_id type, chain_id chain)
{
    return (uint64_t)type << 32 | chain;
}

static uint32_t cell_of_pair(struct trends *trends, type_id type, chain_id chain)
{
    uint64_t *cell = map_put(&trends->by_pair, pair_key(type, chain));
    if (!*cell) {
        uint64_t *of_type = map_put(&trends->by_type, type), *of_chain = map_put(&trends->by_chain, chain);
        array_push(&trends->cells, (struct trend_cell){.next_of_type = *of_type, .next_of_chain = *of_chain});
        *cell = *of_type = *of_chain = trends->cells.count - 1;
    }
    return *cell;
}

static uint32_t cell_of_object(struct trends *trends, struct run *run, const struct object *object)
{
    uint32_t process = trends->process;
    const struct run_process *owner = &run->processes.at[process];
    bool named = trace_site_type(owner->trace, object->site).name;
    uint64_t key = map_hash_pair((uint64_t)owner->trace_index << 32 | object->site, named ? 0 : object->size);
    uint64_t *cell = map_put(&trends->by_site, key);
    if (!*cell)
        *cell = cell_of_pair(trends, run_type_of(run, process, object->site, object->size),
                             run_chain_of_site(run, process, object->site));
    return *cell;
}

static bool passes(const struct filter *filter, const struct object *object)
{
    return (!filter->thread || object->thread == filter->thread) && filter_passes_size(filter, object->size);
}

/* The step in progress. */
struct trend_step {
    struct trends *trends;
    struct run *run;
    cell_list touched;
};

static void count_objects(void *context, const struct object *objects, size_t object_count)
{
    struct trend_step *step = context;
    struct trends *trends = step->trends;
    const struct trace *trace = step->run->processes.at[trends->process].trace;
    for (const struct object *object = objects; object < objects + object_count; object++) {
        uint64_t amount = trace_site(trace, object->site).class == CLASS_HEAP ? object->size : 1;
        if (!amount || !passes(&trends->filter, object))
            continue;
        uint32_t cell = cell_of_object(trends, step->run, object);
        if (trends->cells.at[cell].pending == 0)
            array_push(&step->touched, cell);
        trends->cells.at[cell].pending += (double)amount;
    }
}

static bool add_process(struct trends *trends, struct run *run, uint64_t position, const struct progress *progress)
{
    const struct run_process *process = &run->processes.at[trends->process];
    struct trend_step step = {.trends = trends, .run = run};
    bool read = trace_visit_live(process->trace, process->id, position, count_objects, &step, progress);
    array_each(index, &step.touched) {
        struct trend_cell *cell = &trends->cells.at[*index];
        cell->trend.at[trends->point] += read ? (float)cell->pending : 0;
        cell->pending = 0;
    }
    array_free(&step.touched);
    return read || process->trace->condition == TRACE_DAMAGED;
}

/* The last stretch of a run ends with what its processes held as they ended. */
static struct standing standing_now(const struct trends *trends, struct run *run)
{
    uint64_t stretch = (trends->to - trends->from) / TREND_POINTS;
    bool last = trends->point + 1 == TREND_POINTS;
    uint64_t time = trends->from + (uint64_t)((double)(trends->to - trends->from) * (trends->point + 1) / TREND_POINTS);
    struct moment moment = moment_at_time(time);
    if (last && trends->to >= run->duration && run->processes.at[trends->process].ended + stretch >= trends->to)
        moment = (struct moment){0};
    return moment_standing(run, &moment, trends->process);
}

bool trends_step(struct trends *trends, struct run *run, const struct progress *progress)
{
    if (trends->process == run->processes.count) {
        trends->process = 0;
        trends->point++;
        return true;
    }
    if (scope_has(run, &trends->filter.scope, trends->process)) {
        struct standing standing = standing_now(trends, run);
        if (standing.present && !add_process(trends, run, standing.position, progress))
            return false;
        trends->events[trends->point] += standing.position;
    }
    trends->process++;
    return true;
}

void trends_add(const struct trends *trends, type_id type, chain_id chain, struct trend *sum)
{
    uint64_t index = type && chain ? map_get(&trends->by_pair, pair_key(type, chain))
                     : type        ? map_get(&trends->by_type, type)
                                   : map_get(&trends->by_chain, chain);
    while (index) {
        const struct trend_cell *cell = &trends->cells.at[index];
        for (int i = 0; i < TREND_POINTS; i++)
            sum->at[i] += cell->trend.at[i];
        index = type && chain ? 0 : type ? cell->next_of_type : cell->next_of_chain;
    }
}

/* Lists the stretches in which the program was at work, leaving out the first, which is start-up, and the last, which
 * may be clean-up. Where too few were busy to tell anything, all count. */
static int list_busy_stretches(const struct trends *trends, int *stretches)
{
    const uint64_t *events = trends->events;
    uint64_t least = (events[TREND_POINTS - 2] - events[0]) / TREND_POINTS / IDLE_FACTOR;
    int count = 0;
    for (int i = 1; i < TREND_POINTS - 1; i++)
        if (events[i] - events[i - 1] > least)
            stretches[count++] = i;
    if (count < 2 * MIN_RISES)
        for (count = 0; count < TREND_POINTS - 2; count++)
            stretches[count] = count + 1;
    return count;
}

struct course {
    double net, travelled, largest_rise;
    int rises;
};

static struct course course_of(const struct trend *trend, const int *stretches, int count)
{
    struct course course = {0};
    for (int i = 0; i < count; i++) {
        double step = (double)trend->at[stretches[i]] - trend->at[stretches[i] - 1];
        course.net += step;
        course.travelled += fabs(step);
        course.largest_rise = fmax(course.largest_rise, step);
        course.rises += step > 0;
    }
    return course;
}

/* Growth is steady when it comes in several rises, is mostly not given back, and has not levelled off in the later
 * half. There the largest rise does not count, so that one big allocation is no growth. */
struct growth trends_growth(const struct trends *trends, const struct trend *trend)
{
    int stretches[TREND_POINTS], count = list_busy_stretches(trends, stretches), later_count = count - count / 2;
    struct course whole = course_of(trend, stretches, count),
                  later = course_of(trend, stretches + count / 2, later_count);
    double gain = later.net - later.largest_rise;
    double seconds = (double)(trends->to - trends->from) / 1e6 * later_count / TREND_POINTS;
    if (whole.rises < MIN_RISES || whole.net < whole.travelled / 2 || gain < whole.net / LEVEL_FACTOR || seconds == 0)
        return (struct growth){0};
    return (struct growth){gain * whole.net / whole.travelled * whole.rises / count, later.net / seconds};
}
