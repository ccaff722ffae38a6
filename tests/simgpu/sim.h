/* What the three libraries share. All state lives in libsimgpu.so; the other two link to it.
 * "gpu" is a physical index (NVML's); "ordinal" is an index after CUDA_VISIBLE_DEVICES. */
#ifndef SIM_H
#define SIM_H
#include <stddef.h>
#include <stdint.h>

#define MIB ((size_t)1 << 20)
#define MAX_GPUS 16
#define SPLIT_CARD MAX_GPUS /* as a gpu: the card that the slices are cut from */
#define MAX_PROCS 128
#define CONTEXT_BYTES (128 * MIB)
#define GRANULE (2 * MIB)
#define GPU_NAME "Simulated GPU"
#define DRIVER_CUDA_VERSION 13020
#define PCI_FORMAT "%08X:%02X:00.0" /* domain 0, bus gpu + 1 */

/* The runtime and the driver API agree on these numbers. */
enum {
    OK = 0,
    E_VALUE = 1,
    E_MEMORY = 2,
    E_NO_DEVICE = 100,
    E_DEVICE = 101,
    E_CONTEXT = 201,
    E_UNSUPPORTED = 801
};

/* A function that ignores its arguments, which is safe in the x86-64 and AArch64 ABIs. */
#define RETURNS(name, code)                                                                        \
    int name(void) { return code; }
#define NOOP(name) RETURNS(name, OK)
#define ALIAS(name, target) extern __typeof__(target) name __attribute__((alias(#target)));

/* device.c: which devices exist, and what they are like */
int sim_gpus(void);
size_t sim_capacity(void);
int sim_ordinals(void);
int sim_gpu(int ordinal); /* -1 if there is none */
int sim_slices(void);     /* how many of the last devices are MIG slices of one card */
int sim_is_slice(int gpu);
int sim_quirk(const char *word); /* whether SIMGPU_QUIRKS has it */
long sim_setting(const char *name, long fallback, long low, long high);
void sim_uuid(int gpu, unsigned char out[16]);
void sim_uuid_text(int gpu, char out[41]);
int sim_attribute(int gpu, int attribute);
const char *sim_error_name(int code);
const char *sim_error_text(int code);

/* ledger.c: who holds how much */
struct sim_holder {
    int pid;
    size_t bytes;
};
int sim_charge(int gpu, size_t bytes);
void sim_refund(int gpu, size_t bytes);
size_t sim_used(int gpu);
int sim_holders(int gpu, struct sim_holder out[MAX_PROCS]);

/* memory.c: contexts and address ranges */
enum sim_kind { UNKNOWN, DEVICE, RESERVED, PINNED, REGISTERED };
struct sim_range {
    char *base;
    size_t size;
    enum sim_kind kind;
    int ordinal;
};
extern __thread int sim_current; /* this thread's ordinal */
int sim_open_context(int ordinal);
int sim_has_context(int ordinal);
int sim_alloc(void **out, size_t size, enum sim_kind kind);
int sim_register(void *base, size_t size);
int sim_free(void *base, enum sim_kind kind);
struct sim_range sim_find(const void *address);

/* contents.c: the bytes that were copied to a device */
int sim_write(void *device, const void *host, size_t size);
int sim_read(void *host, const void *device, size_t size);
int sim_copy(void *to_device, const void *from_device, size_t size);
void sim_erase(void *device, size_t size);
#endif
