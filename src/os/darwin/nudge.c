/* Signalling one thread of this process. */
#include "os/guard.h"

#include <mach/mach.h>
#include <pthread.h>
#include <signal.h>

/* The same number as Python's threading.get_native_id(). */
uint64_t rc_os_thread_id(void)
{
    uint64_t id = 0;
    pthread_threadid_np(NULL, &id);
    return id;
}

static bool has_id(thread_t thread, uint64_t id)
{
    thread_identifier_info_data_t info;
    mach_msg_type_number_t count = THREAD_IDENTIFIER_INFO_COUNT;
    return thread_info(thread, THREAD_IDENTIFIER_INFO, (thread_info_t)&info, &count) ==
               KERN_SUCCESS &&
           info.thread_id == id;
}

/* No call signals a thread by its id. The list comes from the kernel, not from malloc(), and
 * pthread_kill() here refuses a thread that has ended. */
void rc_os_nudge(uint64_t thread_id)
{
    thread_act_array_t threads;
    mach_msg_type_number_t count;
    if (task_threads(mach_task_self(), &threads, &count) != KERN_SUCCESS)
        return;
    pthread_t found = 0;
    for (mach_msg_type_number_t i = 0; i < count; i++) {
        if (!found && has_id(threads[i], thread_id))
            found = pthread_from_mach_thread_np(threads[i]);
        mach_port_deallocate(mach_task_self(), threads[i]);
    }
    vm_deallocate(mach_task_self(), (vm_address_t)threads, count * sizeof *threads);
    if (found)
        pthread_kill(found, rc_os_nudge_signal);
}
