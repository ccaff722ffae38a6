#include "base/size.h"

#include <string.h>

#define MOST_BYTES 0x1p62

typedef struct {
    double number;
    uint64_t unit_bytes; /* 0: none was given */
    bool percent;
} quantity;

static char lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

/* Not strtod, which follows the locale and takes "nan" and "0x10". NULL: there are no digits. */
static const char *read_number(const char *text, double *number)
{
    double scale = 1;
    bool fraction = false;
    bool any = false;
    for (*number = 0; (*text >= '0' && *text <= '9') || (*text == '.' && !fraction); text++) {
        if (*text == '.') {
            fraction = true;
        } else if (scale < MOST_BYTES) {
            any = true;
            *number = *number * 10 + (*text - '0');
            scale *= fraction ? 10 : 1;
        }
    }
    *number /= scale;
    return any ? text : NULL;
}

static const char *read_unit(const char *text, quantity *out)
{
    static const char prefixes[] = "kmgtp";
    const char *prefix = *text ? strchr(prefixes, lower(*text)) : NULL;
    if (*text == '%') {
        out->percent = true;
        return text + 1;
    }
    if (prefix) {
        out->unit_bytes = RC_KIB << 10 * (prefix - prefixes);
        text += lower(text[1]) == 'i' ? 2 : 1;
    }
    if (lower(*text) != 'b')
        return text;
    out->unit_bytes = rc_max(out->unit_bytes, 1);
    return text + 1;
}

static const char *read_quantity(const char *text, quantity *out)
{
    *out = (quantity){0};
    text = skip_blanks(text);
    if (*text == '-')
        return "a size can't be negative";
    if (strchr(text, ','))
        return "a comma could mean thousands or a fraction; write 1500M or 1.5G";
    text = read_number(text, &out->number);
    if (!text)
        return "a size starts with a number, as in 8G";
    if (*skip_blanks(read_unit(skip_blanks(text), out)))
        return "the unit is not one of K, M, G, T and P";
    return NULL;
}

static const char *to_bytes(quantity size, uint64_t *bytes)
{
    double exact = size.number * (double)rc_max(size.unit_bytes, 1);
    if (exact > MOST_BYTES)
        return "no machine has that much";
    *bytes = (uint64_t)exact;
    if (size.unit_bytes <= 1 && (double)*bytes < exact)
        return "a fraction needs a unit, as in 1.5G";
    return NULL;
}

const char *rc_size_parse(const char *text, uint64_t *bytes)
{
    quantity size;
    const char *problem = read_quantity(text, &size);
    if (!problem && size.percent)
        return "only a limit can be a percentage";
    return problem ? problem : to_bytes(size, bytes);
}

const char *rc_size_parse_limit(const char *text, rc_reading whole_bytes, uint64_t *bytes)
{
    quantity size;
    const char *problem = read_quantity(text, &size);
    if (problem)
        return problem;
    if (size.percent) {
        if (size.number > 100)
            return "a percentage can't be above 100";
        if (!whole_bytes.valid)
            return "the total that it would be a share of is not known here";
        size = (quantity){.number = size.number / 100, .unit_bytes = whole_bytes.value};
    }
    problem = to_bytes(size, bytes);
    if (!problem && !size.unit_bytes && *bytes < RC_MIB)
        return "with no unit that is bytes; add one, as in 8G";
    return problem || *bytes ? problem : "nothing can run under a limit of 0";
}
