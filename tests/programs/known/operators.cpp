// Every form of new is recorded and matches its delete, and running out of memory works as C++ says.
//
// expect: leak_each_new definite 8 768
// expect: pair_each_form none
// expect: leak_after_exhaustion definite 1 1401
// flags: -std=c++17
// flags: -std=c++17 -static-libstdc++
// flags: -std=c++17 -DREPLACED
#include <new>

#include "known.h"

static int replaced_calls, handler_calls;
static volatile size_t too_much = SIZE_MAX / 4;

#ifdef REPLACED
SITE void *operator new(size_t size)
{
    replaced_calls++;
    void *block;
    while (!(block = malloc(size)))
        std::get_new_handler() ? std::get_new_handler()() : throw std::bad_alloc();
    return block;
}
SITE void operator delete(void *block) noexcept
{
    replaced_calls--;
    free(block);
}
#endif

extern "C" {
const auto wide = std::align_val_t(64);

SITE void leak_each_new()
{
    USE(operator new(64));
    USE(operator new(64, std::nothrow));
    USE(operator new(128, wide));
    USE(operator new(128, wide, std::nothrow));
    USE(operator new[](64));
    USE(operator new[](64, std::nothrow));
    USE(operator new[](128, wide));
    USE(operator new[](128, wide, std::nothrow));
}

static SITE void *used(void *block)
{
    return block;
}

SITE void pair_each_form()
{
    operator delete(used(operator new(8)));
    operator delete(used(operator new(8)), 8);
    operator delete(used(operator new(8, std::nothrow)), std::nothrow);
    operator delete(used(operator new(8, wide)), 8, wide);
    operator delete[](used(operator new[](8)));
    operator delete[](used(operator new[](8)), 8);
    operator delete[](used(operator new[](8, wide)), wide);
    MUST(replaced_calls == 0);
}

SITE void leak_after_exhaustion()
{
    USE(new char[1401]);
}
}

int main()
{
    pair_each_form();
    leak_each_new();
    MUST(!operator new(too_much, std::nothrow));
    std::set_new_handler([] {
        if (++handler_calls == 2)
            std::set_new_handler(nullptr);
    });
    try {
        USE(operator new(too_much));
    } catch (const std::bad_alloc &) {
        leak_after_exhaustion();
    }
    MUST(handler_calls == 2);
    return 0;
}
