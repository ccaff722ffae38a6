#include "os/phrases.h"

const rc_phrases rc_os_phrases = {
    .figures = "working sets, from the system",
    .source = "the list of processes",
    .no_restart = "Windows has no way to restart the counter",
    .sharing = "shared pages count once",
    .limit_owner = "a job object",
    .limit_source = "the machine's memory status",
    .no_gpu = "NVML, the driver's library nvml.dll, is not installed",
    .no_gpu_cure = "install NVIDIA's driver; without such a card, nothing needs doing",
};
