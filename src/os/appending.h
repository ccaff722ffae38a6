/* Appending to a file that other processes append to as well. Those that return an int return 0,
 * or an errno. */
#ifndef RC_OS_APPENDING_H
#define RC_OS_APPENDING_H

#include "os/files.h"

/* Two stamps are equal only if nothing happened to the file in between. */
typedef struct {
    uint64_t device;
    uint64_t number;
    uint64_t size_bytes;
    uint64_t changed_ns;
} rc_stamp;

int rc_os_file_stamp(rc_file file, rc_stamp *out);

/* Opens `path` as RC_OPEN_APPEND does, and waits until no other caller has it open. If it was
 * replaced meanwhile, this is the new file. Closing it ends the turn. On a file system that has no
 * locks, nobody waits. EBUSY: each time, the name had come to mean another file. */
int rc_os_file_take_turn(const char *path, rc_file *out, rc_stamp *stamp);

/* Whether it is a pipe, a terminal, a device or a standard stream, which can't be read back. */
bool rc_os_path_is_stream(const char *path);

/* Fails for a pipe that nobody reads. */
int rc_os_stream_open(const char *path, rc_file *out);

/* As rc_os_file_write, but a closed pipe or a limit on file sizes raises no signal. */
int rc_os_file_write_quietly(rc_file file, const void *bytes, size_t count);

/* Gives `to` the owner, group and access list of `from`, as far as this user may. */
void rc_os_file_copy_access(rc_file from, rc_file to);

/* Appends a form of `path` that doesn't depend on the working folder. */
int rc_os_path_absolute(const char *path, rc_buffer *out);

#endif
