#include "support.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SMALLEST_PAGE_BYTES = 4096 };

int make_root(void **state)
{
    *state = strdup("/tmp/reclaim-test-XXXXXX");
    return *state && mkdtemp(*state) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

int remove_root(void **state)
{
    int result = nftw(*state, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return result;
}

void write_file(const char *root, const char *path, const char *text)
{
    char full[512];
    assert_in_range(snprintf(full, sizeof full, "%s/%s", root, path), 1, sizeof full - 1);
    for (char *slash = full + strlen(root) + 1; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(full, 0700);
    }
    int fd = open(full, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (fd < 0)
        abort();
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    close(fd);
}

__attribute__((no_sanitize("address", "thread"))) static void touch(volatile char *memory,
                                                                    uint64_t bytes)
{
    for (uint64_t at = 0; at < bytes; at += SMALLEST_PAGE_BYTES)
        memory[at] = 0;
}

void *take_memory(uint64_t bytes)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    touch(memory, bytes);
    return memory;
}

void give_memory(void *memory, uint64_t bytes)
{
    munmap(memory, bytes);
}

const bool has_fork = true;

int start_fork(int (*body)(void *), void *argument)
{
    int pid = fork();
    if (pid == 0)
        _exit(body(argument));
    return pid;
}

void assert_child_passed(int pid)
{
    int status;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_int_equal(status, 0);
}
