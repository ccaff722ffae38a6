/* A process gets its arguments as one line. The C runtime's rules split it into words. */
#ifndef RC_OS_WINDOWS_COMMAND_LINE_H
#define RC_OS_WINDOWS_COMMAND_LINE_H

#include "os/windows/win32.h"

/* Appends the words of a line, each with its NUL. */
void rc_win_split(const char *line, rc_buffer *words);

/* Appends a word so that it is read back as it is. */
void rc_win_quote(const char *word, rc_buffer *line);

/* Makes a process whose thread is suspended. It inherits our handles if `streams` is NULL, and else
 * has that file for all three. Returns an errno. */
int rc_win_make_process(char *const *arguments, HANDLE streams, PROCESS_INFORMATION *out);

#endif
