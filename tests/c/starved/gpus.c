/* A card's users and this process's share: whole, or unknown. */
#include "famine.h"

#include "gpu/nvml.h"
#include "os/gpus.h"

#include <string.h>
#include <unistd.h>

#define NODES "sys/class/kfd/kfd/topology/nodes/"

static int list_one(unsigned pid, unsigned *count, void *out)
{
    *count = 1;
    memcpy(out, (uint64_t[]){pid, RC_MIB, 0}, 3 * sizeof(uint64_t));
    return 0;
}

static int list_service(rc_nvml_device device, unsigned *count, void *out)
{
    (void)device;
    return list_one(10, count, out);
}

static int list_client(rc_nvml_device device, unsigned *count, void *out)
{
    (void)device;
    return list_one(11, count, out);
}

static void nvidias_users_are_all_listed_or_none(void **state)
{
    (void)state;
    rc_nvml_substitute(
        &(rc_nvml_calls){.processes = list_service, .process_bytes = 24, .clients = list_client});
    while (next_famine()) {
        rc_array users = {0};
        starve();
        if (fed_and_succeeded(rc_nvml_list_users(NULL, &users)))
            assert_int_equal(users.count, 2);
        rc_array_free(&users);
    }
    rc_nvml_substitute(&(rc_nvml_calls){0});
}

static void amds_share_is_the_whole_sum_or_unknown(void **state)
{
    write_file(*state, "proc/self/fd/1", "");
    write_file(*state, "proc/self/fdinfo/3", "drm-client-id:\t1\ndrm-memory-vram:\t2 MiB\n");
    write_file(*state, "proc/self/fdinfo/4", "drm-client-id:\t2\ndrm-memory-vram:\t3 MiB\n");
    assert_int_equal(symlink("/dev/dri/renderD129", path_in(state, "proc/self/fd/3")), 0);
    assert_int_equal(symlink("/dev/dri/renderD129", path_in(state, "proc/self/fd/4")), 0);
    while (next_famine()) {
        starve();
        rc_reading own = rc_os_amd_own_bytes(*state, &(rc_os_amd_card){.render_node = 129});
        feed();
        if (own.valid || !went_hungry())
            assert_known(own, 5 * RC_MIB);
    }
}

/* A card that was left out would give its number to the next. */
static void amds_cards_are_all_found_or_none(void **state)
{
    write_file(*state, NODES "0/gpu_id", "7\n");
    write_file(*state, NODES "0/properties", "location_id 1\ndrm_render_minor 128\n");
    write_file(*state, NODES "1/gpu_id", "8\n");
    write_file(*state, NODES "1/properties", "location_id 2\ndrm_render_minor 129\n");
    while (next_famine()) {
        rc_os_amd_card cards[2];
        starve();
        size_t count = rc_os_amd_cards(*state, cards, RC_COUNT(cards));
        feed();
        assert_int_equal(count, went_hungry() ? 0 : 2);
    }
}

int starve_gpus(void)
{
    const struct CMUnitTest tests[] = {
        STARVED(nvidias_users_are_all_listed_or_none),
        STARVED(amds_share_is_the_whole_sum_or_unknown),
        STARVED(amds_cards_are_all_found_or_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
