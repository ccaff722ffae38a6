#include "support.h"

#include "gpu/nvml.h"
#include "gpu/users.h"

#include <string.h>

typedef struct {
    unsigned pid;
    uint64_t bytes;
    unsigned instances[2];
} entry;

static entry processes[100];
static unsigned process_count;
static unsigned growth; /* processes that start between any two calls */

static int list_processes(rc_nvml_device device, unsigned *count, void *out)
{
    (void)device;
    unsigned room = *count;
    *count = process_count;
    if (room < process_count) {
        process_count += growth;
        return 7;
    }
    memcpy(out, processes, process_count * sizeof *processes);
    return 0;
}

static int old_memory(rc_nvml_device device, rc_nvml_memory *out)
{
    (void)device;
    *out = (rc_nvml_memory){.total = 1000, .free = 600, .used = 400};
    return 0;
}

static int new_memory(rc_nvml_device device, rc_nvml_memory_v2 *out)
{
    (void)device;
    assert_int_equal(out->version, 0x02000028);
    *out = (rc_nvml_memory_v2){.total = 1000, .reserved = 50, .free = 600, .used = 350};
    return 0;
}

static rc_card users(int64_t pid)
{
    rc_card card = {0};
    rc_array list = {0};
    if (rc_nvml_list_users(NULL, &list) == RC_OK)
        rc_users_find(&list, pid, &card);
    rc_array_free(&list);
    return card;
}

static void our_share_is_found_in_a_growing_list(void **state)
{
    (void)state;
    rc_nvml_substitute(
        &(rc_nvml_calls){.processes = list_processes, .process_bytes = sizeof(entry)});
    for (unsigned i = 0; i < RC_COUNT(processes); i++)
        processes[i] = (entry){.pid = 100 + i, .bytes = i};
    process_count = 20;
    growth = 20;
    assert_known(users(135).own_bytes, 35);
    growth = 0;
    assert_int_equal(users(139).largest_other_pid, 138);

    assert_false(users(7).own_bytes.valid); /* absent is not 0 */
    processes[1].bytes = UINT64_MAX;
    assert_false(users(101).own_bytes.valid);
    processes[3].pid = 102;
    assert_false(users(102).own_bytes.valid);
}

static int list_clients(rc_nvml_device device, unsigned *count, void *out)
{
    (void)device;
    const entry clients[] = {{.pid = 100, .bytes = 1}, {.pid = 500, .bytes = 70}};
    *count = RC_COUNT(clients);
    memcpy(out, clients, sizeof clients);
    return 0;
}

static void a_client_of_the_multi_process_service_is_a_user_once(void **state)
{
    (void)state;
    rc_nvml_substitute(&(rc_nvml_calls){
        .processes = list_processes, .process_bytes = sizeof(entry), .clients = list_clients});
    processes[0] = (entry){.pid = 100, .bytes = 30};
    process_count = 1;
    assert_known(users(100).own_bytes, 30);
    assert_known(users(500).own_bytes, 70);
}

static int list_endlessly(rc_nvml_device device, unsigned *count, void *out)
{
    (void)device, (void)out;
    ++*count;
    return 7;
}

static void a_list_that_never_fits_is_unknown(void **state)
{
    (void)state;
    rc_nvml_substitute(&(rc_nvml_calls){.processes = list_endlessly});
    assert_int_equal(rc_nvml_list_users(NULL, &(rc_array){0}), RC_ERR_UNSUPPORTED);
}

static unsigned instances[] = {5, 5, 9}; /* a slice's handle points at its own */

static int read_mig_mode(rc_nvml_device device, unsigned *current, unsigned *pending)
{
    *current = *pending = 1;
    return device ? 2 : 0;
}

static int count_slots(rc_nvml_device device, unsigned *count)
{
    (void)device;
    *count = RC_COUNT(instances);
    return 0;
}

static int find_slice(rc_nvml_device device, unsigned slot, rc_nvml_device *out)
{
    (void)device;
    *out = &instances[slot];
    return 0;
}

static int read_instance(rc_nvml_device device, unsigned *out)
{
    *out = *(unsigned *)device;
    return 0;
}

static void slices_that_share_memory_count_once(void **state)
{
    (void)state;
    rc_nvml_substitute(&(rc_nvml_calls){.memory_v2 = new_memory,
                                        .mig_mode = read_mig_mode,
                                        .slice_slots = count_slots,
                                        .slice = find_slice,
                                        .slice_instance = read_instance});
    rc_card card = {0};
    rc_nvml_describe(NULL, &card);
    assert_known(card.capacity_bytes, 2000);
    assert_known(card.used_bytes, 700);
}

static void use_is_what_nvidia_smi_shows(void **state)
{
    (void)state;
    rc_card card = {0};
    rc_nvml_substitute(&(rc_nvml_calls){.memory = old_memory, .memory_v2 = new_memory});
    rc_nvml_describe(NULL, &card);
    assert_known(card.capacity_bytes, 1000);
    assert_known(card.used_bytes, 350);
    rc_nvml_substitute(&(rc_nvml_calls){.memory = old_memory});
    rc_nvml_describe(NULL, &card);
    assert_known(card.used_bytes, 400);
}

static rc_nvml_utilization rates;

static int read_rates(rc_nvml_device device, rc_nvml_utilization *out)
{
    (void)device;
    *out = rates;
    return 0;
}

static void a_load_is_a_percentage_or_unknown(void **state)
{
    (void)state;
    rc_nvml_substitute(&(rc_nvml_calls){.utilization = read_rates});
    rates = (rc_nvml_utilization){.gpu = 100, .memory = 35};
    assert_known(rc_nvml_load(NULL).busy_percent, 100);
    assert_known(rc_nvml_load(NULL).memory_busy_percent, 35);
    rates.gpu = UINT32_MAX;
    assert_false(rc_nvml_load(NULL).busy_percent.valid);
}

static void a_driver_without_the_calls_tells_nothing(void **state)
{
    (void)state;
    rc_card card = {0};
    rc_nvml_substitute(&(rc_nvml_calls){0});
    rc_nvml_describe(NULL, &card);
    assert_false(card.capacity_bytes.valid || card.used_bytes.valid || card.index.valid);
    assert_false(users(1).own_bytes.valid);
    assert_false(rc_nvml_load(NULL).busy_percent.valid);
    assert_false(rc_driver_read_load(0).busy_percent.valid);
    assert_int_equal(rc_nvml_list_users(NULL, &(rc_array){0}), RC_ERR_UNSUPPORTED);
    assert_true(rc_driver_list(&card, 1) == 0 || card.maker == RC_MAKER_AMD);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_client_of_the_multi_process_service_is_a_user_once),
        cmocka_unit_test(a_list_that_never_fits_is_unknown),
        cmocka_unit_test(slices_that_share_memory_count_once),
        cmocka_unit_test(our_share_is_found_in_a_growing_list),
        cmocka_unit_test(use_is_what_nvidia_smi_shows),
        cmocka_unit_test(a_load_is_a_percentage_or_unknown),
        cmocka_unit_test(a_driver_without_the_calls_tells_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
