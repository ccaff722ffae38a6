/* AMD's cards, on made-up trees of the drivers' files. */
#include "support.h"

#include "os/gpus.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#define NODES "sys/class/kfd/kfd/topology/nodes/"
#define USERS "sys/class/kfd/kfd/proc/"
#define DEVICE "sys/class/drm/renderD129/device/"

static const rc_os_amd_card card = {.id = 4242, .render_node = 129};

static void cards_are_the_nodes_that_compute_and_can_be_read(void **state)
{
    rc_os_amd_card found[4];
    assert_int_equal(rc_os_amd_cards(*state, found, 4), 0);
    write_file(*state, NODES "0/gpu_id", "0\n");
    write_file(*state, NODES "0/properties", "location_id 0\ndrm_render_minor 0\n");
    write_file(*state, NODES "1/gpu_id/unreadable", "");
    write_file(*state, NODES "2/gpu_id", "4242\n");
    write_file(*state, NODES "2/name", "navi31\n");
    write_file(*state, NODES "2/properties", "location_id 49418\ndomain 3\ndrm_render_minor 129\n");
    write_file(*state, NODES "3/gpu_id", "77\n");
    write_file(*state, NODES "3/properties", "location_id 768\ndrm_render_minor 130\n");
    write_file(*state, "sys/class/drm/renderD130/device/product_name", "Instinct\n");
    assert_int_equal(rc_os_amd_cards(*state, found, 1), 1);
    assert_int_equal(rc_os_amd_cards(*state, found, 4), 2);
    assert_int_equal(found[0].id, 4242);
    assert_int_equal(found[0].render_node, 129);
    assert_memory_equal(&found[0].address, (&(rc_pci_address){3, 0xc1, 1, 2}), sizeof card.address);
    assert_string_equal(found[0].name, "AMD navi31");
    assert_string_equal(found[1].name, "Instinct");
}

static void a_sleeping_card_is_not_asked_how_busy_it_is(void **state)
{
    write_file(*state, DEVICE "mem_info_vram_used", "25753026560\n");
    write_file(*state, DEVICE "gpu_busy_percent", "37\n");
    write_file(*state, DEVICE "mem_busy_percent", "65535\n");
    assert_known(rc_os_amd_read(*state, &card, RC_AMD_BUSY_PERCENT), 37);
    assert_false(rc_os_amd_read(*state, &card, RC_AMD_MEMORY_BUSY_PERCENT).valid);
    assert_false(rc_os_amd_read(*state, &card, RC_AMD_CAPACITY_BYTES).valid);
    write_file(*state, DEVICE "power/runtime_status", "suspended\n");
    assert_false(rc_os_amd_read(*state, &card, RC_AMD_BUSY_PERCENT).valid);
    assert_known(rc_os_amd_read(*state, &card, RC_AMD_USED_BYTES), 25753026560);
}

static void users_are_those_with_memory_on_that_card(void **state)
{
    rc_array list = {0};
    assert_int_equal(rc_os_amd_users(*state, &card, &list), RC_ERR_UNSUPPORTED);
    write_file(*state, USERS "10/vram_4242", "0\n");
    write_file(*state, USERS "10/vram_77", "900\n");
    write_file(*state, USERS "11/vram_4242", "500\n");
    assert_int_equal(rc_os_amd_users(*state, &card, &list), RC_OK);
    assert_int_equal(list.count, 1);
    assert_int_equal(((rc_card_user *)list.items)->pid, 11);
    assert_known(((rc_card_user *)list.items)->bytes, 500);
    rc_array_free(&list);
}

static void an_old_driver_lists_users_without_sizes(void **state)
{
    rc_array list = {0};
    write_file(*state, USERS "10/pasid", "32769\n");
    write_file(*state, USERS "11/pasid", "32770\n");
    write_file(*state, USERS "11/vram_77", "900\n"); /* a newer one, which denies it our card */
    assert_int_equal(rc_os_amd_users(*state, &card, &list), RC_OK);
    assert_int_equal(list.count, 1);
    assert_int_equal(((rc_card_user *)list.items)->pid, 10);
    assert_false(((rc_card_user *)list.items)->bytes.valid);
    rc_array_free(&list);
}

static void open_file(const char *root, int fd, const char *target, const char *info)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "proc/self/fdinfo/%d", fd);
    write_file(root, path, info);
    write_file(root, "proc/self/fd/.keep", "");
    (void)snprintf(path, sizeof path, "%s/proc/self/fd/%d", root, fd);
    assert_int_equal(symlink(target, path), 0);
}

static void our_share_counts_each_client_once(void **state)
{
    const char *ours = "/dev/dri/renderD129";
    open_file(*state, 3, "/dev/dri/renderD128", "drm-client-id:\t6\ndrm-memory-vram:\t9 KiB\n");
    assert_false(rc_os_amd_own_bytes(*state, &card).valid);
    open_file(*state, 4, ours, "pos:\t0\ndrm-client-id:\t7\ndrm-memory-vram:\t2048 KiB\n");
    open_file(*state, 5, ours, "pos:\t0\ndrm-client-id:\t7\ndrm-memory-vram:\t2048 KiB\n");
    open_file(*state, 6, ours, "drm-client-id:\t8\ndrm-resident-vram:\t3 MiB\n");
    open_file(*state, 7, ours, "drm-client-id:\t9\ndrm-resident-vram:\t0\n");
    assert_known(rc_os_amd_own_bytes(*state, &card), 5 * RC_MIB);
    open_file(*state, 8, ours, "pos:\t0\n");
    assert_false(rc_os_amd_own_bytes(*state, &card).valid);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ROOTED(cards_are_the_nodes_that_compute_and_can_be_read),
        ROOTED(a_sleeping_card_is_not_asked_how_busy_it_is),
        ROOTED(users_are_those_with_memory_on_that_card),
        ROOTED(an_old_driver_lists_users_without_sizes),
        ROOTED(our_share_counts_each_client_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
