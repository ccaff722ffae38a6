/* What a power cut would keep. The linker sends the library's calls through here on their way to
 * the system, so that we know which files and folders have changes that the disk may lack. */
#include "logs.h"
#include "stores.h"

#include "store/drafts.h"
#include "store/saver.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>

static ino_t unsynced[2 * RC_MOST_DRAFTS];
static size_t unsynced_count;
static int renames;
static int syncs_left;     /* before one fails; negative for never */
static bool writes_falter; /* every other one is interrupted, and the rest take three bytes */

static ino_t inode_at(const char *name)
{
    struct stat info;
    assert_int_equal(stat(name, &info), 0);
    return info.st_ino;
}

static ino_t inode_of(int fd)
{
    struct stat info;
    assert_int_equal(fstat(fd, &info), 0);
    return info.st_ino;
}

static size_t place_of(ino_t inode)
{
    size_t at = 0;
    while (at < unsynced_count && unsynced[at] != inode)
        at++;
    return at;
}

static void note_change(ino_t inode)
{
    if (place_of(inode) < unsynced_count)
        return;
    if (unsynced_count >= RC_COUNT(unsynced))
        abort();
    unsynced[unsynced_count++] = inode;
}

static void forget(ino_t inode)
{
    size_t at = place_of(inode);
    if (at < unsynced_count)
        unsynced[at] = unsynced[--unsynced_count];
}

static int note_entry(int result, const char *name)
{
    char copy[sizeof path];
    if (result == 0) {
        (void)snprintf(copy, sizeof copy, "%s", name);
        note_change(inode_at(dirname(copy)));
    }
    return result;
}

/* NOLINTBEGIN: the linker sets these names. */
ssize_t __real_write(int fd, const void *bytes, size_t count);
int __real_fsync(int fd);
int __real_rename(const char *from, const char *to);
int __real_remove(const char *name);
int __real_mkdir(const char *name, mode_t mode);

ssize_t __wrap_write(int fd, const void *bytes, size_t count)
{
    static unsigned calls;
    if (writes_falter && calls++ % 2) {
        errno = EINTR;
        return -1;
    }
    note_change(inode_of(fd));
    return __real_write(fd, bytes, writes_falter ? rc_min(count, 3) : count);
}

int __wrap_fsync(int fd)
{
    if (syncs_left-- == 0) {
        errno = EIO;
        return -1;
    }
    forget(inode_of(fd));
    return __real_fsync(fd);
}

/* A name may reach the disk at once, so all that it leads to must be there already. */
int __wrap_rename(const char *from, const char *to)
{
    assert_int_equal(place_of(inode_at(from)), unsynced_count);
    if (strstr(to, RC_INDEX_SUFFIX))
        assert_int_equal(unsynced_count, 0);
    renames++;
    return note_entry(__real_rename(from, to), to);
}

int __wrap_remove(const char *name)
{
    struct stat info;
    if (stat(name, &info) == 0)
        forget(info.st_ino);
    return note_entry(__real_remove(name), name);
}

int __wrap_mkdir(const char *name, mode_t mode)
{
    return note_entry(__real_mkdir(name, mode), name);
}
/* NOLINTEND */

static int start(void **state)
{
    unsynced_count = 0;
    renames = 0;
    syncs_left = -1;
    writes_falter = false;
    return make_root(state);
}

/* Each byte of the text is a chunk. */
static rc_status save(rc_store *store, const char *text)
{
    rc_saver *saver;
    uint64_t bytes;
    assert_int_equal(rc_saver_open(store, "a", &saver), RC_OK);
    for (; *text; text++) {
        rc_saver_append(saver, text, 1);
        rc_saver_cut(saver, &bytes);
    }
    rc_status status = rc_saver_commit(saver, "", &bytes);
    rc_saver_close(saver);
    return status;
}

