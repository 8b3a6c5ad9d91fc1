/* Figures, quoting and function names, at their edges. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>

#include "viewer/model/names.h"
#include "viewer/model/text.h"

static struct arena arena;

static void test_figures(void **state)
{
    (void)state;
    assert_string_equal(text_count(999).text, "999");
    assert_string_equal(text_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
    assert_string_equal(text_bytes(1023).text, "1023 B");
    assert_string_equal(text_bytes((1 << 20) - 1).text, "1.0 MiB");
    assert_string_equal(text_bytes(512 << 10).text, "512 KiB");
    assert_string_equal(text_bytes(UINT64_MAX).text, "16.0 EiB");
    assert_string_equal(text_rounded(2100000).text, "2.1 M");
    assert_string_equal(text_duration(999999).text, "1.00 s");
    assert_string_equal(text_duration(725000000).text, "12m05s");
}

static void test_numbers_with_units(void **state)
{
    (void)state;
    uint64_t number;
    assert_true(text_parse_duration("1.5", &number) && number == 1500000);
    assert_true(text_parse_duration(".25 ms", &number) && number == 250);
    assert_true(text_parse_bytes("1.5kib", &number) && number == 1536);
    for (const char **bad = (const char *[]){"", ".", "s", "-1s", "1x", "1e3", "99999999999999999999h", NULL}; *bad;
         bad++)
        assert_false(text_parse_duration(*bad, &number));
}

static void test_a_shell_reads_a_quoted_word_back(void **state)
{
    (void)state;
    static const char *const words[] = {
        "plain.trail", "", "a b", "it's", "$(x) `y` \\ * ~ #", "tab\t'\\1\033\xff\xc3\xa9"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        const char *word = text_shell(words[i], &arena), *script = arena_format(&arena, "printf %%s %s", word);
        assert_ptr_equal(text_safe(word, &arena), word);
        setenv("SCRIPT", script, 1);
        FILE *shell = popen("bash -c \"$SCRIPT\"", "r");
        char read[64] = {0};
        assert_true(fread(read, 1, sizeof read - 1, shell) < sizeof read - 1);
        assert_int_equal(pclose(shell), 0);
        assert_string_equal(read, words[i]);
    }
}

static void test_malformed_utf8_is_escaped(void **state)
{
    (void)state;
    assert_string_equal(text_safe("\xc0\x9b \xed\xa0\x80 \xf0\x9f\x90\x8c \xe2\x82", &arena),
                        "\\xc0\\x9b \\xed\\xa0\\x80 \xf0\x9f\x90\x8c \\xe2\\x82");
    assert_string_equal(text_ascii("\xc3\xa9", &arena), "\\xc3\\xa9");
}

static void test_short_forms_of_names(void **state)
{
    (void)state;
    static const char *const names[][3] = {
        {"parse.constprop.0", "parse", "parse"},
        {"(anonymous namespace)::Pool::take(std::pair<int, int>) const", "(anonymous namespace)::Pool::take", "take"},
        {"std::vector<a::b>* geo::make<a::b, 3>(int) [clone .cold]", "geo::make<a::b, 3>", "make<a::b, 3>"},
        {"operator new[](unsigned long)", "operator new[]", "operator new[]"},
        {"bool a::operator< <int>(x<int>)", "a::operator< <int>", "operator< <int>"},
        {"run(int)::{lambda(int)#1}::operator()(int) const", "run(int)::{lambda(int)#1}::operator()", "operator()"},
        {"operator_table", "operator_table", "operator_table"},
        {"<alloc::vec::Vec<T> as core::clone::Clone>::clone", "<alloc::vec::Vec<T> as core::clone::Clone>::clone",
         "clone"},
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        assert_string_equal(name_qualified(names[i][0], &arena), names[i][1]);
        assert_string_equal(name_bare(names[i][0], &arena), names[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_figures),
        cmocka_unit_test(test_numbers_with_units),
        cmocka_unit_test(test_a_shell_reads_a_quoted_word_back),
        cmocka_unit_test(test_malformed_utf8_is_escaped),
        cmocka_unit_test(test_short_forms_of_names),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
