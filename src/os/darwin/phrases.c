#include "os/phrases.h"

const rc_phrases rc_os_phrases = {
    .figures = "each process's footprint, as in Activity Monitor",
    .source = "libproc",
    .source_cure = "run it outside the app's sandbox",
    .no_restart = "macOS's private call to restart the counter is missing, or has no effect",
    .sharing = "inherited pages count once, and shared memory in each user",
    .limit_owner = "a sandbox",
    .limit_source = "hw.memsize",
    .no_gpu = "macOS has no NVIDIA driver; Metal's buffers count as RAM",
    .no_gpu_cure = "for Apple's GPU, use reclaim.measure() in a PyTorch program",
};
