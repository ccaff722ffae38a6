#include "fuzz.h"

#include "support.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <wchar.h>

enum { MOST_FILES = 16 };

size_t fuzz_accepted;

static struct {
    const char *ending;
    rc_span content;
} files[MOST_FILES];
static size_t file_count;

void fuzz_fail(const char *property, const char *file, int line)
{
    (void)fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, property);
    abort();
}

char *fuzz_text(const uint8_t *data, size_t size)
{
    char *text = calloc(size + 1, 1);
    require(text);
    return size ? memcpy(text, data, size) : text;
}

uint64_t fuzz_take(rc_span *input, size_t bytes)
{
    uint64_t number = 0;
    for (size_t i = 0; i < bytes && input->length; i++, input->length--)
        number |= (uint64_t)(unsigned char)*input->text++ << 8 * i;
    return number;
}

static void *folder;

static void remove_folder(void)
{
    remove_root(&folder);
}

const char *fuzz_folder(void)
{
    require(folder || (make_root(&folder) == 0 && atexit(remove_folder) == 0));
    return folder;
}

void fuzz_serve(const char *const *endings, const uint8_t *data, size_t size)
{
    rc_span rest = {(const char *)data, size};
    for (file_count = 0; endings[file_count]; file_count++) {
        require(file_count < MOST_FILES);
        const char *end = rest.length ? memchr(rest.text, '\f', rest.length) : NULL;
        size_t length = end ? (size_t)(end - rest.text) : rest.length;
        files[file_count].ending = endings[file_count];
        files[file_count].content = (rc_span){rest.text, length};
        rest = end ? (rc_span){end + 1, rest.length - length - 1} : (rc_span){0};
    }
}

void fuzz_serve_one(const char *ending, const void *data, size_t size)
{
    file_count = 1;
    files[0].ending = ending;
    files[0].content = (rc_span){data, size};
}

static const rc_span *find_file(const char *path)
{
    for (size_t i = 0; i < file_count; i++)
        if (rc_span_ends_with((rc_span){path, strlen(path)}, files[i].ending))
            return &files[i].content;
    return NULL;
}

rc_span fuzz_served(const char *path)
{
    const rc_span *content = find_file(path);
    return content ? *content : (rc_span){0};
}

bool fuzz_is_utf8(const char *text, size_t length, bool plain)
{
    static bool ready;
    ready = ready || setlocale(LC_CTYPE, "C.UTF-8");
    require(ready);
    for (size_t at = 0; at < length;) {
        wchar_t code;
        size_t taken = mbrtowc(&code, text + at, length - at, &(mbstate_t){0});
        if (taken > 4 || code > 0x10ffff || (plain && (code < ' ' || (code > '~' && code < 0xa0))))
            return false;
        at += rc_max(taken, 1);
    }
    return true;
}

/* NOLINTBEGIN: the linker and libFuzzer set these names. */
int __real_open(const char *path, int flags, ...);

int __wrap_open(const char *path, int flags, mode_t mode)
{
    const rc_span *content = find_file(path);
    if (!content)
        return __real_open(path, flags, mode);
    errno = ENOENT;
    int fd = content->text ? memfd_create("served", MFD_CLOEXEC) : -1;
    require(fd < 0 || pwrite(fd, content->text, content->length, 0) == (ssize_t)content->length);
    return fd;
}

int __wrap_fsync(int fd)
{
    (void)fd; /* nothing here has to outlast a power cut */
    return 0;
}

/* Puts the seeds into the folder that is libFuzzer's last argument. */
int LLVMFuzzerInitialize(int *count, char ***words)
{
    for (size_t i = 0; fuzz_seeds[i].text; i++) {
        char path[4096];
        (void)snprintf(path, sizeof path, "%s/seed-%zu", (*words)[*count - 1], i);
        FILE *file = fopen(path, "wb");
        if (file) {
            fwrite(fuzz_seeds[i].text, 1, fuzz_seeds[i].length, file);
            fclose(file);
        }
    }
    return 0;
}
/* NOLINTEND */
