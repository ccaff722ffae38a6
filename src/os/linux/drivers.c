/* Where the GPU drivers put their libraries. */
#include "os/os.h"

const char *const rc_os_nvml_libraries[] = {"libnvidia-ml.so.1",
                                            "/usr/lib/wsl/lib/libnvidia-ml.so.1", NULL};
const char rc_os_cuda_library[] = "libcuda.so.1";
