#include "gpu/nvml.h"

#include "base/buffer.h"
#include "gpu/users.h"
#include "os/os.h"

#include <stdio.h>
#include <string.h>

enum {
    INSUFFICIENT_SIZE = 7,
    MEMORY_V2_VERSION = sizeof(rc_nvml_memory_v2) | 2U << 24,
    PROCESS_V1_BYTES = 16,
    PROCESS_V2_BYTES = 24,
    PROCESS_MOST_BYTES = 32, /* what some drivers write, whatever their header says */
    PROCESS_SLACK = 16,      /* the list may grow between two calls */
    PROCESS_TRIES = 4,
    MOST_SLICES = 32,
    MOST_COUNTED = 1 << 15 /* cards, slots or processes: a driver that says more is confused */
};

#define NOT_AVAILABLE UINT64_MAX

/* The beginning of every version of a process entry. */
typedef struct {
    unsigned pid;
    uint64_t bytes;
} process_entry;

typedef int (*list_call)(rc_nvml_device, unsigned *, void *);

typedef struct {
    rc_nvml_device device;
    unsigned instance;
} slice;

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
    /* _v3 only where there is no _v2: drivers disagree on the size of its entries. */
    rc_os_function processes = FIND("nvmlDeviceGetComputeRunningProcesses_v2");
    nvml.process_bytes = PROCESS_V2_BYTES;
    if (!processes) {
        processes = FIND("nvmlDeviceGetComputeRunningProcesses_v3");
        if (FIND("nvmlDeviceGetConfComputeMemSizeInfo") &&
            !FIND("nvmlDeviceGetRunningProcessDetailList"))
            nvml.process_bytes = PROCESS_MOST_BYTES;
    }
    if (!processes) {
        processes = FIND("nvmlDeviceGetComputeRunningProcesses");
        nvml.process_bytes = PROCESS_V1_BYTES;
    }
    nvml.processes = (list_call)processes;
    nvml.clients = (list_call)FIND("nvmlDeviceGetMPSComputeRunningProcesses_v2");
    nvml.mig_mode = (int (*)(void *, unsigned *, unsigned *))FIND("nvmlDeviceGetMigMode");
    nvml.slice_slots = (int (*)(void *, unsigned *))FIND("nvmlDeviceGetMaxMigDeviceCount");
    nvml.slice = (int (*)(void *, unsigned, void **))FIND("nvmlDeviceGetMigDeviceHandleByIndex");
    nvml.slice_parent =
        (int (*)(void *, void **))FIND("nvmlDeviceGetDeviceHandleFromMigDeviceHandle");
    nvml.slice_instance = (int (*)(void *, unsigned *))FIND("nvmlDeviceGetGpuInstanceId");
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
    return nvml.count && nvml.count(&count) == 0 && count <= MOST_COUNTED ? count : 0;
}

rc_nvml_device rc_nvml_by_index(unsigned index)
{
    load();
    rc_nvml_device device = NULL;
    return nvml.by_index && nvml.by_index(index, &device) == 0 ? device : NULL;
}

/* Whether it is a whole card in MIG mode, and not a slice of one. */
static bool is_split(rc_nvml_device device)
{
    unsigned current;
    unsigned pending;
    rc_nvml_device parent;
    return nvml.mig_mode && nvml.mig_mode(device, &current, &pending) == 0 && current == 1 &&
           !(nvml.slice_parent && nvml.slice_parent(device, &parent) == 0 && parent != device);
}

/* A split card's figures are read from its slices: asking the card itself takes privileges. */
static size_t find_slices(rc_nvml_device card, slice out[MOST_SLICES])
{
    unsigned slots;
    size_t count = 0;
    if (!nvml.slice || !nvml.slice_slots || nvml.slice_slots(card, &slots) != 0 ||
        slots > MOST_COUNTED)
        return 0;
    for (unsigned slot = 0; slot < slots && count < MOST_SLICES; slot++) {
        slice *next = &out[count];
        if (nvml.slice(card, slot, &next->device) != 0)
            continue;
        if (!nvml.slice_instance || nvml.slice_instance(next->device, &next->instance) != 0)
            next->instance = slot;
        count++;
    }
    return count;
}

static rc_nvml_device by_uuid(const char *kind, const char *uuid)
{
    char text[RC_CARD_TEXT_BYTES];
    (void)snprintf(text, sizeof text, "%s-%s", kind, uuid);
    rc_nvml_device device = NULL;
    return nvml.by_uuid && nvml.by_uuid(text, &device) == 0 ? device : NULL;
}

rc_nvml_device rc_nvml_by_uuid(const char *uuid, rc_card *card)
{
    load();
    rc_nvml_device device = by_uuid("GPU", uuid);
    device = device ? device : by_uuid("MIG", uuid);
    if (!device)
        return NULL;
    rc_nvml_device whole; /* a slice's own index is only its slot in the card */
    if (!nvml.slice_parent || nvml.slice_parent(device, &whole) != 0)
        whole = device;
    unsigned index;
    if (nvml.index && nvml.index(whole, &index) == 0)
        card->index = rc_known(index);
    card->sliced = is_split(whole);
    return card->sliced && whole == device ? NULL : device;
}

