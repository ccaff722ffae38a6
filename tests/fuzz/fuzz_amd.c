/* The files in which AMD's drivers tell of a card, and of this process's share. */
#include "fuzz.h"

#include "os/gpus.h"
#include "support.h"

#include <stdio.h>
#include <unistd.h>

const int fuzz_rounds = 1500;
const rc_span fuzz_seeds[] = {
    SEED("pos:\t0\ndrm-client-id:\t7\ndrm-memory-vram:\t2048 KiB\n\f4242\n"
         "\flocation_id 49418\ndomain 3\ndrm_render_minor 129\n\fInstinct\n\f37\n"),
    SEED("drm-client-id:\t7\ndrm-resident-vram:\t3 MiB\n\f0\n\f\f\n\f65535\n"),
    SEED("drm-client-id:\t7\ndrm-memory-vram:\t-1\n"),
    SEED("drm-client-id:\t7\ndrm-memory-vram:\t18014398509481984 KiB\n"),
    {0},
};

static const char *root(void)
{
    static bool made;
    char link[128];
    if (!made) {
        write_file(fuzz_folder(), "proc/self/fd/1", "");
        (void)snprintf(link, sizeof link, "%s/proc/self/fd/3", fuzz_folder());
        require(symlink("/dev/dri/renderD129", link) == 0);
    }
    made = true;
    return fuzz_folder();
}

/* Whether the file says so, in one of its units. */
static bool says(rc_span file, uint64_t bytes)
{
    static const char *const units[] = {"\n", " KiB", " MiB"};
    for (size_t i = 0; i < RC_COUNT(units); i++, bytes /= RC_KIB) {
        char words[32];
        size_t length =
            (size_t)snprintf(words, sizeof words, "%llu%s", (unsigned long long)bytes, units[i]);
        if (memmem(file.text, file.length, words, length))
            return true;
        if (bytes % RC_KIB)
            break;
    }
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const files[] = {"/fdinfo/3", "/nodes/0/gpu_id", "/properties",
                                        "name",      "_percent",        NULL};
    fuzz_serve(files, data, size);
    rc_os_amd_card cards[2];
    size_t count = rc_os_amd_cards(root(), cards, RC_COUNT(cards));
    require(count <= 1 && (!count || (cards->id > 0 && !strchr(cards->name, '\n'))));

    const rc_os_amd_card card = {.id = 4242, .render_node = 129};
    require(rc_os_amd_read(root(), &card, RC_AMD_BUSY_PERCENT).value <= 100);
    rc_reading own = rc_os_amd_own_bytes(root(), &card);
    require(!own.valid || says(fuzz_served("/fdinfo/3"), own.value));
    fuzz_accepted += own.valid;
    return 0;
}
