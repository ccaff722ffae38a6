/* The CUDA runtime API, versions 12 and 13. The symbols carry no version, so they stand in for
 * those of libcudart.so.12 and libcudart.so.13 alike. */
#define _GNU_SOURCE
#include "sim.h"
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Errors and versions */

static __thread int last_error;
static int report(int error) { return error ? last_error = error : OK; }
static _Atomic int sticky_error;
static int use_device(void)
{
    return report(sticky_error ? sticky_error : sim_open_context(sim_current));
}

/* For tests: from now on, every use of a device fails with this code, as after a kernel's fault. */
void simgpu_fault(int code) { sticky_error = code; }

static int check_ordinal(int ordinal)
{
    return report(sim_gpu(ordinal) >= 0 ? OK : sim_ordinals() ? E_DEVICE : E_NO_DEVICE);
}

#define USES_DEVICE(name)                                                                          \
    int name(void) { return use_device(); }
#define UNSUPPORTED(name)                                                                          \
    int name(void) { return report(E_UNSUPPORTED); }

int cudaPeekAtLastError(void) { return last_error; }
int cudaGetLastError(void)
{
    int error = last_error;
    last_error = OK;
    return error;
}
const char *cudaGetErrorName(int code) { return sim_error_name(code); }
const char *cudaGetErrorString(int code) { return sim_error_text(code); }
int cudaDriverGetVersion(int *version)
{
    *version = DRIVER_CUDA_VERSION;
    return OK;
}
int cudaRuntimeGetVersion(int *version)
{
    void *cuda12 = dlopen("libcudart.so.12", RTLD_LAZY | RTLD_NOLOAD);
    *version = cuda12 ? 12090 : 13000;
    if (cuda12)
        dlclose(cuda12);
    return OK;
}

/* Driver entry points. The real runtime also loads the driver at its first call. */

static void *driver(void)
{
    static void *_Atomic handle;
    if (handle == NULL)
        handle = dlopen("libcuda.so.1", RTLD_LAZY);
    return handle;
}

int cudaGetDriverEntryPointByVersion(const char *name, void **out, unsigned version, uint64_t flags,
                                     int *status)
{
    int (*lookup)(const char *, void **, int, uint64_t, int *) =
        driver() ? dlsym(driver(), "cuGetProcAddress_v2") : NULL;
    return report(lookup ? lookup(name, out, version, flags, status) : E_UNSUPPORTED);
}
int cudaGetDriverEntryPoint(const char *name, void **out, uint64_t flags, int *status)
{
    return cudaGetDriverEntryPointByVersion(name, out, DRIVER_CUDA_VERSION, flags, status);
}

/* Devices */

int cudaGetDeviceCount(int *count)
{
    driver();
    *count = sim_ordinals();
    return check_ordinal(0);
}
int cudaGetDevice(int *ordinal)
{
    *ordinal = sim_current;
    return check_ordinal(sim_current);
}
int cudaSetDevice(int ordinal)
{
    int error = report(sim_open_context(ordinal));
    if (!error)
        sim_current = ordinal;
    return error;
}
int cudaDeviceGetAttribute(int *value, int attribute, int ordinal)
{
    *value = sim_attribute(sim_gpu(ordinal), attribute);
    return check_ordinal(ordinal);
}
int cudaDeviceGetPCIBusId(char *out, int size, int ordinal)
{
    snprintf(out, size, PCI_FORMAT, 0, sim_gpu(ordinal) + 1);
    return check_ordinal(ordinal);
}
int cudaDeviceCanAccessPeer(int *can)
{
    *can = 0;
    return OK;
}
USES_DEVICE(cudaDeviceSynchronize)

/* cudaDeviceProp, field by field: the attribute that holds the value, and the field's offset in
 * CUDA 12 and in CUDA 13. The struct is zeroed and little-endian, so an int also fills a size_t. */
