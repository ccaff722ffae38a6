#include "gpu/nvml.h"

#include "base/buffer.h"
#include "os/os.h"

#include <string.h>

enum {
    INSUFFICIENT_SIZE = 7,
    MEMORY_V2_VERSION = sizeof(rc_nvml_memory_v2) | 2U << 24,
    PROCESS_V1_BYTES = 16,
    PROCESS_V2_BYTES = 24,
    PROCESS_MOST_BYTES = 32, /* what some drivers write, whatever their header says */
    PROCESS_SLACK = 16,      /* the list may grow between two calls */
    PROCESS_TRIES = 4
};

#define NOT_AVAILABLE UINT64_MAX

/* The beginning of every version of a process entry. */
typedef struct {
    unsigned pid;
    uint64_t bytes;
} process_entry;

static rc_nvml_calls nvml;
static bool tried;
static rc_reading start_code;

/* A name without its suffix gives the old ABI, so each is spelt out. */
static void bind(void *library)
{
#define FIND(name) rc_os_library_symbol(library, name)
    nvml.count = (int (*)(unsigned *))FIND("nvmlDeviceGetCount_v2");
    nvml.by_index = (int (*)(unsigned, void **))FIND("nvmlDeviceGetHandleByIndex_v2");
    nvml.by_uuid = (int (*)(const char *, void **))FIND("nvmlDeviceGetHandleByUUID");
    nvml.index = (int (*)(void *, unsigned *))FIND("nvmlDeviceGetIndex");
    nvml.name = (int (*)(void *, char *, unsigned))FIND("nvmlDeviceGetName");
    nvml.memory = (int (*)(void *, rc_nvml_memory *))FIND("nvmlDeviceGetMemoryInfo");
    nvml.memory_v2 = (int (*)(void *, rc_nvml_memory_v2 *))FIND("nvmlDeviceGetMemoryInfo_v2");
    nvml.utilization =
        (int (*)(void *, rc_nvml_utilization *))FIND("nvmlDeviceGetUtilizationRates");
    /* Not _v3: drivers disagree on the size of its entries. */
    rc_os_function processes = FIND("nvmlDeviceGetComputeRunningProcesses_v2");
    nvml.process_bytes = processes ? PROCESS_V2_BYTES : PROCESS_V1_BYTES;
    if (!processes)
        processes = FIND("nvmlDeviceGetComputeRunningProcesses");
    nvml.processes = (int (*)(void *, unsigned *, void *))processes;
#undef FIND
}

static void load(void)
{
    if (tried)
        return;
    tried = true;
    void *library = NULL;
    for (const char *const *name = rc_os_nvml_libraries; *name && !library; name++)
        library = rc_os_library_load(*name);
    rc_os_function init = library ? rc_os_library_symbol(library, "nvmlInit_v2") : NULL;
    if (init)
        start_code = rc_known((unsigned)((int (*)(void))init)());
    if (init && start_code.value == 0)
        bind(library);
}

rc_reading rc_nvml_start_code(void)
{
    load();
    return start_code;
}

void rc_nvml_substitute(const rc_nvml_calls *calls)
{
    tried = true;
    nvml = *calls;
}

unsigned rc_nvml_count(void)
{
    load();
    unsigned count = 0;
    return nvml.count && nvml.count(&count) == 0 ? count : 0;
}

rc_nvml_device rc_nvml_by_index(unsigned index)
{
    load();
    rc_nvml_device device = NULL;
    return nvml.by_index && nvml.by_index(index, &device) == 0 ? device : NULL;
}

rc_nvml_device rc_nvml_by_uuid(const char *uuid)
{
    load();
    rc_nvml_device device = NULL;
    return nvml.by_uuid && nvml.by_uuid(uuid, &device) == 0 ? device : NULL;
}

void rc_nvml_describe(rc_nvml_device device, rc_card *card)
{
    if (!nvml.name || nvml.name(device, card->name, sizeof card->name) != 0)
        card->name[0] = '\0';
    unsigned index;
    if (nvml.index && nvml.index(device, &index) == 0)
        card->index = rc_known(index);

    /* `used` means different things in the two versions; the other fields don't. */
    rc_nvml_memory_v2 memory = {.version = MEMORY_V2_VERSION};
    if (!nvml.memory_v2 || nvml.memory_v2(device, &memory) != 0) {
        rc_nvml_memory old;
        if (!nvml.memory || nvml.memory(device, &old) != 0)
            return;
        memory = (rc_nvml_memory_v2){.total = old.total, .free = old.free};
    }
    if (memory.total == 0)
        return; /* a device that shares the host's memory */
    card->capacity_bytes = rc_known(memory.total);
    card->used_bytes = rc_known(rc_excess(memory.total, memory.free + memory.reserved));
}

static rc_reading percent(unsigned value)
{
    return value <= 100 ? rc_known(value) : RC_UNKNOWN;
}

rc_card_load rc_nvml_load(rc_nvml_device device)
{
    rc_nvml_utilization rates;
    if (!nvml.utilization || nvml.utilization(device, &rates) != 0)
        return (rc_card_load){0};
    return (rc_card_load){percent(rates.gpu), percent(rates.memory)};
}

static rc_status add_users(const char *entries, unsigned count, rc_array *users)
{
    for (size_t i = 0; i < count; i++) {
        process_entry entry;
        memcpy(&entry, entries + i * nvml.process_bytes, sizeof entry);
        rc_card_user *user = rc_array_push(users, sizeof *user);
        if (!user)
            return RC_ERR_NOMEM;
        user->pid = entry.pid;
        user->bytes = entry.bytes == NOT_AVAILABLE ? RC_UNKNOWN : rc_known(entry.bytes);
    }
    return RC_OK;
}

rc_status rc_nvml_list_users(rc_nvml_device device, rc_array *users)
{
    rc_buffer entries = {0};
    unsigned count = 0;
    int code = nvml.processes ? INSUFFICIENT_SIZE : -1;
    for (int tries = 0; tries < PROCESS_TRIES && code == INSUFFICIENT_SIZE; tries++) {
        count = 2 * count + PROCESS_SLACK;
        if (!rc_buffer_reserve(&entries, (size_t)count * PROCESS_MOST_BYTES))
            break;
        code = nvml.processes(device, &count, entries.data);
    }
    rc_status status = code == 0 ? add_users(entries.data, count, users) : RC_ERR_UNSUPPORTED;
    rc_buffer_free(&entries);
    return status;
}

void rc_nvml_find_users(rc_nvml_device device, int64_t pid, rc_card *card)
{
    rc_array list = {0};
    size_t count = rc_nvml_list_users(device, &list) == RC_OK ? list.count : 0;
    const rc_card_user *users = list.items;
    uint64_t most_bytes = 0;
    unsigned listings = 0; /* more than one: a sandbox gave several processes the same id */
    for (size_t i = 0; i < count; i++) {
        if (users[i].pid == pid) {
            card->own_bytes = ++listings == 1 ? users[i].bytes : RC_UNKNOWN;
        } else if (users[i].bytes.valid && users[i].bytes.value > most_bytes) {
            most_bytes = users[i].bytes.value;
            card->largest_other_pid = users[i].pid;
        }
    }
    rc_array_free(&list);
}
