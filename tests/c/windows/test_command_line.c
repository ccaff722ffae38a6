#include "support.h"

#include "os/windows/command_line.h"

static void assert_split(const char *line, const char *expected_with_bars)
{
    rc_buffer words = {0};
    rc_win_split(line, &words);
    for (size_t i = 0; i < words.length; i++)
        if (!words.data[i])
            words.data[i] = '|';
    assert_string_equal(rc_buffer_text(&words), expected_with_bars);
    rc_buffer_free(&words);
}

static void lines_are_split_as_the_c_runtime_does(void **state)
{
    (void)state;
    assert_split("", "");
    assert_split("\"C:\\a b\\\" \t x ", "C:\\a b\\|x|");
    assert_split("p \"\" a\\\\b \"c d\"e", "p||a\\\\b|c de|");
    assert_split("p a\\\"b a\\\\\"b c\" a\\\\\\\"b", "p|a\"b|a\\b c|a\\\"b|");
    assert_split("p \"a\"\"b c", "p|a\"b c|");
    assert_split("p a\\", "p|a\\|");
}

static void any_word_is_read_back_as_it_was(void **state)
{
    (void)state;
    static const char letters[] = "a \"\\";
    for (unsigned code = 1; code < 1 << 13; code++) {
        char word[8] = {0};
        for (unsigned rest = code, i = 0; rest > 3; rest /= 4)
            word[i++] = letters[rest % 4];
        rc_buffer line = {0};
        rc_buffer expected = {0};
        rc_buffer_add(&line, "p ");
        rc_win_quote(word, &line);
        rc_buffer_add(&line, " z");
        rc_buffer_printf(&expected, "p|%s|z|", word);
        assert_split(line.data, expected.data);
        rc_buffer_free(&line);
        rc_buffer_free(&expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_are_split_as_the_c_runtime_does),
        cmocka_unit_test(any_word_is_read_back_as_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
