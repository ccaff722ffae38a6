/* NVIDIA's lists of cards, slices and processes. The input is the driver's answers, in turn. */
#include "fuzz.h"

#include "gpu/nvml.h"

/* Each call takes a byte for its code. A count is a byte, or 255 and four more. */
const int fuzz_rounds = 5000;
const rc_span fuzz_seeds[] = {
    SEED("\0\2"
         "\0\0"
         "\0\0"
         "\7\x20"
         "\0\2\5\1\6\xff"
         "\0\1\5\2"
         "\0a"
         "\0\0"
         "\0\x50\x10"),
    SEED("\0\1"
         "\0\0"
         "\0\1"
         "\0\3\0\1\0\2\0\3"
         "\0\x40\1"
         "\0\1\5\1"),
    SEED("\0\xff\xff\xff\xff\xff\0\0\0\1\0\xff\xff\xff\xff\xff"),
    {0},
};

enum { ENTRY_BYTES = 24, PATIENCE = 100000 };

static rc_span answers;
static size_t calls;
static size_t entries_written;

/* A driver that has nothing more to say fails. */
static int next_code(void)
{
    require(++calls < PATIENCE);
    return answers.length ? (int)(fuzz_take(&answers, 1) % 8) : 1;
}

static unsigned next_count(void)
{
    uint64_t count = fuzz_take(&answers, 1);
    return (unsigned)(count == UINT8_MAX ? fuzz_take(&answers, 4) : count);
}

static uint64_t next_size(void)
{
    uint64_t size = fuzz_take(&answers, 1);
    return size == UINT8_MAX ? UINT64_MAX : size << 20;
}

static int count_cards(unsigned *count)
{
    int code = next_code();
    *count = next_count();
    return code;
}

static int count_slots(rc_nvml_device device, unsigned *count)
{
    (void)device;
    return count_cards(count);
}

static int find_card(unsigned index, rc_nvml_device *out)
{
    static char handles[4];
    int code = next_code();
    *out = &handles[(index + fuzz_take(&answers, 1)) % sizeof handles];
    return code;
}

static int find_slice(rc_nvml_device card, unsigned slot, rc_nvml_device *out)
{
    (void)card;
    return find_card(slot, out);
}

static int tell_mode(rc_nvml_device device, unsigned *current, unsigned *pending)
{
    *pending = 0;
    return count_slots(device, current);
}

/* It fills all the room, with no NUL. */
static int tell_name(rc_nvml_device device, char *name, unsigned room)
{
    (void)device;
    int code = next_code();
    memset(name, (int)fuzz_take(&answers, 1), room);
    return code;
}

static int tell_memory(rc_nvml_device device, rc_nvml_memory *out)
{
    (void)device;
    int code = next_code();
    out->total = next_size();
    out->free = next_size();
    return code;
}

/* It keeps within the room that it is given, but may claim any count. */
static int list_processes(rc_nvml_device device, unsigned *count, void *out)
{
    unsigned room = *count;
    require(room < 1 << 20);
    int code = count_slots(device, count);
    for (size_t i = 0; code == 0 && i < rc_min(room, *count); i++, entries_written++) {
        uint64_t entry[ENTRY_BYTES / sizeof(uint64_t)] = {fuzz_take(&answers, 1)};
        entry[1] = next_size();
        memcpy((char *)out + i * ENTRY_BYTES, entry, sizeof entry);
    }
    return code;
}

static void check_card(rc_nvml_device device)
{
    rc_array users = {0};
    entries_written = 0;
    if (rc_nvml_list_users(device, &users) == RC_OK)
        fuzz_accepted += users.count > 0;
    require(users.count <= entries_written);
    for (size_t i = 0; i < users.count; i++)
        require(((rc_card_user *)users.items)[i].bytes.value < RC_GIB);
    rc_array_free(&users);

    rc_card card = {0};
    rc_nvml_describe(device, &card);
    require(memchr(card.name, '\0', sizeof card.name));
    require(card.used_bytes.value <= card.capacity_bytes.value);
    require(!card.capacity_bytes.valid || card.capacity_bytes.value - 1 < 64 * RC_GIB);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rc_nvml_substitute(&(rc_nvml_calls){.count = count_cards,
                                        .by_index = find_card,
                                        .name = tell_name,
                                        .memory = tell_memory,
                                        .processes = list_processes,
                                        .process_bytes = ENTRY_BYTES,
                                        .clients = list_processes,
                                        .mig_mode = tell_mode,
                                        .slice_slots = count_slots,
                                        .slice = find_slice});
    answers = (rc_span){(const char *)data, rc_min(size, 256)};
    calls = 0;
    for (unsigned i = 0, count = rc_nvml_count(); i < count; i++) {
        rc_nvml_device device = rc_nvml_by_index(i);
        if (device)
            check_card(device);
    }
    return 0;
}
