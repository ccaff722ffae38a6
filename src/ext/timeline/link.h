/* Links: references that keep nothing alive, and that an object's users can't notice.
 *
 * For most objects that is a weak reference. But NumPy refuses to resize an array that has one,
 * and PyTorch to swap such a tensor. So their deallocators are wrapped, to tell us of each end. */
#ifndef RC_EXT_TIMELINE_LINK_H
#define RC_EXT_TIMELINE_LINK_H

#include "ext/timeline/sorts.h"

typedef enum { RC_LINK_NONE, RC_LINK_WEAK, RC_LINK_WATCHED, RC_LINK_HELD } rc_link_kind;

typedef struct {
    PyObject *object; /* the weak reference, or the constant that is held */
    uint32_t watch;
    rc_link_kind kind;
} rc_link;

/* Each record calls both, once. The deallocators are wrapped only while there is a record. */
bool rc_links_open(void);
void rc_links_close(void);

/* RC_LINK_NONE where there is no way, as for a list. It sets no exception. */
rc_link rc_link_to(rc_sorts *sorts, PyObject *object);

/* A borrowed reference, or NULL once the object has been freed. */
PyObject *rc_link_target(const rc_link *link);
void rc_link_drop(rc_link *link);

#endif
