#include "os/windows/command_line.h"

#include "base/array.h"
#include "os/job.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"

static rc_array own_words; /* of char *, with NULL last */
static rc_array own_rests; /* for each, what follows it in our line */

/* Words */

static void add_backslashes(rc_buffer *out, size_t count)
{
    while (count--)
        rc_buffer_add(out, "\\");
}

/* Backslashes escape only before a quote, and not in the program's name. Returns the rest. */
static const char *take_word(const char *line, bool is_name, rc_buffer *out)
{
    for (bool quoted = false; *line && (quoted || !strchr(BLANKS, *line));) {
        size_t backslashes = is_name ? 0 : strspn(line, "\\");
        line += backslashes;
        add_backslashes(out, *line == '"' ? backslashes / 2 : backslashes);
        if (*line != '"') {
            rc_buffer_append(out, line, !backslashes);
            line += !backslashes;
        } else if (backslashes % 2 || (quoted && !is_name && line[1] == '"')) {
            rc_buffer_add(out, "\"");
            line += backslashes % 2 ? 1 : 2;
        } else {
            quoted = !quoted;
            line++;
        }
    }
    rc_buffer_append(out, "", 1);
    return line;
}

static void split(const char *line, rc_buffer *words, rc_array *rests)
{
    for (bool is_name = true; *(line += strspn(line, BLANKS)); is_name = false) {
        line = take_word(line, is_name, words);
        const char **rest = rests ? (const char **)rc_array_push(rests, sizeof *rest) : NULL;
        if (rest)
            *rest = line;
        words->failed |= rests && !rest;
    }
}

void rc_win_split(const char *line, rc_buffer *words)
{
    split(line, words, NULL);
}

void rc_win_quote(const char *word, rc_buffer *line)
{
    if (*word && !strpbrk(word, BLANKS "\"\n\v")) {
        rc_buffer_add(line, word);
        return;
    }
    rc_buffer_add(line, "\"");
    for (;; word++) {
        size_t backslashes = strspn(word, "\\");
        word += backslashes;
        bool before_quote = *word == '"' || !*word;
        add_backslashes(line, before_quote ? 2 * backslashes + (*word == '"') : backslashes);
        if (!*word)
            break;
        rc_buffer_append(line, word, 1);
    }
    rc_buffer_add(line, "\"");
}

/* What main() is given has been through a code page, and may have had its wildcards expanded. */
char **rc_os_own_arguments(char **given)
{
    static rc_buffer line;
    static rc_buffer text;
    rc_win_narrow(&line, GetCommandLineW(), wcslen(GetCommandLineW()));
    split(rc_buffer_text(&line), &text, &own_rests);
    if (line.failed || text.failed ||
        !rc_array_reserve(&own_words, own_rests.count + 1, sizeof(char *)))
        return given;
    char **words = (char **)own_words.items;
    for (size_t at = 0; at < text.length; at += strlen(text.data + at) + 1)
        words[own_words.count++] = text.data + at;
    words[own_words.count] = NULL;
    return words;
}

/* cmd.exe and others have rules of their own, so what we were given is passed on as it came. */
static void add_rest(char *const *arguments, rc_buffer *line)
{
    for (size_t i = 0; i < own_words.count; i++) {
        if ((char **)own_words.items + i == arguments) {
            rc_buffer_add(line, ((const char **)own_rests.items)[i]);
            return;
        }
    }
    while (*++arguments) {
        rc_buffer_add(line, " ");
        rc_win_quote(*arguments, line);
    }
}

/* Programs */

static bool is_file(const rc_buffer *path)
{
    rc_path_info info;
    if (path->failed || rc_os_path_info(path->data, &info) == RC_OK)
        return !path->failed && info.is_file;
    /* The Store's programs, its Python among them, are links that can be run but not opened. */
    wchar_t *wide = rc_win_path(path->data);
    DWORD attributes = wide ? GetFileAttributesW(wide) : INVALID_FILE_ATTRIBUTES;
    free(wide);
    return !(attributes & FILE_ATTRIBUTE_DIRECTORY);
}

/* Completes `path` to the name of a file, if it can. */
static bool complete(rc_buffer *path)
{
    static const char *const endings[] = {".com", ".exe", ".bat", ".cmd"};
    size_t length = path->length;
    for (size_t i = 0; i < RC_COUNT(endings); i++) {
        rc_buffer_add(path, endings[i]);
        if (is_file(path))
            return true;
        rc_buffer_truncate(path, length);
    }
    const char *text = rc_buffer_text(path);
    return strchr(text + rc_os_folder_length(text), '.') && is_file(path);
}