static int describe(char *prop, int ordinal, int cuda13)
{
    static const short fields[][3] = {
        {8, 296, 296},  {12, 304, 304}, {10, 308, 308}, {1, 320, 320},  {2, 324, 324},
        {3, 328, 328},  {4, 332, 332},  {5, 336, 336},  {6, 340, 340},  {7, 344, 344},
        {9, 352, 352},  {75, 360, 360}, {76, 364, 364}, {14, 368, 368}, {16, 388, 384},
        {19, 400, 392}, {33, 584, 568}, {41, 604, 588}, {37, 612, 592}, {38, 616, 596},
        {39, 624, 604}, {81, 640, 624}, {82, 648, 632}, {97, 696, 672}, {106, 712, 688},
        {99, 728, 704},
    };
    int gpu = sim_gpu(ordinal);
    if (gpu < 0)
        return check_ordinal(ordinal);
    memset(prop, 0, cuda13 ? 1008 : 1032);
    strcpy(prop, GPU_NAME);
    sim_uuid(gpu, (unsigned char *)prop + 256);
    *(size_t *)(prop + 288) = sim_capacity();
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        *(int *)(prop + fields[i][1 + cuda13]) = sim_attribute(gpu, fields[i][0]);
    return OK;
}
int cudaGetDeviceProperties_v2(char *prop, int ordinal) { return describe(prop, ordinal, 0); }
int cudaGetDeviceProperties(char *prop, int ordinal) { return describe(prop, ordinal, 1); }

/* Memory */

int cudaMalloc(void **out, size_t size) { return report(sim_alloc(out, size, DEVICE)); }
int cudaFree(void *base) { return report(sim_free(base, DEVICE)); }
int cudaHostAlloc(void **out, size_t size) { return report(sim_alloc(out, size, PINNED)); }
int cudaFreeHost(void *base) { return report(sim_free(base, PINNED)); }
int cudaHostRegister(void *base, size_t size) { return report(sim_register(base, size)); }
int cudaHostUnregister(void *base) { return report(sim_free(base, REGISTERED)); }
int cudaHostGetDevicePointer(void **out, void *host)
{
    *out = host;
    return OK;
}
ALIAS(cudaMallocHost, cudaHostAlloc)

int cudaMemGetInfo(size_t *available, size_t *total)
{
    int error = use_device();
    if (error)
        return error;
    *total = sim_capacity();
    *available = *total - sim_used(sim_gpu(sim_current));
    return OK;
}

static int on_device(enum sim_kind kind) { return kind == DEVICE || kind == RESERVED; }

struct pointer_attributes {
    int type, ordinal;
    void *device, *host;
};
int cudaPointerGetAttributes(struct pointer_attributes *out, void *p)
{
    struct sim_range range = sim_find(p);
    if (range.kind == UNKNOWN)
        *out = (struct pointer_attributes){0, -2, NULL, p};
    else if (on_device(range.kind))
        *out = (struct pointer_attributes){2, range.ordinal, p, NULL};
    else
        *out = (struct pointer_attributes){1, range.ordinal, p, p};
    return OK;
}

int cudaMemcpy(void *to, const void *from, size_t size)
{
    int error = use_device();
    if (error || !size)
        return error;
    int writes = on_device(sim_find(to).kind), reads = on_device(sim_find(from).kind);
    if (writes)
        return report(reads ? sim_copy(to, from, size) : sim_write(to, from, size));
    if (reads)
        return report(sim_read(to, from, size));
    memmove(to, from, size);
    return OK;
}
ALIAS(cudaMemcpyAsync, cudaMemcpy)

int cudaMemcpy2D(char *to, size_t to_pitch, const char *from, size_t from_pitch, size_t width,
                 size_t height)
{
    int error = OK;
    for (size_t row = 0; row < height && !error; row++)
        error = cudaMemcpy(to + row * to_pitch, from + row * from_pitch, width);
    return error;
}
ALIAS(cudaMemcpy2DAsync, cudaMemcpy2D)

int cudaMemcpyPeer(void *to, int to_ordinal, const void *from, int from_ordinal, size_t size)
{
    return cudaMemcpy(to, from, size);
}
ALIAS(cudaMemcpyPeerAsync, cudaMemcpyPeer)

/* Setting is computing: whatever the value, it leaves zeros. */
int cudaMemset(void *base, int value, size_t size)
{
    int error = use_device();
    if (!error && on_device(sim_find(base).kind))
        sim_erase(base, size);
    return error;
}
ALIAS(cudaMemsetAsync, cudaMemset)

int cudaGetSymbolAddress(void **out, void *symbol)
{
    *out = symbol;
    return use_device();
}
USES_DEVICE(cudaMemcpyToSymbol)
USES_DEVICE(cudaMemcpyToSymbolAsync)

/* Streams and events. All work is done the moment it is queued. */

struct stream {
    int priority;
};
struct event {
    double ms;
};

static int create(void *out, size_t size)
{
    int error = use_device();
    return error ? error : report((*(void **)out = calloc(1, size)) ? OK : E_MEMORY);
}

