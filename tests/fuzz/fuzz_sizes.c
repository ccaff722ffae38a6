/* Sizes and limits, against a regular expression and strtold(). */
#include "fuzz.h"

#include "base/size.h"

#include <ctype.h>
#include <math.h>
#include <regex.h>

const int fuzz_rounds = 5000;
const rc_span fuzz_seeds[] = {
    SEED("8G"),   SEED(" 1.5 GiB "), SEED("512mb"),
    SEED("90%"),  SEED("4096"),      SEED(".5t"),
    SEED("1,5G"), SEED("4096.00P"),  SEED("0.00000000000000000000001P"),
    {0},
};

#define WHOLE_BYTES (16 * RC_GIB)

/* Negative if the text is no size. */
static long double model(const char *text)
{
    static regex_t form;
    static bool ready;
    ready = ready ||
            !regcomp(&form, "^[ \t]*([0-9]+\\.?[0-9]*|\\.[0-9]+)[ \t]*(%|([kmgtp]i?)?b?)[ \t]*$",
                     REG_EXTENDED | REG_ICASE);
    regmatch_t parts[4];
    if (regexec(&form, text, RC_COUNT(parts), parts, 0) != 0)
        return -1;
    long double number = strtold(text, NULL);
    if (text[parts[2].rm_so] == '%')
        return number / 100 * WHOLE_BYTES;
    static const char units[] = " kmgtp";
    int unit = parts[3].rm_so < 0 ? ' ' : tolower(text[parts[3].rm_so]);
    return ldexpl(number, 10 * (int)(strchr(units, unit) - units));
}

static bool agrees(uint64_t bytes, long double expected)
{
    return expected >= 0 && fabsl((long double)bytes - expected) <= 1 + expected / 1e12L;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    long double expected = model(text);
    uint64_t bytes;
    if (!rc_size_parse(text, &bytes)) {
        fuzz_accepted++;
        require(agrees(bytes, expected) && !strchr(text, '%'));
    } else {
        require(expected < 0 || expected >= 0x1p62L || strpbrk(text, ".%"));
    }
    if (!rc_size_parse_limit(text, rc_known(WHOLE_BYTES), &bytes))
        require(agrees(bytes, expected) && bytes > 0);
    require(rc_size_parse_limit(text, RC_UNKNOWN, &bytes) || !strchr(text, '%'));
    free(text);
    return 0;
}
