/* Telling a kernel and its notebook from arguments and an environment. */
#include "fuzz.h"

#include "cli/kernels.h"

#include <stdio.h>
#include <unistd.h>

const int fuzz_rounds = 1500;
const rc_span fuzz_seeds[] = {
    SEED("/bin/python\0-m\0ipykernel_launcher\0-f\0/run/runtime/kernel-0123456789.json\0"
         "\fHOME=/\0JPY_SESSION_NAME=/a/b.ipynb\0\fjupyter-lab\0"),
    SEED("R\0--f=/runtime/kernel-.json\0\fJPY_SESSION_NAME=\0\fpapermill\0a.ipynb\0b.ipynb"),
    SEED("x\0--existing\0/runtime/kernel-1.json\f\fnbconvert\0--output\0/.ipynb\0"),
    {0},
};

static bool holds(const char *file, const char *word)
{
    rc_span content = fuzz_served(file);
    return content.length && memmem(content.text, content.length, word, strlen(word));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static char own[32];
    static const char *const files[] = {own, "/environ", "/cmdline", NULL};
    (void)snprintf(own, sizeof own, "/%d/cmdline", getpid());
    fuzz_serve(files, data, size);
    if (rc_is_kernel(getpid())) {
        fuzz_accepted++;
        require(holds(own, ".json") && holds(own, "kernel"));
    }
    rc_buffer name = {0};
    rc_buffer place = {0};
    rc_buffer command = {0};
    rc_kernel_describe(getpid(), &name, &place);
    require(name.length > 0 && name.length == strlen(name.data));
    require(strncmp(name.data, "kernel ", strlen("kernel ")) == 0 || holds("/environ", name.data) ||
            holds("/cmdline", name.data));
    rc_process_describe(getpid(), &command);
    require(command.length <= 400 && command.length <= fuzz_served(own).length);
    rc_buffer_free(&name);
    rc_buffer_free(&place);
    rc_buffer_free(&command);
    return 0;
}
