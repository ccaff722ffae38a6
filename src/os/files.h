/* Files and folders. Any thread may call these, and an interrupted system call is tried again. */
#ifndef RC_OS_FILES_H
#define RC_OS_FILES_H

#include "base/buffer.h"

/* The errno of this thread's last call here that failed, which tells a full disk from a broken
 * one where the status says only RC_ERR_IO. */
int rc_os_file_error(void);

/* Open files. Programs that this process starts inherit none. */

typedef struct {
    int handle;
} rc_file;

#define RC_NO_FILE ((rc_file){-1})

typedef enum {
    RC_OPEN_READ,
    RC_OPEN_APPEND, /* made if missing; can be read too; every write goes to the end */
    RC_OPEN_NEW     /* for writing; fails if anything has that name */
} rc_open_mode;

/* On failure *out is RC_NO_FILE. */
rc_status rc_os_file_open(const char *path, rc_open_mode mode, rc_file *out);
void rc_os_file_close(rc_file *file); /* accepts RC_NO_FILE, and leaves it */

/* Writes every byte, or fails. After a failure some may have been written. */
rc_status rc_os_file_write(rc_file file, const void *bytes, size_t count);

/* Writes over a part of a file, as far as that succeeds. It takes no lock and allocates
 * nothing. */
void rc_os_overwrite(rc_file file, uint64_t offset, const void *bytes, size_t count);

/* Reads `count` bytes from `offset`. RC_ERR_PARSE: the file ends before that. */
rc_status rc_os_file_read(rc_file file, uint64_t offset, void *bytes, size_t count);
rc_status rc_os_file_size(rc_file file, uint64_t *size_bytes);
rc_status rc_os_file_truncate(rc_file file, uint64_t size_bytes);

/* Returns once what was written would survive a power cut. */
rc_status rc_os_file_sync(rc_file file);

/* Starts writing to the disk and doesn't wait, so that a later sync has less to do. */
void rc_os_file_start_sync(rc_file file);

/* Locks a file opened with RC_OPEN_APPEND against other openings of it, in any process. Closing
 * the file or dying unlocks it. Never waits: *taken says whether it was free.
 * RC_ERR_UNSUPPORTED: the file system has no locks. */
rc_status rc_os_file_try_lock(rc_file file, bool exclusive, bool *taken);

/* Closing doesn't unlock while a forked child still has the file open; this does. */
void rc_os_file_unlock(rc_file file);

/* The file behind one of the C library's descriptors, which remains its owner. */
rc_file rc_os_file_of(int descriptor);

/* A lock that is this process's alone, and that no fork keeps alive. Closing any opening of the
 * file may end it. False if it can't be had. */
bool rc_os_file_claim(rc_file file, bool waits);

/* Paths */

typedef struct {
    uint64_t size_bytes;
    bool is_file; /* a regular one */
    bool is_folder;
} rc_path_info;

/* Follows links. RC_ERR_GONE: nothing is there. */
rc_status rc_os_path_info(const char *path, rc_path_info *out);

/* Replaces the content of `out`. RC_ERR_LIMIT: the file is larger than `most_bytes`. */
rc_status rc_os_path_read(const char *path, uint64_t most_bytes, rc_buffer *out);

/* Starts reading a file from the disk, and doesn't wait. */
void rc_os_path_prefetch(const char *path);

/* Removes a file or an empty folder. */
rc_status rc_os_path_remove(const char *path);

/* Atomic, and replaces a file at `to`. It is durable once the folder has been synced. */
rc_status rc_os_path_rename(const char *from, const char *to);

/* Replacing a file: whoever opens `path`, even after a crash, finds the old content or the new.
 * Write to `file` between begin and commit. */

typedef struct {
    rc_file file;
    rc_buffer path;  /* with links resolved, so that a link stays a link */
    rc_buffer draft; /* hidden, in the same folder, and ending in RC_DRAFT_SUFFIX */
} rc_replacement;

#define RC_DRAFT_SUFFIX ".draft"

/* The new file gets the permissions of the old one. On failure there is nothing to abandon. */
rc_status rc_os_replace_begin(const char *path, rc_replacement *out);

/* Syncs, renames and syncs the folder. Ends the replacement even if it fails. */
rc_status rc_os_replace_commit(rc_replacement *replacement);
void rc_os_replace_abandon(rc_replacement *replacement);

/* All of the above, for content that is at hand. */
rc_status rc_os_path_replace(const char *path, const void *bytes, size_t count);

/* Folders */

/* Makes its parents too, durably. One that exists is no error. */
rc_status rc_os_folder_make(const char *path);
rc_status rc_os_folder_sync(const char *path);

/* Syncs the folder that `path` is in, without which a power cut may take a new name away. */
rc_status rc_os_sync_parent(const char *path);

/* Calls `visit` with each name but "." and "..", in no order, until it returns other than RC_OK.
 * It may remove the entry. */
typedef rc_status (*rc_folder_visitor)(const char *name, void *context);
rc_status rc_os_folder_list(const char *path, rc_folder_visitor visit, void *context);

#endif
