#include "famine.h"

#include "os/files.h"

#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

/* In memory that forks share. */
static struct {
    _Atomic bool counting;
    _Atomic bool hit;
    _Atomic bool lasting;
    _Atomic size_t count;
    _Atomic size_t doomed; /* counted from 1 */
} *famine;

static bool under_way;
static size_t files_at_start;

static rc_status count_one(const char *name, void *count)
{
    (void)name;
    ++*(size_t *)count;
    return RC_OK;
}

static size_t open_files(void)
{
    size_t count = 0;
    assert_int_equal(rc_os_folder_list("/proc/self/fd", count_one, &count), RC_OK);
    return count;
}

bool next_famine(void)
{
    feed();
    if (!under_way) {
        famine->doomed = 0;
        famine->lasting = false;
        under_way = true;
    } else if (famine->doomed == 0) {
        assert_true(famine->count > 0); /* or the scenario tests nothing */
        files_at_start = open_files();  /* some stay open from their first use on */
        famine->doomed = 1;
    } else {
        assert_int_equal(open_files(), files_at_start);
        under_way = famine->hit;
        famine->doomed += famine->lasting;
        famine->lasting = !famine->lasting;
    }
    famine->count = 0;
    famine->hit = false;
    return under_way;
}

void starve(void)
{
    famine->counting = true;
}

void feed(void)
{
    famine->counting = false;
}

bool went_hungry(void)
{
    return famine->hit;
}

bool fed_and_succeeded(rc_status status)
{
    feed();
    if (status != RC_OK) {
        assert_int_equal(status, RC_ERR_NOMEM);
        assert_true(went_hungry());
    }
    return status == RC_OK;
}

int end_famine(void **state)
{
    feed();
    if (under_way)
        print_error("Allocation %zu failed%s.\n", (size_t)famine->doomed,
                    famine->lasting ? ", and all after it" : "");
    under_way = false;
    return remove_root(state);
}

void assert_whole_or_refused(rc_status (*write)(rc_buffer *out))
{
    rc_buffer whole = {0};
    assert_int_equal(write(&whole), RC_OK);
    assert_true(whole.length > 0);
    while (next_famine()) {
        rc_buffer out = {0};
        starve();
        if (fed_and_succeeded(write(&out)))
            assert_string_equal(rc_buffer_text(&out), whole.data);
        rc_buffer_free(&out);
    }
    rc_buffer_free(&whole);
}

const char *path_in(void **state, const char *name)
{
    static char path[512];
    (void)snprintf(path, sizeof path, "%s/%s", (char *)*state, name);
    return path;
}

const char *content_of(const char *path)
{
    static rc_buffer text;
    rc_status status = rc_os_path_read(path, RC_MIB, &text);
    assert_true(status == RC_OK || status == RC_ERR_GONE);
    return rc_buffer_text(&text);
}

static bool fails(void)
{
    if (!famine || !famine->counting)
        return false;
    size_t number = ++famine->count;
    if (number != famine->doomed && !(famine->lasting && number > famine->doomed))
        return false;
    famine->hit = true;
    errno = ENOMEM;
    return true;
}

/* NOLINTBEGIN: the linker sets these names. */
#define WRAP(type, name, failure, parameters, arguments)                                           \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        return fails() ? (failure) : __real_##name arguments;                                      \
    }

WRAP(void *, malloc, NULL, (size_t bytes), (bytes))
WRAP(void *, calloc, NULL, (size_t count, size_t bytes), (count, bytes))
WRAP(void *, realloc, NULL, (void *block, size_t bytes), (block, bytes))
WRAP(DIR *, opendir, NULL, (const char *path), (path))
WRAP(int, pthread_create, EAGAIN,
     (pthread_t * thread, const pthread_attr_t *how, void *(*body)(void *), void *argument),
     (thread, how, body, argument))

int __wrap_main(int count, char **words)
{
    famine = mmap(NULL, sizeof *famine, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (famine == MAP_FAILED)
        return 1;
    if (count > 1 && strcmp(words[1], "--slow") == 0)
        return starve_slow_commands();
    /* These two come first: their forks must find the library as a new process would. */
    int failures = starve_command();
    failures += starve_meter();
    return failures + starve_gpus() + starve_graphs() + starve_logs() + starve_processes() +
           starve_store() + starve_text();
}
/* NOLINTEND */
