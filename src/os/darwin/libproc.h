/* What the files here share of libproc.
 *
 * A process's size is its footprint, as in Activity Monitor: the pages that it has written,
 * compressed or not, and Metal's buffers. Its resident size would fall when macOS compresses
 * pages, and stay up after free(). */
#ifndef RC_OS_DARWIN_LIBPROC_H
#define RC_OS_DARWIN_LIBPROC_H

#include "base/array.h"

#include <libproc.h>
#include <sys/resource.h>

/* These two take no lock and allocate nothing. RC_ERR_DENIED: it is another user's. */

/* A child that has ended can be read until it is reaped, with a footprint of 0. */
rc_status rc_libproc_usage(int64_t pid, struct rusage_info_v4 *out);
rc_status rc_libproc_info(int64_t pid, int flavor, uint64_t argument, void *out, size_t bytes);

/* Appends the int64_t ids that proc_listpids() gives, oldest first. */
rc_status rc_libproc_list(uint32_t kind, uint32_t argument, rc_array *pids);

/* Of a fork's footprint, the part that it shares with nobody. It visits every page. */
rc_reading rc_libproc_private_bytes(int64_t pid);

#endif
