// Leaks through every kind of frame that suppression entries spell in their own way.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <malloc.h>
#include <map>
#include <pthread.h>
#include <string>
#include <vector>

static void *volatile sink;

namespace geo
{
template <typename Unit> struct Path {
    std::vector<Unit> points;
    std::map<int, std::string> names;

    explicit Path(int count) : points(count)
    {
        names[count] = "a name that is too long to be kept in place";
    }
};
} // namespace geo

static inline __attribute__((always_inline)) void *inlined(size_t size)
{
    return malloc(size);
}

__attribute__((noinline)) static void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        sink = malloc(9);
    sink = nullptr;
}

static void *in_thread(void *)
{
    sink = strdup("made by a thread");
    return sink = nullptr;
}

__attribute__((noinline)) static void leak_all()
{
    void *block = nullptr;
    char *text = nullptr;
    sink = inlined(10);
    sink = calloc(2, 11);
    sink = realloc(sink = nullptr, 12);
    sink = realloc(sink = malloc(1), 13);
    sink = reallocarray(nullptr, 2, 14);
    sink = aligned_alloc(64, 128);
    sink = memalign(64, 15);
    sink = valloc(16);
    sink = posix_memalign(&block, 64, 17) ? nullptr : block;
    sink = asprintf(&text, "%d", 18) < 0 ? nullptr : text;
    sink = new int[19];
    sink = new (std::nothrow) long;
    sink = new geo::Path<double>(20);
    [] { sink = new char[21]; }();
    descend(30);
}

int main()
{
    pthread_t thread;
    pthread_create(&thread, nullptr, in_thread, nullptr);
    pthread_join(thread, nullptr);
    leak_all();
    return 0;
}
