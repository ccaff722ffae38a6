#include "support.h"

#include "base/size.h"

#include <string.h>

static uint64_t limit_of(const char *text)
{
    uint64_t bytes = 0;
    assert_null(rc_size_parse_limit(text, rc_known(1000 * RC_MIB), &bytes));
    return bytes;
}

static void every_spelling_means_powers_of_1024(void **state)
{
    (void)state;
    const char *eights[] = {"8G", "8gb", "8 GiB", "8Gi", " 8.0g ", "8192M", "8589934592"};
    for (size_t i = 0; i < RC_COUNT(eights); i++)
        assert_int_equal(limit_of(eights[i]), 8 * RC_GIB);
    assert_int_equal(limit_of("1.5G"), 1536 * RC_MIB);
    assert_int_equal(limit_of(".5k"), 512);
    assert_int_equal(limit_of("90%"), 900 * RC_MIB);
    assert_int_equal(limit_of("1.000000000000000000000000000000000001T"), 1024 * RC_GIB);
}

static void what_is_ambiguous_is_refused_with_the_cause(void **state)
{
    (void)state;
    const char *cases[][2] = {
        {"1,500M", "comma"}, {"-1G", "negative"}, {"8", "no unit"},        {"", "number"},
        {"G", "number"},     {".", "number"},     {"1e9", "unit"},         {"8GG", "unit"},
        {"1.2.3G", "unit"},  {"0G", "of 0"},      {"101%", "above"},       {"1.5", "fraction"},
        {"nan", "number"},   {"0x10", "unit"},    {"9999999P", "machine"},
    };
    uint64_t bytes;
    for (size_t i = 0; i < RC_COUNT(cases); i++) {
        const char *problem = rc_size_parse_limit(cases[i][0], rc_known(RC_GIB), &bytes);
        assert_non_null(problem);
        assert_non_null(strstr(problem, cases[i][1]));
    }
    assert_string_equal(rc_size_parse_limit("50%", RC_UNKNOWN, &bytes),
                        "the total that it would be a share of is not known here");
    assert_non_null(rc_size_parse("50%", &bytes));
    assert_null(rc_size_parse("8", &bytes));
    assert_int_equal(bytes, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_means_powers_of_1024),
        cmocka_unit_test(what_is_ambiguous_is_refused_with_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
