#include "os/phrases.h"

const rc_phrases rc_os_phrases = {
    .figures = "resident and virtual sizes, from /proc",
    .source = "/proc",
    .source_cure = "mount it: mount -t proc proc /proc",
    .counter_cure = "run on a Linux kernel of its own; sandboxes such as gVisor lack this",
    .no_restart = "/proc/self/clear_refs has no effect",
    .sharing = "shared pages count once",
    .limit_owner = "a cgroup",
    .limit_source = "/proc/meminfo",
    .no_gpu = "NVML, the driver's library libnvidia-ml.so.1, is not installed",
    .no_gpu_cure = "install NVIDIA's driver, or start the container with --gpus all; without such "
                   "a card, nothing needs doing",
};
