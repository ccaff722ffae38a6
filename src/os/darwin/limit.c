/* The machine's RAM. macOS sets no limit below that. */
#include "os/os.h"

#include <mach/mach.h>
#include <sys/sysctl.h>

/* Free and inactive pages, as psutil has it. The kernel's answer may be up to a second old. */
static rc_reading available_bytes(void)
{
    vm_statistics64_data_t pages;
    mach_msg_type_number_t count = HOST_VM_INFO64_COUNT;
    host_t host = mach_host_self();
    kern_return_t result = host_statistics64(host, HOST_VM_INFO64, (host_info64_t)&pages, &count);
    mach_port_deallocate(mach_task_self(), host);
    if (result != KERN_SUCCESS)
        return RC_UNKNOWN;
    return rc_known(((uint64_t)pages.free_count + pages.inactive_count) * vm_kernel_page_size);
}

void rc_os_read_limit(const char *root, rc_os_limit *out)
{
    (void)root;
    uint64_t bytes = 0;
    bool read = sysctlbyname("hw.memsize", &bytes, &(size_t){sizeof bytes}, NULL, 0) == 0;
    *out = (rc_os_limit){
        .limit_bytes = read && bytes ? rc_known(bytes) : RC_UNKNOWN,
        .available_bytes = available_bytes(),
    };
}
