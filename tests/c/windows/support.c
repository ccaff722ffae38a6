#include "support.h"

#include "os/os.h"
#include "os/windows/win32.h"

#include <stdlib.h>
#include <string.h>

/* The name has a letter that no code page has together with the other. */
int make_root(void **state)
{
    rc_buffer path = {0};
    rc_os_variable("TEMP", &path);
    rc_buffer_printf(&path, "\\reclaim-test-\xc3\xa9\xe6\x97\xa5-%llx",
                     (unsigned long long)rc_os_now_ns());
    *state = path.data;
    return !path.failed && rc_os_folder_make(path.data) == RC_OK ? 0 : -1;
}

/* NOLINTNEXTLINE(misc-no-recursion): a test's folder is shallow */
static rc_status remove_entry(const char *name, void *folder)
{
    rc_buffer path = {0};
    rc_buffer_printf(&path, "%s/%s", (const char *)folder, name);
    rc_os_folder_list(path.data, remove_entry, path.data);
    rc_status status = rc_os_path_remove(path.data);
    rc_buffer_free(&path);
    return status;
}

int remove_root(void **state)
{
    rc_os_folder_list(*state, remove_entry, *state);
    rc_status status = rc_os_path_remove(*state);
    free(*state);
    return status == RC_OK ? 0 : -1;
}

void write_file(const char *root, const char *path, const char *text)
{
    rc_buffer full = {0};
    rc_buffer_printf(&full, "%s/%.*s", root, (int)rc_os_folder_length(path), path);
    assert_int_equal(rc_os_folder_make(full.data), RC_OK);
    rc_buffer_add(&full, path + rc_os_folder_length(path));
    rc_file file;
    rc_status opened = rc_win_open(full.data, GENERIC_WRITE, CREATE_ALWAYS, &file);
    assert_int_equal(opened, RC_OK);
    assert_int_equal(rc_os_file_write(file, text, strlen(text)), RC_OK);
    rc_os_file_close(&file);
    rc_buffer_free(&full);
}

void *take_memory(uint64_t bytes)
{
    void *memory = VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    if (!memory)
        abort();
    for (uint64_t at = 0; at < bytes; at += rc_os_page_bytes())
        ((volatile char *)memory)[at] = 1;
    return memory;
}

void give_memory(void *memory, uint64_t bytes)
{
    (void)bytes;
    VirtualFree(memory, 0, MEM_RELEASE);
}

const bool has_fork = false;

int start_fork(int (*body)(void *), void *argument)
{
    (void)body, (void)argument;
    abort();
}

void assert_child_passed(int pid)
{
    (void)pid;
    abort();
}
