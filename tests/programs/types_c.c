/* Every allocation is marked with its type as written here, and with the wrappers that lie below it. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __clang__
#define SITE __attribute__((noinline))
#else
#define SITE __attribute__((noipa))
#endif

struct point {
    double x, y, z;
};
struct session {
    int fd;
    char *user;
    struct session *next;
};
typedef struct {
    long when;
    int repeats;
} alarm_t;
union number {
    long whole;
    double fraction[2];
};
struct packet {
    size_t length, flags;
    char payload[];
};
struct object {
    long kind, references;
};
struct text_object {
    struct object base;
    const char *text;
    size_t length;
};
struct polygon {
    int corners;
    struct point *points;
    struct {
        float *weights;
    } extra;
    struct session *owners[4];
};

struct point *origin;
alarm_t *alarms[8];
void *volatile sink;
volatile size_t one = 1, two = 2, five = 5, sixteen = 16;

SITE void keep(void *block)
{
    sink = block;
}

SITE void *xmalloc(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

SITE void *xzalloc(size_t size)
{
    return memset(xmalloc(size), 0, size);
}

SITE void *checked(void *block)
{
    if (!block)
        abort();
    return block;
}

SITE void *counted_alloc(size_t size)
{
    size_t *header = malloc(size + 2 * sizeof *header);
    if (!header)
        abort();
    *header = size;
    return header + 2;
}

SITE int alloc_into(size_t size, void **out)
{
    *out = malloc(size);
    return *out ? 0 : -1;
}

SITE char *old_alloc(unsigned size)
{
    char *block = malloc(size);
    if (!block)
        abort();
    return block;
}

SITE struct object *object_alloc(size_t size)
{
    struct object *object = malloc(size);
    object->references = 1;
    return object;
}

SITE void scalars(void)
{
    struct session *session = malloc(sizeof *session); /* type: struct session; wrappers: 0 */
    session->fd = 3;
    keep(session);
    alarm_t *alarm = calloc(1, sizeof *alarm); /* type: alarm_t; wrappers: 0 */
    keep(alarm);
    union number *number = malloc(sizeof *number); /* type: union number; wrappers: 0 */
    keep(number);
    struct packet *packet = malloc(sizeof *packet + sixteen); /* type: struct packet; wrappers: 0 */
    packet->length = sixteen;
    keep(packet);
    struct object *headed = malloc(sizeof *headed + sixteen); /* guess: struct object; wrappers: 0 */
    headed->kind = 1;
    keep(headed);
    struct point *passed = checked(malloc(sizeof *passed)); /* type: struct point; wrappers: 0 */
    keep(passed);
    keep(malloc(24)); /* type: none; wrappers: 0 */
}

SITE void arrays(void)
{
    struct point *points = malloc(five * sizeof *points); /* type: struct point[]; wrappers: 0 */
    keep(points);
    struct point *single = malloc(one * sizeof *single); /* type: struct point[]; wrappers: 0 */
    keep(single);
    alarm_t *counted = calloc(one, sizeof *counted); /* type: alarm_t[]; wrappers: 0 */
    keep(counted);
    struct session **grown = reallocarray(NULL, one, sizeof *grown); /* type: struct session *[]; wrappers: 0 */
    keep(grown);
    char **words = calloc(five, sizeof *words); /* type: char *[]; wrappers: 0 */
    keep(words);
    uint8_t *bytes = malloc(five); /* type: uint8_t[]; wrappers: 0 */
    keep(bytes);
    unsigned long(*rows)[3] = malloc(two * sizeof *rows); /* type: unsigned long[][3]; wrappers: 0 */
    keep(rows);
}

SITE void places(struct polygon *shape, int index)
{
    shape->points = calloc(five, sizeof *shape->points);   /* type: struct point[]; wrappers: 0 */
    shape->extra.weights = malloc(five * sizeof(float));   /* type: float[]; wrappers: 0 */
    shape->owners[index] = malloc(sizeof(struct session)); /* type: struct session; wrappers: 0 */
    origin = malloc(sizeof *origin);                       /* type: struct point; wrappers: 0 */
    alarms[index] = malloc(sizeof(alarm_t));               /* type: alarm_t; wrappers: 0 */
    shape->corners = 5;
}

SITE void wrapped(void)
{
    struct session *session = xmalloc(sizeof *session); /* type: struct session; wrappers: 1 */
    keep(session);
    struct point *point = xzalloc(sizeof *point); /* type: struct point; wrappers: 2 */
    keep(point);
    alarm_t *alarm = counted_alloc(sizeof *alarm); /* type: alarm_t; wrappers: 1 */
    keep(alarm);
    struct point *old = (struct point *)old_alloc(sizeof *old); /* type: struct point; wrappers: 1 */
    keep(old);
    struct text_object *text = (void *)object_alloc(sizeof *text); /* type: struct text_object; wrappers: 0 */
    keep(text);
    keep(xmalloc(five)); /* type: none; wrappers: 1 */
}

SITE void out_parameters(struct polygon *shape)
{
    double *aligned;
    if (posix_memalign((void **)&aligned, 64, five * sizeof *aligned) == 0) /* type: double[]; wrappers: 0 */
        keep(aligned);
    if (posix_memalign((void **)&shape->points, 64, 48) == 0) /* type: struct point[]; wrappers: 0 */
        keep(shape);
    struct session *session;
    if (alloc_into(sizeof *session, (void **)&session) == 0) /* type: struct session; wrappers: 1 */
        keep(session);
}

SITE void texts(const char *name)
{
    keep(strdup(name)); /* type: char[]; wrappers: 1 */
    char *formatted;
    if (asprintf(&formatted, "%s %zu", name, five) > 0) /* type: char[] */
        keep(formatted);
}

int main(int count, char **arguments)
{
    static struct polygon shape;
    scalars();
    arrays();
    places(&shape, count);
    wrapped();
    out_parameters(&shape);
    texts(arguments[count] ? "never" : "name");
    return 0;
}
