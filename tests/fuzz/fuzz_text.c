/* UTF-8, and users' text on a terminal and in HTML. */
#include "fuzz.h"

#include "base/utf8.h"
#include "text/escape.h"
#include "text/sheet.h"

const int fuzz_rounds = 3000;
const rc_span fuzz_seeds[] = {
    SEED("plain words  with blanks "),
    SEED("é模型\xf0\x9f\x98\x80 e\xcc\x81"),
    SEED("<script a=\"'\">&amp;\x1b[2J\r\n\xc2\x9b\xe2\x80\xae\xe2\x80\xac"),
    SEED("\xc0\x80\xed\xa0\x80\xf4\x90\x80\x80\xf8\x88\x80\x80\x80\xe2\x82"),
    {0},
};

static void check_decoding(const char *text, size_t length)
{
    for (size_t at = 0; at < length; at++) {
        uint32_t code;
        size_t shortest = 1;
        while (shortest <= rc_min(4, length - at) && !fuzz_is_utf8(text + at, shortest, false))
            shortest++;
        require(rc_utf8_decode(text + at, &code) ==
                (shortest > rc_min(4, length - at) ? 0 : shortest));
    }
}

static size_t count_of(const rc_buffer *text, char wanted)
{
    size_t count = 0;
    for (size_t i = 0; i < text->length; i++)
        count += text->data[i] == wanted;
    return count;
}

static rc_buffer render(const char *text, rc_status (*renderer)(const rc_sheet *, rc_buffer *))
{
    rc_sheet sheet = {0};
    rc_buffer out = {0};
    rc_sheet_title(&sheet, "t%s", text);
    rc_sheet_header(&sheet, "lrc", (const char *const[]){text, text, "end"});
    rc_sheet_note(&sheet, text, "%s.", text);
    require(renderer(&sheet, &out) == RC_OK && fuzz_is_utf8(out.data, out.length, false));
    rc_sheet_free(&sheet);
    return out;
}

/* Whatever the text, the page has the same tags and attributes. */
static void check_sheets(const char *text)
{
    rc_buffer plain = render("", rc_sheet_to_html);
    rc_buffer html = render(text, rc_sheet_to_html);
    rc_buffer lines = render(text, rc_sheet_to_text);
    for (const char *mark = "<>\"'"; *mark; mark++)
        require(count_of(&html, *mark) == count_of(&plain, *mark));
    require(count_of(&lines, '\x1b') + count_of(&lines, '\r') == 0);
    rc_buffer_free(&plain);
    rc_buffer_free(&html);
    rc_buffer_free(&lines);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    size_t length = strlen(text);
    check_decoding(text, length);
    rc_buffer once = {0};
    rc_buffer twice = {0};
    rc_escape_controls(&once, text);
    rc_escape_controls(&twice, rc_buffer_text(&once));
    require(fuzz_is_utf8(once.data, once.length, true) && once.length >= length);
    /* NOLINTNEXTLINE(misc-misleading-bidirectional): it would turn the line round */
    require(!strstr(rc_buffer_text(&once), "\xe2\x80\xae"));
    require(strcmp(rc_buffer_text(&once), rc_buffer_text(&twice)) == 0);
    require(rc_text_width(text, length) <= length);
    fuzz_accepted += once.length == length;
    check_sheets(text);
    rc_buffer_free(&once);
    rc_buffer_free(&twice);
    free(text);
    return 0;
}