/* CreateProcess would try our own folder, the working one and the system's before PATH. */
static bool find_on_path(const char *name, rc_buffer *path)
{
    rc_buffer folders = {0};
    rc_os_variable("PATH", &folders);
    bool found = false;
    for (const char *folder = rc_buffer_text(&folders); *folder && !found;) {
        rc_buffer_truncate(path, 0);
        for (; *folder && *folder != ';'; folder++)
            rc_buffer_append(path, folder, *folder != '"');
        folder += *folder == ';';
        if (path->length) {
            rc_buffer_printf(path, "\\%s", name);
            found = complete(path);
        }
    }
    rc_buffer_free(&folders);
    return found;
}

static bool find_program(const char *name, rc_buffer *path)
{
    if (!rc_os_folder_length(name) && find_on_path(name, path))
        return true;
    rc_buffer_truncate(path, 0);
    rc_buffer_add(path, name);
    return *name && complete(path);
}

static bool is_batch(const rc_buffer *path)
{
    const char *ending = strrchr(path->data, '.');
    return ending && (_stricmp(ending, ".bat") == 0 || _stricmp(ending, ".cmd") == 0);
}

static wchar_t *write_line(char *const *arguments, const wchar_t *program, bool for_shell)
{
    rc_buffer line = {0};
    rc_buffer_add(&line, for_shell ? "cmd.exe /d /s /c \"\"" : "\"");
    if (for_shell || rc_os_folder_length(arguments[0]))
        rc_win_narrow(&line, program, wcslen(program)); /* cmd.exe takes a slash for an option */
    else
        rc_buffer_add(&line, arguments[0]);
    rc_buffer_add(&line, "\"");
    add_rest(arguments, &line);
    rc_buffer_add(&line, for_shell ? "\"" : "");
    wchar_t *wide = line.failed ? NULL : rc_win_widen(line.data, line.length);
    rc_buffer_free(&line);
    return wide;
}

static int create(const wchar_t *program, wchar_t *line, HANDLE streams, PROCESS_INFORMATION *out)
{
    STARTUPINFOW start;
    GetStartupInfoW(&start); /* with the C runtime's list of open files */
    start.lpReserved = NULL;
    start.dwFlags |= STARTF_USESTDHANDLES;
    start.hStdInput = streams ? streams : GetStdHandle(STD_INPUT_HANDLE);
    start.hStdOutput = streams ? streams : GetStdHandle(STD_OUTPUT_HANDLE);
    start.hStdError = streams ? streams : GetStdHandle(STD_ERROR_HANDLE);
    if (streams) {
        start.cbReserved2 = 0;
        start.lpReserved2 = NULL;
    }
    BOOL made =
        CreateProcessW(program, line, NULL, NULL, TRUE, CREATE_SUSPENDED, NULL, NULL, &start, out);
    return made ? 0 : rc_win_errno();
}

int rc_win_make_process(char *const *arguments, HANDLE streams, PROCESS_INFORMATION *out)
{
    rc_buffer path = {0};
    bool found = find_program(arguments[0], &path);
    bool for_shell = found && is_batch(&path);
    wchar_t *program = found ? rc_win_path(path.data) : NULL;
    wchar_t *line = program ? write_line(arguments, program, for_shell) : NULL;
    wchar_t shell[MAX_PATH + sizeof "\\cmd.exe"] = L"";
    if (for_shell && GetSystemDirectoryW(shell, MAX_PATH))
        wcscat(shell, L"\\cmd.exe");
    int error = found ? ENOMEM : ENOENT;
    if (line)
        error = create(for_shell ? shell : program, line, streams, out);
    free(line);
    free(program);
    rc_buffer_free(&path);
    return error;
}

rc_status rc_os_own_path(rc_buffer *out)
{
    static wchar_t path[RC_WIN_MOST_UNITS];
    DWORD length = GetModuleFileNameW(NULL, path, RC_WIN_MOST_UNITS);
    rc_buffer_truncate(out, 0);
    rc_win_narrow(out, path, length);
    return length ? rc_buffer_status(out) : RC_ERR_IO;
}
