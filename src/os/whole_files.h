/* What whole_files.c and each system's code for files have from each other. */
#ifndef RC_OS_WHOLE_FILES_H
#define RC_OS_WHOLE_FILES_H

#include "os/appending.h"

/* From whole_files.c */

/* Notes an errno for rc_os_file_error, and returns its status. */
rc_status rc_os_file_failure(int error);

/* From the system */

/* Appends the path with its links resolved, or as it is if nothing is there. */
void rc_os_path_resolve(const char *path, rc_buffer *out);

/* Gives the draft the permissions of the file that it will replace, if there is one. */
void rc_os_inherit_permissions(const rc_replacement *replacement);

/* Opens `path` as RC_OPEN_APPEND does, and waits for its lock. On failure *out is RC_NO_FILE. */
rc_status rc_os_file_open_locked(const char *path, rc_file *out);

/* Whether `path` no longer names the file that `stamp` is of. */
bool rc_os_path_was_replaced(const char *path, const rc_stamp *stamp);

#endif
