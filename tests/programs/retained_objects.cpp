// Keeps objects alive through standard containers, and through pointers to their base class.
#include <map>
#include <memory>
#include <string>
#include <vector>

#define SITE __attribute__((noinline))

namespace geo
{
struct Shape {
    virtual ~Shape() = default;
};

struct Square : Shape {
    std::string caption;
};

struct Scene {
    std::vector<std::unique_ptr<Shape>> shapes;
    std::map<int, Shape *> by_id;
};

Scene *scene;
} // namespace geo

SITE void add_square()
{
    geo::scene->shapes.emplace_back(new geo::Square);
}

SITE void add_caption()
{
    static_cast<geo::Square &>(*geo::scene->shapes[0]).caption.assign(100, 'x');
    __asm__ volatile("");
}

SITE void add_by_id()
{
    geo::scene->by_id[1] = new geo::Square;
}

int main()
{
    geo::scene = new geo::Scene;
    add_square();
    add_caption();
    add_by_id();
    return 0;
}
