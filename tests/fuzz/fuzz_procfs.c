/* A process's files under /proc. */
#include "fuzz.h"

#include "os/linux/procfs.h"
#include "os/os.h"
#include "os/processes.h"

#include <unistd.h>

#define AFTER_NAME ") S 7 1 1 0 -1 4194368 11 0 2 0 5 6 0 0 20 0 1 0 99 4096 13 0 0\n"
#define STATUS "Name:\ta\nVmPeak:\t 90 kB\nVmHWM:\t 50 kB\nVmRSS:\t 40 kB\n"
#define MAPS                                                                                       \
    "1000-3000 rw-p 00000000 00:00 0 \nRss: 8 kB\nPss: 4 kB\nAnonymous: 8 kB\n"                    \
    "5000-6000 rw-s 00000000 00:01 12 /dev/shm/a\nRss: 4 kB\nPss: 1 kB\n"

const int fuzz_rounds = 1000;
const rc_span fuzz_seeds[] = {
    SEED(STATUS "RssAnon: 30 kB\nRssFile: 6 kB\nRssShmem: 4 kB\nThreads:\t3\n\f1 (a) (" AFTER_NAME
                "\f" MAPS "\fRss: 40 kB\nPss: 9 kB\nPss_Anon: 8 kB\nAnonymous: 30 kB\n"),
    SEED(STATUS "\f1 (old" AFTER_NAME "\f" MAPS),
    {0},
};

/* A file that was cut short gives the true figure, or none. */
static void check_cuts(rc_span file)
{
    static const char *const keys[] = {"VmRSS", "Threads"};
    char *text = fuzz_text((const uint8_t *)file.text, file.length);
    rc_reading whole[] = {rc_procfs_field(text, keys[0]), rc_procfs_field(text, keys[1])};
    for (size_t length = rc_min(file.length, 160); length-- > 0;) {
        text[length] = '\0';
        for (size_t i = 0; i < RC_COUNT(keys); i++) {
            rc_reading cut = rc_procfs_field(text, keys[i]);
            require(!cut.valid || (whole[i].valid && cut.value == whole[i].value));
        }
    }
    free(text);
}

/* A process can give itself any name, which must not move the figures after it. */
static void check_name(const uint8_t *data, size_t size)
{
    rc_buffer text = {0};
    rc_buffer_printf(&text, "1 (%.*s" AFTER_NAME, (int)rc_min(size, 64), size ? (char *)data : "");
    fuzz_serve_one("/stat", text.data, text.length);
    rc_process_state state;
    require(rc_os_process_look(getpid(), &state) == RC_OK);
    require(state.parent == 7 && state.start_ticks == 99 && state.faults == 13 && state.forked);
    require(state.rough_resident_bytes == 13 * rc_os_page_bytes() && !state.ended);
    rc_buffer_free(&text);
}

static void check_process(void)
{
    rc_process_state state;
    if (rc_os_process_look(getpid(), &state) != RC_OK)
        return;
    require(state.pid == getpid() && memchr(state.name, '\0', sizeof state.name));
    rc_process process = rc_os_process_follow(&state);
    rc_process_memory memory;
    uint64_t others_bytes[RC_PAGES_KINDS];
    if (rc_os_process_memory(&process, &memory) == RC_OK &&
        rc_os_process_walk(&process, others_bytes) == RC_OK) {
        fuzz_accepted++;
        require(others_bytes[RC_PAGES_FILE] <= memory.bytes[RC_PAGES_FILE]);
        require(others_bytes[RC_PAGES_SHARED] <= memory.bytes[RC_PAGES_SHARED]);
    }
    rc_os_process_let_go(&process);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const files[] = {"/status", "/stat", "maps", "/smaps_rollup", NULL};
    fuzz_serve(files, data, size);
    check_cuts(fuzz_served("/status"));
    check_process();
    rc_array ranges = {0};
    rc_os_list_writable(&ranges);
    for (size_t i = 0; i < ranges.count; i++)
        require(((rc_os_range *)ranges.items)[i].start < ((rc_os_range *)ranges.items)[i].end);
    rc_array_free(&ranges);
    check_name(data, size);
    return 0;
}
