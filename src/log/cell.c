#include "log/cell.h"

#include "log/spell.h"

#include <float.h>

bool rc_span_is(rc_span span, const char *word)
{
    return span.length == strlen(word) && memcmp(span.text, word, span.length) == 0;
}

bool rc_span_ends_with(rc_span span, const char *word)
{
    size_t length = strlen(word);
    return span.length >= length && memcmp(span.text + span.length - length, word, length) == 0;
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

rc_span rc_span_trim(rc_span span)
{
    while (span.length && is_blank(span.text[0]))
        span = (rc_span){span.text + 1, span.length - 1};
    while (span.length && is_blank(span.text[span.length - 1]))
        span.length--;
    return span;
}

/* In any case. `word` is in small letters. */
static bool reads(rc_span span, const char *word)
{
    size_t i = 0;
    while (i < span.length && word[i] && (span.text[i] | 0x20) == word[i])
        i++;
    return i == span.length && !word[i];
}

/* Each moves *rest past what it finds at the start. */
static bool skip(rc_span *rest, const char *prefix)
{
    size_t length = strlen(prefix);
    if (rest->length < length || memcmp(rest->text, prefix, length) != 0)
        return false;
    *rest = (rc_span){rest->text + length, rest->length - length};
    return true;
}

static size_t skip_digits(rc_span *rest)
{
    size_t count = 0;
    while (count < rest->length && rest->text[count] >= '0' && rest->text[count] <= '9')
        count++;
    *rest = (rc_span){rest->text + count, rest->length - count};
    return count;
}

static bool skip_sign(rc_span *rest)
{
    return skip(rest, "-") || skip(rest, "+");
}

/* A comma, or what some locale groups digits with: two of them are spaces that don't break. */
static bool skip_separator(rc_span *rest)
{
    static const char *const separators[] = {",", " ", "'", "\xc2\xa0", "\xe2\x80\xaf"};
    for (size_t i = 0; i < RC_COUNT(separators); i++)
        if (skip(rest, separators[i]))
            return true;
    return false;
}

static rc_cell_kind classify_number(rc_span rest)
{
    skip_sign(&rest);
    size_t digits = skip_digits(&rest);
    if (!rest.length)
        return digits ? RC_CELL_INTEGER : RC_CELL_TEXT;
    if (!digits && (reads(rest, "nan") || reads(rest, "inf") || reads(rest, "infinity")))
        return RC_CELL_REAL;
    size_t points = 0;
    size_t others = 0;
    for (;; digits += skip_digits(&rest)) {
        if (skip(&rest, "."))
            points++;
        else if (digits && skip_separator(&rest))
            others++;
        else
            break;
    }
    if (skip(&rest, "e") || skip(&rest, "E")) {
        skip_sign(&rest);
        digits = skip_digits(&rest) ? digits : 0;
    }
    if (!digits || rest.length)
        return RC_CELL_TEXT;
    return others || points > 1 ? RC_CELL_FIGURES : RC_CELL_REAL;
}

rc_cell_kind rc_cell_classify(rc_span cell)
{
    if (!cell.length)
        return RC_CELL_EMPTY;
    char first = cell.text[0];
    char last = cell.text[cell.length - 1];
    if (first == RC_TEXT_MARK)
        return RC_CELL_MARKED;
    if ((first == '[' && last == ']') || (first == '{' && last == '}'))
        return RC_CELL_JSON;
    if (reads(cell, "true"))
        return RC_CELL_TRUE;
    return reads(cell, "false") ? RC_CELL_FALSE : classify_number(cell);
}

rc_datum rc_cell_short_number(rc_span cell)
{
    bool negative = skip(&cell, "-");
    if (!cell.length || cell.length > DBL_DIG + 1)
        return RC_NO_DATUM;
    int64_t digits = 0;
    int64_t scale = 0; /* until the point */
    for (size_t i = 0; i < cell.length; i++) {
        if (cell.text[i] >= '0' && cell.text[i] <= '9') {
            digits = digits * 10 + (cell.text[i] - '0');
            scale *= 10;
        } else if (cell.text[i] == '.' && i && !scale) {
            scale = 1;
        } else {
            return RC_NO_DATUM;
        }
    }
    if (!scale)
        return cell.length > DBL_DIG ? RC_NO_DATUM : rc_datum_integer(negative ? -digits : digits);
    /* Both are exact as doubles, so only the quotient is rounded: once, unless it is wider. */
    double real = (double)digits / (double)scale;
    return FLT_EVAL_METHOD == 0 ? rc_datum_real(negative ? -real : real) : RC_NO_DATUM;
}

static char *copy_passed(char *out, rc_span before, rc_span after)
{
    size_t count = before.length - after.length;
    return (char *)memcpy(out, before.text, count) + count;
}

bool rc_cell_delocalise(rc_span cell, char point, char *out)
{
    const char decimal[] = {point, '\0'};
    rc_span rest = cell;
    skip_sign(&rest);
    bool from_zero = rest.length && rest.text[0] == '0';
    size_t digits = skip_digits(&rest);
    out = copy_passed(out, cell, rest);
    while (rest.length && rest.text[0] != point && (skip(&rest, ".") || skip_separator(&rest))) {
        rc_span group = rest;
        if (from_zero || digits < 1 || digits > 3 || (digits = skip_digits(&rest)) != 3)
            return false;
        out = copy_passed(out, group, rest);
    }
    if (skip(&rest, decimal))
        *out++ = '.';
    *copy_passed(out, rest, (rc_span){0}) = '\0';
    return strspn(out, "0123456789eE+-") == rest.length;
}

bool rc_cell_is_whole(rc_span column, rc_span cell)
{
    rc_cell_kind kind = rc_cell_classify(cell);
    if (kind == RC_CELL_TRUE || kind == RC_CELL_FALSE)
        return true;
    if (rc_span_is(column, "exact"))
        return false;
    /* A percentage of ours has one decimal. An empty cell at least says nothing untrue. */
    bool has_decimal = kind == RC_CELL_REAL && !rc_span_ends_with(cell, ".");
    return kind == RC_CELL_EMPTY || (has_decimal && rc_span_ends_with(column, "_percent"));
}
