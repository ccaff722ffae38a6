/* `report` and `compare` read JSON and draw plots, and are the Python package's. */
#include "cli/python.h"

#include "cli/commands.h"
#include "cli/say.h"
#include "os/dialect.h"
#include "os/job.h"

#include <string.h>

/* Asking first keeps Python's status for a missing module, 1, from telling CI that a peak grew. */
enum { WITHOUT_PLOTS = 40, WITH_PLOTS = 41 };
static char question[] = "from importlib.util import find_spec as has\n"
                         "has('reclaim._core').name, has('reclaim.__main__').name\n"
                         "raise SystemExit(41 if has('matplotlib') else 40)";

/* -P keeps a folder called reclaim in the working directory from standing in for the package. */
static rc_python_standing try_python(rc_buffer *path, const char *name)
{
    rc_buffer_add(path, name);
    int status = path->failed ? 0 : rc_os_ask((char *[]){path->data, "-P", "-c", question, NULL});
    if (status == WITHOUT_PLOTS || status == WITH_PLOTS)
        return status == WITH_PLOTS ? RC_PYTHON_WHOLE : RC_PYTHON_NO_PLOTS;
    rc_buffer_truncate(path, 0);
    return RC_PYTHON_NONE;
}

rc_python_standing rc_python_find(rc_buffer *path)
{
    rc_buffer_truncate(path, 0);
    if (rc_os_variable("RECLAIM_PYTHON", path))
        return try_python(path, "");
    rc_python_standing standing = RC_PYTHON_NONE;
    for (const char *const *name = rc_os_pythons_nearby; *name && !standing; name++) {
        size_t folder = rc_os_own_path(path) == RC_OK ? rc_os_folder_length(path->data) : 0;
        rc_buffer_truncate(path, folder);
        standing = folder ? try_python(path, *name) : RC_PYTHON_NONE;
    }
    if (!standing) /* `path` is empty again, so these are looked for on PATH */
        standing = try_python(path, "python3");
    return standing ? standing : try_python(path, "python");
}

int rc_python_main(const rc_call *call)
{
    rc_buffer python = {0};
    rc_buffer words = {0};
    if (rc_python_find(&python)) {
        char *first[] = {python.data, "-P", "-m", "reclaim"};
        rc_buffer_append(&words, (const void *)first, sizeof first);
        char **word = call->words;
        do
            rc_buffer_append(&words, (const void *)word, sizeof *word);
        while (*word++);
        rc_say("can't run %s: %s.", python.data,
               words.failed ? rc_status_text(RC_ERR_NOMEM)
                            : strerror(rc_os_become((char **)words.data)));
    } else {
        rc_say("%s needs reclaim's Python package, and no Python here has it: " RC_PYTHON_CURE ".",
               call->command->name);
    }
    rc_buffer_free(&words);
    rc_buffer_free(&python);
    return RC_EXIT_USAGE;
}
