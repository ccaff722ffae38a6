#include "cli/say.h"

#include "os/terminal.h"
#include "text/escape.h"

#include <errno.h>
#include <string.h>

static uint64_t told_shortages;

bool rc_say_shortage(void)
{
    static const char line[] = "reclaim: out of memory, so messages and figures may be missing.\n";
    if (told_shortages == rc_shortages())
        return false;
    told_shortages = rc_shortages();
    rc_os_stream_write(RC_STANDARD_ERROR, line, strlen(line));
    return true;
}

static void say_text(rc_buffer *text)
{
    rc_buffer_add(text, "\n");
    if (!text->failed)
        rc_os_stream_write(RC_STANDARD_ERROR, text->data, text->length);
    rc_buffer_free(text);
    rc_say_shortage();
}

void rc_say(const char *format, ...)
{
    rc_buffer line = {0};
    rc_buffer_add(&line, "reclaim: ");
    va_list values;
    va_start(values, format);
    rc_escape_formatted(&line, format, values);
    va_end(values);
    say_text(&line);
}

void rc_say_sheet(rc_sheet *sheet)
{
    rc_buffer text = {0};
    rc_sheet_to_text(sheet, &text);
    rc_sheet_free(sheet);
    say_text(&text);
}

bool rc_print_more(rc_buffer *text, int *status)
{
    bool cut = rc_say_shortage() || text->failed; /* any of its parts may have been */
    int error = cut ? ENOMEM : rc_os_stream_write(RC_STANDARD_OUTPUT, text->data, text->length);
    rc_buffer_free(text);
    *status = error && error != EPIPE;
    if (*status && !cut)
        rc_say("can't write to standard output: %s.", strerror(error));
    return !error;
}

int rc_print(rc_buffer *text)
{
    int status;
    rc_print_more(text, &status);
    return status;
}
