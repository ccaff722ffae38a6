/* The files that give the machine's and the cgroup's limit. A cgroup can only tighten it. */
#include "fuzz.h"

#include "os/linux/procfs.h"
#include "os/os.h"

#define MEMINFO "MemTotal:  16384 kB\nMemAvailable: 8192 kB\n"

const int fuzz_rounds = 1500;
const rc_span fuzz_seeds[] = {
    SEED(MEMINFO "\f0::/job/step\n\f30 1 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n"
                 "\finactive_file 20\nslab_reclaimable 5\n\f4000\n\f3500\n"),
    SEED(MEMINFO "\f4:blkio,memory:/docker/ab\n0::/\n"
                 "\f33 1 0:28 /docker/ab /my\\040cg rw - cgroup c rw,memory\n"
                 "\fhierarchical_memory_limit 6000\ntotal_inactive_file 400\n\fmax\n\f"
                 "\f9223372036854771712\n\f1000\n"),
    {0},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const files[] = {"/meminfo",        "/self/cgroup",    "/mountinfo",
                                        "/memory.stat",    "/memory.max",     "/memory.current",
                                        ".limit_in_bytes", ".usage_in_bytes", NULL};
    fuzz_serve(files, data, size);
    rc_os_limit limit;
    rc_os_read_limit("/nowhere", &limit);

    rc_span served = fuzz_served("/meminfo");
    char *meminfo = fuzz_text((const uint8_t *)served.text, served.length);
    rc_reading total = rc_procfs_field(meminfo, "MemTotal");
    rc_reading available = rc_procfs_field(meminfo, "MemAvailable");
    free(meminfo);
    fuzz_accepted += limit.from_cgroup;
    if (limit.from_cgroup) {
        require(limit.limit_bytes.valid && (!total.valid || limit.limit_bytes.value < total.value));
        require(limit.available_bytes.value <= limit.limit_bytes.value);
    } else {
        require(limit.limit_bytes.valid == total.valid && limit.limit_bytes.value == total.value);
    }
    if (limit.available_bytes.valid)
        require(available.valid && limit.available_bytes.value <= available.value);
    return 0;
}
