/* A log's cells: what is written reads back as it was, and a locale's number as a number. */
#include "fuzz.h"

#include "log/scan.h"
#include "log/spell.h"

#include <math.h>

const int fuzz_rounds = 10000;
const rc_span fuzz_seeds[] = {
    SEED("text"),
    SEED("=A1, \"b\"\r\n"),
    SEED("'marked "),
    SEED("-1.234.567,5e-3"),
    SEED("1 234.5"),
    SEED("TRUE"),
    SEED("[1]"),
    SEED("''-Infinity"),
    SEED("\xff\\\t"),
    SEED("\xef\xbb\xbfx"),
    SEED("1\xc2\xa0"
         "000"),
    {0},
};

static void check_csv(const char *text)
{
    rc_buffer line = {0};
    rc_buffer back = {0};
    rc_spell_csv(&line, rc_datum_text(text));
    size_t length = line.length;
    require(fuzz_is_utf8(line.data, length, false));
    bool quoted = line.data[0] == '"';
    require(!strchr("=+-@", line.data[quoted]));
    rc_cell_kind kind =
        rc_cell_classify((rc_span){line.data + quoted, length - 2 * (size_t)quoted});
    require(kind == RC_CELL_TEXT || kind == RC_CELL_MARKED);

    rc_buffer_add(&line, ",next");
    rc_span rest = {line.data, line.length};
    rc_span cell;
    require(rc_line_take_cell(&rest, &cell) && cell.length == length && rc_span_is(rest, "next"));
    rc_cell_unquote(cell, &back);
    if (fuzz_is_utf8(text, strlen(text), false))
        require(strcmp(rc_buffer_text(&back), text) == 0);
    rc_buffer_free(&line);
    rc_buffer_free(&back);
}

static void check_json(const char *text)
{
    rc_buffer json = {0};
    rc_spell_json(&json, rc_datum_text(text));
    require(fuzz_is_utf8(json.data, json.length, false) && json.data[0] == '"');
    size_t at = 1;
    for (; json.data[at] != '"'; at++) {
        require((unsigned char)json.data[at] >= ' ');
        if (json.data[at] != '\\')
            continue;
        at++;
        require(json.data[at] && strchr("\"\\nu", json.data[at]));
    }
    require(at + 1 == json.length);
    rc_buffer_free(&json);
}

static void check_real(double real)
{
    rc_buffer cell = {0};
    rc_spell_csv(&cell, rc_datum_real(real));
    require(rc_cell_classify((rc_span){cell.data, cell.length}) == RC_CELL_REAL);
    require(isnan(real) || strtod(cell.data, NULL) == real);
    rc_buffer_free(&cell);
}

static bool is_number(const char *text)
{
    char *end;
    (void)strtod(text, &end);
    return end > text && !*end;
}

static void check_number(rc_span cell, const char *text)
{
    rc_cell_kind kind = rc_cell_classify(cell);
    if (kind == RC_CELL_INTEGER || kind == RC_CELL_REAL)
        require(is_number(text));
    rc_datum number = rc_cell_short_number(cell);
    if (number.kind == RC_DATUM_INTEGER)
        require(kind == RC_CELL_INTEGER && number.integer == strtoll(text, NULL, 10));
    if (number.kind == RC_DATUM_REAL)
        require(kind == RC_CELL_REAL && number.real == strtod(text, NULL));
    if (kind != RC_CELL_FIGURES && kind != RC_CELL_INTEGER && kind != RC_CELL_REAL)
        return;
    char *out = fuzz_text((const uint8_t *)cell.text, cell.length);
    for (const char *point = ".,"; *point; point++) {
        bool read = rc_cell_delocalise(cell, *point, out);
        require(!read || is_number(out));
        fuzz_accepted += read;
    }
    free(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    rc_span input = {(const char *)data, size};
    check_csv(text);
    check_json(text);
    check_number(input, text);
    double real;
    memcpy(&real, &(uint64_t){fuzz_take(&input, sizeof real)}, sizeof real);
    check_real(real);
    free(text);
    return 0;
}
