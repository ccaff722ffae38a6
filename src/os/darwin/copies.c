/* Copies find each other by a section of their own, which is there even in a stripped program that
 * exports nothing. They meet at the hub of the one that was loaded first. */
#include "os/posix/hub.h"

#include <dlfcn.h>
#include <mach-o/dyld.h>
#include <mach-o/getsect.h>

#define SPELT(number) #number
#define TEXT(number) SPELT(number)
#define SECTION "__reclaim" TEXT(RC_HUB_LAYOUT)

__attribute__((used, section("__DATA," SECTION))) rc_hub rc_os_own_hub = {PTHREAD_MUTEX_INITIALIZER,
                                                                          NULL};

static bool keep_loaded(const struct mach_header_64 *header, const char *path)
{
    return header->filetype == MH_EXECUTE ||
           (path && dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD | RTLD_NODELETE));
}

/* It is called while dyld is loading us, and so while no other thread can change the list. */
rc_hub *rc_system_find_hub(void)
{
    rc_hub *first = NULL;
    for (uint32_t i = 0; i < _dyld_image_count(); i++) {
        const struct mach_header_64 *header = (const void *)_dyld_get_image_header(i);
        unsigned long bytes = 0;
        void *its = header ? getsectiondata(header, "__DATA", SECTION, &bytes) : NULL;
        if (!its || bytes < sizeof *first)
            continue;
        first = first ? first : its;
        if (its == &rc_os_own_hub)
            return keep_loaded(header, _dyld_get_image_name(i)) ? first : NULL;
    }
    return NULL;
}