static void a_checkpoint_is_on_the_disk_before_its_name_and_so_is_its_removal(void **state)
{
    char text[RC_MOST_DRAFTS + 2] = {0}; /* more than one batch */
    for (size_t i = 0; i <= RC_MOST_DRAFTS; i++)
        text[i] = (char)(i + 1);
    rc_store store;
    (void)snprintf(path, sizeof path, "%s/new/folder", (char *)*state);
    assert_int_equal(open_store_in(path, &store), RC_OK);
    assert_int_equal(save(&store, text), RC_OK);
    assert_true(renames > (int)strlen(text));
    assert_int_equal(unsynced_count, 0);
    assert_int_equal(rc_store_remove(&store, "a"), RC_OK);
    assert_int_equal(unsynced_count, 0);
    rc_store_close(&store);
}

static void a_failed_sync_fails_a_save_and_keeps_the_earlier_one(void **state)
{
    rc_store store;
    assert_int_equal(open_store_in(*state, &store), RC_OK);
    assert_int_equal(save(&store, "a"), RC_OK);
    rc_store_path index = rc_store_path_of(&store, "a" RC_INDEX_SUFFIX);
    ino_t earlier = inode_at(index.text);
    static const char *const texts[] = {"b", "c", "d"}; /* at the chunk, its folder, the index */
    for (int i = 0; i < (int)RC_COUNT(texts); i++) {
        syncs_left = i;
        assert_int_equal(save(&store, texts[i]), RC_ERR_IO);
        assert_int_equal(store.error, EIO);
        assert_int_equal(inode_at(index.text), earlier);
    }
    rc_store_close(&store);
}

static void a_file_is_replaced_only_by_what_is_on_the_disk(void **state)
{
    (void)snprintf(path, sizeof path, "%s/file", (char *)*state);
    assert_int_equal(rc_os_path_replace(path, "old", 3), RC_OK);
    assert_int_equal(renames, 1);
    assert_int_equal(unsynced_count, 0);
    syncs_left = 0;
    assert_int_equal(rc_os_path_replace(path, "new", 3), RC_ERR_IO);
    assert_holds("old");
}

static void a_durable_log_syncs_its_name_its_first_row_and_its_last(void **state)
{
    (void)snprintf(path, sizeof path, "%s/a.csv", (char *)*state);
    rc_writer *writer;
    assert_int_equal(rc_writer_open(path, (rc_writer_options){.durable = true}, &writer, NULL),
                     RC_OK);
    note_change(inode_at(*state)); /* the folder has a new name in it */
    assert_int_equal(rc_writer_row(writer, ROW(NUMBER("a", 1)), NULL), RC_OK);
    assert_int_equal(unsynced_count, 0);
    assert_int_equal(rc_writer_row(writer, ROW(NUMBER("a", 2)), NULL), RC_OK);
    assert_int_equal(rc_writer_close(writer, NULL), RC_OK);
    assert_int_equal(unsynced_count, 0);
}

static void a_torn_line_is_on_the_disk_beside_the_log_that_lost_it(void **state)
{
    write_file(*state, "a.csv", "a,b\n1,2\n3");
    unsynced_count = 0;
    note_change(inode_at(*state));
    assert_int_equal(rc_writer_close(open_in(state, "a.csv"), NULL), RC_OK);
    assert_holds("a,b\n1,2\n");
    assert_int_equal(unsynced_count, 0);
}

static void short_and_interrupted_writes_are_carried_on(void **state)
{
    writes_falter = true;
    rc_writer *writer = open_in(state, "a.csv");
    assert_int_equal(rc_writer_row(writer, ROW(NUMBER("epoch", 1234567)), NULL), RC_OK);
    assert_int_equal(rc_writer_close(writer, NULL), RC_OK);
    assert_holds("epoch\n1234567\n");
}

#define WATCHED(test) cmocka_unit_test_setup_teardown(test, start, remove_root)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WATCHED(a_checkpoint_is_on_the_disk_before_its_name_and_so_is_its_removal),
        WATCHED(a_failed_sync_fails_a_save_and_keeps_the_earlier_one),
        WATCHED(a_file_is_replaced_only_by_what_is_on_the_disk),
        WATCHED(a_durable_log_syncs_its_name_its_first_row_and_its_last),
        WATCHED(a_torn_line_is_on_the_disk_beside_the_log_that_lost_it),
        WATCHED(short_and_interrupted_writes_are_carried_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
