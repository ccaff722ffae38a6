#include "cli/kernels.h"

#include "cli/words.h"

#include <stdlib.h>

#define FILE_PREFIX "kernel-"

enum { SHORT_ID_LENGTH = 8, MOST_COMMAND_BYTES = 200 };

/* ipykernel is known by its module, and any other kernel by the file that its server made. Returns
 * the argument that names that file, or NULL. */
static const char *connection_file(const rc_buffer *arguments)
{
    bool is_ipykernel = false;
    const char *previous = "";
    const char *found = NULL;
    for (RC_EACH_WORD(word, arguments)) {
        if (strncmp(word, "--existing", strlen("--existing")) == 0)
            return NULL; /* a console on someone's kernel */
        is_ipykernel |= rc_word_ends_with(word, "ipykernel_launcher.py") ||
                        (strcmp(previous, "-m") == 0 && strstr(word, "kernel"));
        bool is_flagged = strcmp(previous, "-f") == 0 || strncmp(word, "--f=", 4) == 0;
        /* VS Code puts quotes around a path that has a blank, and no shell takes them off. */
        if ((rc_word_ends_with(word, ".json") || rc_word_ends_with(word, ".json\"")) &&
            ((is_ipykernel && is_flagged) || strstr(word, "/runtime/" FILE_PREFIX) ||
             strstr(word, "\\runtime\\" FILE_PREFIX)))
            found = word;
        previous = word;
    }
    return found;
}

bool rc_is_kernel(int64_t pid)
{
    rc_buffer own = {0};
    rc_buffer parents = {0};
    rc_process_state state;
    bool readable = rc_os_process_is_users(pid) && rc_os_process_arguments(pid, &own) == RC_OK;
    const char *file = readable ? connection_file(&own) : NULL;
    bool is_kernel = file && rc_os_process_look(pid, &state) == RC_OK && !state.forked;
    if (is_kernel && rc_os_process_arguments(state.parent, &parents) == RC_OK) {
        const char *parents_file = connection_file(&parents);
        is_kernel = !parents_file || strcmp(parents_file, file) != 0;
    }
    rc_buffer_free(&own);
    rc_buffer_free(&parents);
    return is_kernel;
}

/* Jupyter Server says in the environment which notebook it started the kernel for. */
static bool name_from_server(int64_t pid, rc_buffer *text, rc_buffer *name)
{
    rc_os_process_environment(pid, text);
    const char *session = rc_words_variable(text, "JPY_SESSION_NAME");
    if (session && *session)
        rc_buffer_add(name, rc_word_base(session));
    return session && *session;
}

/* nbconvert, papermill and `jupyter execute` are given their notebook. A server that was given one
 * has others too, and sets JPY_SESSION_NAME only in its later releases. */
static bool name_from_parent(int64_t pid, rc_buffer *text, rc_buffer *name)
{
    static const char *const runners[] = {"nbconvert", "papermill", "execute"};
    rc_process_state state;
    if (rc_os_process_look(pid, &state) != RC_OK ||
        rc_os_process_arguments(state.parent, text) != RC_OK)
        return false;
    const char *notebook = NULL;
    bool is_runner = false;
    bool takes_output = false;
    for (RC_EACH_WORD(word, text)) {
        for (size_t i = 0; i < RC_COUNT(runners); i++)
            is_runner |= rc_word_ends_with(word, runners[i]);
        takes_output |= rc_word_ends_with(word, "papermill") || strcmp(word, "--output") == 0;
        if (!rc_word_ends_with(word, ".ipynb") || *word == '-' || (notebook && takes_output))
            continue;
        if (notebook)
            return false; /* it runs several in turn */
        notebook = word;
    }
    if (notebook && is_runner)
        rc_buffer_add(name, rc_word_base(notebook));
    return notebook && is_runner;
}

static void name_from_file(int64_t pid, rc_buffer *text, rc_buffer *name)
{
    rc_os_process_arguments(pid, text);
    const char *file = connection_file(text);
    const char *id = file ? rc_word_base(file) : "";
    if (strncmp(id, FILE_PREFIX, strlen(FILE_PREFIX)) == 0)
        id += strlen(FILE_PREFIX);
    size_t length = strcspn(id, ".");
    size_t shown = rc_min(SHORT_ID_LENGTH, length);
    /* VS Code tells a kernel's notebook to nothing outside it. The ids of one window's kernels may
     * all start alike. */
    bool is_vs_code = strncmp(id, "v2-", 3) == 0 || strncmp(id, "v3", 2) == 0;
    rc_buffer_printf(name, "kernel %.*s%s", (int)shown, is_vs_code ? id + length - shown : id,
                     is_vs_code ? " (VS Code)" : "");
}

void rc_kernel_describe(int64_t pid, rc_buffer *name, rc_buffer *place)
{
    rc_buffer text = {0};
    if (!name_from_server(pid, &text, name) && !name_from_parent(pid, &text, name))
        name_from_file(pid, &text, name);
    rc_os_process_folder(pid, &text);
    const char *folder = rc_buffer_text(&text);
    const char *home = getenv("HOME");
    size_t length = home ? strlen(home) : 0;
    bool at_home =
        length > 1 && strncmp(folder, home, length) == 0 && strchr("/", folder[length]) != NULL;
    rc_buffer_printf(place, "%s%s", at_home ? "~" : "", at_home ? folder + length : folder);
    rc_buffer_free(&text);
}

void rc_process_describe(int64_t pid, rc_buffer *out)
{
    rc_buffer arguments = {0};
    rc_os_process_arguments(pid, &arguments);
    size_t start = out->length;
    for (RC_EACH_WORD(word, &arguments)) {
        bool first = word == arguments.data;
        if (*word && out->length - start < MOST_COMMAND_BYTES)
            rc_buffer_printf(out, "%s%.*s", first ? "" : " ", MOST_COMMAND_BYTES,
                             first && (*word == '/' || strstr(word, ":\\")) ? rc_word_base(word)
                                                                            : word);
    }
    rc_buffer_free(&arguments);
}
