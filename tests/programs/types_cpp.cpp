// Every allocation is marked with its type as written here.
#include <list>
#include <memory>
#include <set>
#include <string>
#include <vector>

#define SITE __attribute__((noinline))

void *volatile sink;
volatile int five = 5;

namespace geo
{
struct Shape {
    virtual ~Shape() = default;
    virtual double area() const = 0;
};

struct Circle : Shape {
    double radius = 1;
    double area() const override
    {
        return 3 * radius * radius;
    }
};

struct Ring : Circle {
    double area() const override
    {
        return 0;
    }
};

struct Label {
    SITE explicit Label(int size) : size(size)
    {
    }
    std::string text;
    int size;
};

template <typename T> struct Box {
    T contents{};
    struct Corner {
        T x, y;
    };
};
} // namespace geo

SITE void keep(void *block)
{
    sink = block;
}

SITE void keep_shape(geo::Shape *shape)
{
    sink = shape;
}

SITE void keep_box([[maybe_unused]] int count, geo::Box<short> *box)
{
    sink = box;
}

SITE void objects()
{
    keep_box(five, new geo::Box<short>);     // type: geo::Box<short>
    keep_shape(new geo::Circle);             // type: geo::Circle
    keep_shape(new geo::Ring);               // type: geo::Ring
    keep(new geo::Label(five));              // type: geo::Label
    auto *box = new geo::Box<unsigned long>; // type: geo::Box<unsigned long>
    keep(box);
    auto *corner = new geo::Box<float>::Corner; // type: geo::Box<float>::Corner
    keep(corner);
    auto *numbers = new int[five]; // type: int[]
    keep(numbers);
    auto *names = new std::string[five]; // type: std::string[]
    keep(names);
    auto owned = std::make_unique<geo::Circle>(); // type: geo::Circle
    keep(owned.release());
    keep(std::make_unique<geo::Box<float>>().release()); // type: geo::Box<float>
    keep(std::make_unique<double[]>(five).release());    // type: double[]
}

SITE void containers()
{
    static auto &radii = *new std::vector<double>;
    radii.push_back(+five); // type: double[]
    static auto &boxes = *new std::vector<geo::Box<int> *>(1);
    boxes.clear();
    boxes.push_back(new geo::Box<int>); // type: geo::Box<int>
    static auto &ages = *new std::set<long>;
    ages.insert(+five); // type: std::_Rb_tree_node<long>
    static auto &queue = *new std::list<short>;
    queue.push_back(1); // type: std::_List_node<short>
    static auto &line = *new std::string;
    line.append(five * 20, 'x'); // type: char[]
    keep(&line);
}

int main()
{
    objects();
    containers();
    return 0;
}