int cudaStreamCreate(struct stream **out) { return create(out, sizeof **out); }
int cudaStreamCreateWithPriority(struct stream **out, unsigned flags, int priority)
{
    int error = cudaStreamCreate(out);
    if (!error)
        (*out)->priority = priority;
    return error;
}
int cudaStreamGetPriority(struct stream *stream, int *priority)
{
    *priority = (uintptr_t)stream > 2 ? stream->priority : 0; /* 0 to 2 are the default streams */
    return OK;
}
int cudaStreamDestroy(struct stream *stream)
{
    free(stream);
    return OK;
}
int cudaDeviceGetStreamPriorityRange(int *least, int *greatest)
{
    *least = 0;
    *greatest = -5;
    return use_device();
}
int cudaStreamIsCapturing(void *stream, int *status)
{
    *status = 0;
    return OK;
}
int cudaLaunchHostFunc(void *stream, void (*call)(void *), void *data)
{
    call(data);
    return OK;
}
int cudaStreamAddCallback(void *stream, void (*call)(void *, int, void *), void *data)
{
    call(stream, OK, data);
    return OK;
}
ALIAS(cudaStreamCreateWithFlags, cudaStreamCreate)
ALIAS(cudaStreamGetCaptureInfo, cudaStreamIsCapturing)
ALIAS(cudaStreamGetCaptureInfo_v2, cudaStreamIsCapturing)
ALIAS(cudaStreamGetCaptureInfo_v3, cudaStreamIsCapturing)
USES_DEVICE(cudaStreamSynchronize)
USES_DEVICE(cudaStreamQuery)
USES_DEVICE(cudaStreamWaitEvent)
NOOP(cudaThreadExchangeStreamCaptureMode)

int cudaEventCreate(struct event **out) { return create(out, sizeof **out); }
int cudaEventDestroy(struct event *event)
{
    free(event);
    return OK;
}
int cudaEventRecord(struct event *event)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    event->ms = now.tv_sec * 1e3 + now.tv_nsec / 1e6;
    return OK;
}
int cudaEventElapsedTime(float *ms, struct event *start, struct event *end)
{
    *ms = end->ms - start->ms;
    return OK;
}
ALIAS(cudaEventCreateWithFlags, cudaEventCreate)
ALIAS(cudaEventRecordWithFlags, cudaEventRecord)
ALIAS(cudaEventElapsedTime_v2, cudaEventElapsedTime)
NOOP(cudaEventQuery)
NOOP(cudaEventSynchronize)

/* Kernels: registered, described and launched, never run */

void **__cudaRegisterFatBinary(void)
{
    static void *handle;
    return &handle;
}
int __cudaGetKernel(const void **out, const void *function)
{
    *out = function;
    return OK;
}
NOOP(__cudaRegisterFatBinaryEnd)
NOOP(__cudaUnregisterFatBinary)
NOOP(__cudaRegisterFunction)
NOOP(__cudaRegisterVar)
NOOP(__cudaRegisterManagedVar)
RETURNS(__cudaInitModule, 1)
NOOP(__cudaPushCallConfiguration)
NOOP(__cudaPopCallConfiguration)
USES_DEVICE(__cudaLaunchKernel)
USES_DEVICE(cudaLaunchKernel)
USES_DEVICE(cudaLaunchKernelExC)
USES_DEVICE(cudaLaunchCooperativeKernel)
NOOP(cudaFuncSetAttribute)
NOOP(cudaFuncSetCacheConfig)
NOOP(cudaProfilerStart)
NOOP(cudaProfilerStop)

struct function_attributes {
    size_t memory[3];
    int threads, registers, ptx, binary, cache, dynamic_shared, rest[24];
};
int cudaFuncGetAttributes(struct function_attributes *out)
{
    *out = (struct function_attributes){
        .threads = 1024, .registers = 32, .ptx = 80, .binary = 80, .dynamic_shared = 49152};
    return use_device();
}
int cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks)
{
    *blocks = 2;
    return use_device();
}
ALIAS(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
      cudaOccupancyMaxActiveBlocksPerMultiprocessor)

/* Not simulated: graphs, IPC, peer access, managed memory and the stream-ordered allocator */

UNSUPPORTED(cudaStreamBeginCapture)
UNSUPPORTED(cudaStreamEndCapture)
UNSUPPORTED(cudaDeviceEnablePeerAccess)
UNSUPPORTED(cudaIpcGetMemHandle)
UNSUPPORTED(cudaIpcOpenMemHandle)
UNSUPPORTED(cudaIpcGetEventHandle)
UNSUPPORTED(cudaIpcOpenEventHandle)
UNSUPPORTED(cudaMallocManaged)
UNSUPPORTED(cudaMallocAsync)
UNSUPPORTED(cudaDeviceGetDefaultMemPool)
