/* Matches ordinals to the drivers' devices. The two number the cards differently, and only the
 * ordinals obey CUDA_VISIBLE_DEVICES, so the link is NVIDIA's UUID or AMD's PCI address. */
#include "gpu/driver.h"

#include "gpu/allocator.h"
#include "gpu/nvml.h"
#include "gpu/runtime.h"
#include "gpu/users.h"
#include "os/os.h"
#include "os/processes.h"

#include <stdio.h>

/* How a device is asked. Both are NULL where no driver knows it. */
typedef struct {
    rc_nvml_device nvidia;
    const rc_os_amd_card *amd;
} handle;

typedef struct {
    bool known;
    handle device;
    rc_card card; /* what never changes */
} link;

/* Under RC_LOCK_DRIVER. */
static link links[RC_MAX_GPUS];
static rc_os_amd_card amd_cards[RC_MAX_GPUS];
static int64_t owner;

/* The driver's state doesn't survive a fork, so a child of its first user learns nothing. */
static bool usable(void)
{
    if (!owner)
        owner = rc_os_pid();
    return owner == rc_os_pid();
}

static size_t amd_count(void)
{
    static rc_reading count;
    uint64_t shortages = rc_shortages();
    if (!count.valid) {
        count.value = rc_os_amd_cards("", amd_cards, RC_MAX_GPUS);
        count.valid = rc_shortages() == shortages;
    }
    return count.value;
}

/* The partitions of a card differ only in the function, which HIP may give as 0 for all of them. */
static const rc_os_amd_card *find_amd(rc_pci_address wanted)
{
    const rc_os_amd_card *found = NULL;
    for (size_t i = 0; i < amd_count(); i++) {
        rc_pci_address at = amd_cards[i].address;
        if (at.domain != wanted.domain || at.bus != wanted.bus || at.device != wanted.device)
            continue;
        if (found)
            return NULL;
        found = &amd_cards[i];
    }
    return found;
}

static link make_link(int ordinal, bool started)
{
    rc_runtime_device found;
    if (!rc_runtime_identify(ordinal, started, &found))
        return (link){0};
    link made = {.known = true, .card = found.card};
    if (*found.uuid)
        made.device.nvidia = rc_nvml_by_uuid(found.uuid, &made.card);
    if (found.has_address)
        made.device.amd = find_amd(found.address);
    return made;
}

/* Takes RC_LOCK_DRIVER, for the caller to release. */
static link lock_link(int ordinal)
{
    bool started = rc_allocator_devices() != 0;
    rc_os_lock(RC_LOCK_DRIVER);
    if (ordinal < 0 || ordinal >= RC_MAX_GPUS || !usable())
        return (link){0};
    if (!links[ordinal].known)
        links[ordinal] = make_link(ordinal, started);
    return links[ordinal];
}

static handle by_index(unsigned index)
{
    if (!usable())
        return (handle){0};
    unsigned nvidia_count = rc_nvml_count();
    if (index < nvidia_count)
        return (handle){.nvidia = rc_nvml_by_index(index)};
    index -= nvidia_count;
    return (handle){.amd = index < amd_count() ? &amd_cards[index] : NULL};
}

static rc_status list_users(handle device, rc_array *users, bool *foreign_ids)
{
    rc_status status = RC_ERR_UNSUPPORTED;
    if (device.nvidia)
        status = rc_nvml_list_users(device.nvidia, users);
    else if (device.amd)
        status = rc_os_amd_users("", device.amd, users);
    *foreign_ids = status == RC_OK && users->count > 0 && !rc_os_pids_are_global() &&
                   (device.amd || !rc_users_are_local(users));
    return status;
}

static void read_share(handle device, rc_card *card)
{
    rc_array users = {0};
    bool foreign_ids;
    if (list_users(device, &users, &foreign_ids) == RC_OK && !foreign_ids)
        rc_users_find(&users, rc_os_pid(), card);
    rc_array_free(&users);
    if (device.amd && !card->own_bytes.valid)
        card->own_bytes = rc_os_amd_own_bytes("", device.amd);
}

static void read_use(handle device, rc_card *card)
{
    if (device.nvidia)
        rc_nvml_describe(device.nvidia, card);
    if (!device.amd)
        return;
    card->maker = RC_MAKER_AMD;
    if (!*card->name)
        (void)snprintf(card->name, sizeof card->name, "%s", device.amd->name);
    if (card->shares_ram)
        return; /* the driver tells only of a small part that is set aside for the screen */
    rc_reading capacity_bytes = rc_os_amd_read("", device.amd, RC_AMD_CAPACITY_BYTES);
    card->capacity_bytes = capacity_bytes.valid ? capacity_bytes : card->capacity_bytes;
    card->used_bytes = rc_os_amd_read("", device.amd, RC_AMD_USED_BYTES);
}

static rc_card_load read_load(handle device)
{
    if (device.amd)
        return (rc_card_load){rc_os_amd_read("", device.amd, RC_AMD_BUSY_PERCENT),
                              rc_os_amd_read("", device.amd, RC_AMD_MEMORY_BUSY_PERCENT)};
    return device.nvidia ? rc_nvml_load(device.nvidia) : (rc_card_load){0};
}

rc_status rc_driver_declare(int ordinal, const rc_card *card)
{
    if (ordinal < 0 || ordinal >= RC_MAX_GPUS)
        return RC_ERR_LIMIT;
    rc_os_lock(RC_LOCK_DRIVER);
    links[ordinal] = (link){.known = true, .card = *card};
    rc_os_unlock(RC_LOCK_DRIVER);
    return RC_OK;
}

void rc_driver_read(int ordinal, bool brief, rc_card *out)
{
    link found = lock_link(ordinal);
    *out = found.card;
    read_share(found.device, out);
    if (!brief)
        read_use(found.device, out);
    rc_os_unlock(RC_LOCK_DRIVER);
}

rc_card_load rc_driver_read_load(int ordinal)
{
    rc_card_load load = read_load(lock_link(ordinal).device);
    rc_os_unlock(RC_LOCK_DRIVER);
    return load;
}

size_t rc_driver_list(rc_card *out, size_t room)
{
    size_t found = 0;
    rc_os_lock(RC_LOCK_DRIVER);
    size_t count = usable() ? rc_nvml_count() + amd_count() : 0;
    for (unsigned i = 0; i < count && found < room; i++) {
        handle device = by_index(i);
        if (!device.nvidia && !device.amd)
            continue; /* one that this user may not open */
        out[found] = (rc_card){.index = rc_known(i)};
        read_share(device, &out[found]);
        read_use(device, &out[found++]);
    }
    rc_os_unlock(RC_LOCK_DRIVER);
    return found;
}

rc_reading rc_driver_start_code(void)
{
    rc_os_lock(RC_LOCK_DRIVER);
    rc_reading code = usable() ? rc_nvml_start_code() : RC_UNKNOWN;
    rc_os_unlock(RC_LOCK_DRIVER);
    return code;
}

rc_card_load rc_driver_card_load(unsigned index)
{
    rc_os_lock(RC_LOCK_DRIVER);
    rc_card_load load = read_load(by_index(index));
    rc_os_unlock(RC_LOCK_DRIVER);
    return load;
}

rc_status rc_driver_card_users(unsigned index, rc_array *users, bool *foreign_ids)
{
    rc_os_lock(RC_LOCK_DRIVER);
    rc_status status = list_users(by_index(index), users, foreign_ids);
    rc_os_unlock(RC_LOCK_DRIVER);
    return status;
}
