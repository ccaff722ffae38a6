#include "os/terminal.h"

#include "os/os.h"
#include "os/windows/win32.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_EVENTS = 64, CLOSING_PATIENCE_MS = 4000 };

static HANDLE breaks;
static bool has_screen;
static bool has_keys;
static DWORD users_key_modes;

static HANDLE output(void)
{
    return GetStdHandle(STD_OUTPUT_HANDLE);
}

static HANDLE input(void)
{
    return GetStdHandle(STD_INPUT_HANDLE);
}

static bool is_console(HANDLE stream)
{
    DWORD modes;
    return GetConsoleMode(stream, &modes);
}

/* A console would read bytes by its code page. Escapes are obeyed only for as long as we write. */
static int write_to_console(HANDLE console, const char *bytes, size_t count)
{
    wchar_t *text = calloc(count + 1, sizeof *text);
    DWORD modes;
    if (!text || !GetConsoleMode(console, &modes)) {
        free(text);
        return rc_win_errno();
    }
    DWORD length = (DWORD)MultiByteToWideChar(CP_UTF8, 0, bytes, (int)count, text, (int)count);
    bool has_escapes = memchr(bytes, '\033', count);
    if (has_escapes)
        SetConsoleMode(console, modes | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    int error = 0;
    for (DWORD done = 0, written = 0; done < length && !error; done += written)
        error =
            WriteConsoleW(console, text + done, length - done, &written, 0) ? 0 : rc_win_errno();
    if (has_escapes)
        SetConsoleMode(console, modes);
    free(text);
    return error;
}

int rc_os_stream_write(rc_stream stream, const char *bytes, size_t count)
{
    HANDLE handle = stream == RC_STANDARD_OUTPUT ? output() : GetStdHandle(STD_ERROR_HANDLE);
    if (is_console(handle))
        return write_to_console(handle, bytes, count);
    return rc_os_file_write(rc_win_file(handle), bytes, count) == RC_OK ? 0 : rc_os_file_error();
}

/* A pipe whose reader is waiting shows no more room than one that is full. */
bool rc_os_stream_has_room(rc_file stream, int patience_ms)
{
    (void)stream, (void)patience_ms;
    return true;
}

bool rc_os_has_screen(void)
{
    DWORD modes;
    return GetConsoleMode(output(), &modes) &&
           SetConsoleMode(output(), modes | ENABLE_VIRTUAL_TERMINAL_PROCESSING) &&
           SetConsoleMode(output(), modes);
}

bool rc_os_shows_unicode(void)
{
    return is_console(output());
}

rc_screen_size rc_os_screen_size(void)
{
    CONSOLE_SCREEN_BUFFER_INFO screen;
    if (!GetConsoleScreenBufferInfo(output(), &screen))
        return (rc_screen_size){80, 24};
    const SMALL_RECT *shown = &screen.srWindow;
    return (rc_screen_size){(size_t)(shown->Right - shown->Left) + 1,
                            (size_t)(shown->Bottom - shown->Top) + 1};
}

static BOOL WINAPI note_break(DWORD kind)
{
    SetEvent(breaks);
    if (kind != CTRL_C_EVENT && kind != CTRL_BREAK_EVENT)
        Sleep(CLOSING_PATIENCE_MS); /* the process is ended as soon as this returns */
    return TRUE;
}

HANDLE rc_win_take_breaks(void)
{
    breaks = CreateEventW(NULL, FALSE, FALSE, NULL);
    if (breaks)
        SetConsoleCtrlHandler(note_break, TRUE);
    return breaks;
}

void rc_os_screen_begin(bool whole)
{
    rc_win_take_breaks();
    has_screen = whole && rc_os_has_screen();
    has_keys = has_screen && GetConsoleMode(input(), &users_key_modes);
    if (has_keys)
        SetConsoleMode(input(), ENABLE_PROCESSED_INPUT | ENABLE_WINDOW_INPUT);
    if (has_screen)
        rc_os_stream_write(RC_STANDARD_OUTPUT, RC_TAKE_SCREEN, strlen(RC_TAKE_SCREEN));
}

void rc_os_screen_end(void)
{
    if (has_screen)
        rc_os_stream_write(RC_STANDARD_OUTPUT, RC_GIVE_SCREEN, strlen(RC_GIVE_SCREEN));
    if (has_keys)
        SetConsoleMode(input(), users_key_modes);
    has_screen = has_keys = false;
}

static rc_screen_event take_keys(void)
{
    INPUT_RECORD events[MOST_EVENTS];
    DWORD count;
    if (!ReadConsoleInputW(input(), events, MOST_EVENTS, &count))
        return RC_SCREEN_QUIT;
    for (DWORD i = 0; i < count; i++) {
        const KEY_EVENT_RECORD *key = &events[i].Event.KeyEvent;
        if (events[i].EventType == KEY_EVENT && key->bKeyDown &&
            (key->uChar.UnicodeChar == L'q' || key->uChar.UnicodeChar == L'Q'))
            return RC_SCREEN_QUIT;
    }
    return RC_SCREEN_REDRAW;
}

rc_screen_event rc_os_screen_wait(uint64_t until_ns)
{
    const HANDLE sources[] = {breaks, input()};
    size_t count = has_keys ? 2 : 1;
    size_t woken = rc_win_wait(sources, count, rc_excess(until_ns, rc_os_now_ns()));
    if (woken == count)
        return RC_SCREEN_TIME;
    return woken == 0 ? RC_SCREEN_QUIT : take_keys();
}