/* `used` means different things in the two versions; the other fields don't. */
static bool read_memory(rc_nvml_device device, rc_card *card)
{
    rc_nvml_memory_v2 memory = {.version = MEMORY_V2_VERSION};
    if (!nvml.memory_v2 || nvml.memory_v2(device, &memory) != 0) {
        rc_nvml_memory old;
        if (!nvml.memory || nvml.memory(device, &old) != 0)
            return false;
        memory = (rc_nvml_memory_v2){.total = old.total, .free = old.free};
        card->counts_reserve = true;
    }
    if (memory.total == 0 || memory.total == NOT_AVAILABLE)
        return false; /* a device that shares the host's memory */
    card->capacity_bytes = rc_known(memory.total);
    card->used_bytes = rc_known(rc_excess(memory.total, memory.free + memory.reserved));
    return true;
}

static void add_up_slices(rc_nvml_device device, rc_card *card)
{
    slice slices[MOST_SLICES];
    size_t count = find_slices(device, slices);
    uint64_t capacity_bytes = 0;
    uint64_t used_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        size_t first = 0;
        while (slices[first].instance != slices[i].instance)
            first++;
        rc_card part = {0};
        if (first == i && !read_memory(slices[i].device, &part))
            return;
        capacity_bytes += part.capacity_bytes.value;
        used_bytes += part.used_bytes.value;
    }
    card->capacity_bytes = (rc_reading){capacity_bytes, count > 0};
    card->used_bytes = (rc_reading){used_bytes, count > 0};
}

void rc_nvml_describe(rc_nvml_device device, rc_card *card)
{
    char name[RC_CARD_TEXT_BYTES] = "";
    if (nvml.name && nvml.name(device, name, sizeof name - 1) == 0)
        memcpy(card->name, name, sizeof name);
    if (is_split(device)) {
        card->sliced = true;
        add_up_slices(device, card);
    } else {
        read_memory(device, card);
    }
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

static rc_status add_users(const char *entries, unsigned count, size_t entry_bytes,
                           rc_card_user user, rc_array *users)
{
    for (size_t i = 0; i < count; i++) {
        process_entry entry;
        memcpy(&entry, entries + i * entry_bytes, sizeof entry);
        user.pid = entry.pid;
        user.bytes = entry.bytes == NOT_AVAILABLE ? RC_UNKNOWN : rc_known(entry.bytes);
        rc_card_user *added = rc_array_push(users, sizeof user);
        if (!added)
            return RC_ERR_NOMEM;
        *added = user;
    }
    return RC_OK;
}

/* Each user is added as a copy of `like`. */
static rc_status list(list_call call, size_t entry_bytes, rc_nvml_device device, rc_card_user like,
                      rc_array *users)
{
    rc_buffer entries = {0};
    unsigned count = 0;
    int code = call ? INSUFFICIENT_SIZE : -1;
    for (int tries = 0; tries < PROCESS_TRIES && code == INSUFFICIENT_SIZE; tries++) {
        unsigned room = count = 2 * count + PROCESS_SLACK;
        if (!rc_buffer_reserve(&entries, (size_t)room * PROCESS_MOST_BYTES))
            break;
        code = call(device, &count, entries.data);
        if (count > (code == 0 ? room : MOST_COUNTED))
            code = -1;
    }
    rc_status status =
        code == 0 ? add_users(entries.data, count, entry_bytes, like, users) : RC_ERR_UNSUPPORTED;
    if (entries.failed)
        status = RC_ERR_NOMEM;
    rc_buffer_free(&entries);
    return status;
}

/* The clients of the Multi-Process Service have a list of their own, and may be in both. */
static rc_status list_both(rc_nvml_device device, rc_card_user like, rc_array *users)
{
    rc_status status = list(nvml.processes, nvml.process_bytes, device, like, users);
    rc_array direct = *users;
    if (status != RC_OK || direct.count == 0) /* the service itself would be listed */
        return status;
    if (list(nvml.clients, PROCESS_V2_BYTES, device, like, users) == RC_ERR_NOMEM)
        return RC_ERR_NOMEM;
    rc_card_user *all = direct.items = users->items;
    size_t kept = direct.count;
    for (size_t i = direct.count; i < users->count; i++)
        if (rc_users_listings(&direct, all[i].pid) == 0)
            all[kept++] = all[i];
    users->count = kept;
    return RC_OK;
}

rc_status rc_nvml_list_users(rc_nvml_device device, rc_array *users)
{
    if (!is_split(device))
        return list_both(device, (rc_card_user){0}, users);
    slice slices[MOST_SLICES];
    size_t count = find_slices(device, slices);
    rc_status status = count > 0 ? RC_OK : RC_ERR_UNSUPPORTED;
    for (size_t i = 0; i < count && status == RC_OK; i++) {
        rc_card part = {0};
        read_memory(slices[i].device, &part);
        rc_card_user like = {.slice = slices[i].instance + 1, .slice_bytes = part.capacity_bytes};
        status = list_both(slices[i].device, like, users);
    }
    return status;
}
