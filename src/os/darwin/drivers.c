/* NVIDIA has no driver for any macOS that we run on. */
#include "os/os.h"

const char *const rc_os_nvml_libraries[] = {NULL};
const char rc_os_cuda_library[] = "libcuda.dylib";
