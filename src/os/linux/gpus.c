/* AMD's cards, from the files of the compute driver (kfd) and of the graphics driver (amdgpu).
 * AMD's own management library changes its structures between releases, and these files don't. */
#include "os/gpus.h"

#include "os/linux/procfs.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KFD "%s/sys/class/kfd/kfd"
#define NODE KFD "/topology/nodes/%u"
#define DEVICE "%s/sys/class/drm/renderD%" PRIu64 "/device"

enum { MOST_NODES = 1024, MOST_CLIENTS = 16 };

static rc_reading number_in(const rc_buffer *text, rc_status read)
{
    return read == RC_OK ? rc_procfs_number(rc_buffer_text(text)) : RC_UNKNOWN;
}

/* Only some cards know their product's name. The node's is that of the chip. */
static void read_name(const char *root, unsigned node, rc_buffer *text, rc_os_amd_card *card)
{
    const char *maker = "";
    if (rc_procfs_read(text, DEVICE "/product_name", root, card->render_node) != RC_OK ||
        strcspn(rc_buffer_text(text), "\n") == 0) {
        maker = "AMD ";
        (void)rc_procfs_read(text, NODE "/name", root, node);
    }
    const char *name = rc_buffer_text(text);
    (void)snprintf(card->name, sizeof card->name, "%s%.*s", maker, (int)strcspn(name, "\n"), name);
}

static bool read_place(const char *properties, rc_os_amd_card *card)
{
    rc_reading render_node = rc_procfs_field(properties, "drm_render_minor");
    rc_reading location = rc_procfs_field(properties, "location_id");
    unsigned bits = (unsigned)location.value;
    card->render_node = render_node.value;
    card->address = (rc_pci_address){(unsigned)rc_procfs_field(properties, "domain").value,
                                     bits >> 8 & 0xff, bits >> 3 & 0x1f, bits & 7};
    return render_node.valid && location.valid;
}

size_t rc_os_amd_cards(const char *root, rc_os_amd_card *out, size_t room)
{
    uint64_t shortages = rc_shortages(); /* a card that was left out would lose its number */
    rc_buffer text = {0};
    size_t count = 0;
    for (unsigned node = 0; node < MOST_NODES && count < room; node++) {
        rc_status status = rc_procfs_read(&text, NODE "/gpu_id", root, node);
        if (status == RC_ERR_GONE)
            break;
        /* A CPU's id is 0, and a card that a container is denied can't be read. */
        rc_os_amd_card card = {.id = number_in(&text, status).value};
        if (card.id == 0 || rc_procfs_read(&text, NODE "/properties", root, node) != RC_OK ||
            !read_place(rc_buffer_text(&text), &card))
            continue;
        read_name(root, node, &text, &card);
        out[count++] = card;
    }
    rc_buffer_free(&text);
    return rc_shortages() == shortages ? count : 0;
}

rc_reading rc_os_amd_read(const char *root, const rc_os_amd_card *card, rc_os_amd_figure figure)
{
    static const char *const files[] = {"mem_info_vram_total", "mem_info_vram_used",
                                        "gpu_busy_percent", "mem_busy_percent"};
    rc_buffer text = {0};
    uint64_t node = card->render_node;
    bool is_load = figure >= RC_AMD_BUSY_PERCENT;
    bool asleep = is_load &&
                  rc_procfs_read(&text, DEVICE "/power/runtime_status", root, node) == RC_OK &&
                  strncmp(rc_buffer_text(&text), "suspend", strlen("suspend")) == 0;
    rc_reading value =
        asleep ? RC_UNKNOWN
               : number_in(&text, rc_procfs_read(&text, DEVICE "/%s", root, node, files[figure]));
    rc_buffer_free(&text);
    return is_load && value.value > 100 ? RC_UNKNOWN : value;
}

static DIR *open_folder(const char *root, const char *path)
{
    char whole[PATH_MAX];
    (void)snprintf(whole, sizeof whole, "%s%s", root, path);
    return opendir(whole);
}

static const char *next_name(DIR *folder)
{
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this folder */
    const struct dirent *entry = readdir(folder);
    return entry ? entry->d_name : NULL;
}

/* The next entry whose name is a number, or -1. */
static int64_t next_number(DIR *folder)
{
    for (const char *name; (name = next_name(folder));)
        if (*name >= '0' && *name <= '9')
            return strtoll(name, NULL, 10);
    return -1;
}

/* A process has a file for each card that it may use, unless the driver is too old to make any. */
static bool is_sizeless(const char *root, int64_t pid)
{
    char path[64];
    (void)snprintf(path, sizeof path, "/sys/class/kfd/kfd/proc/%" PRId64, pid);
    DIR *folder = open_folder(root, path);
    if (!folder)
        return false;
    bool sized = false;
    for (const char *name; (name = next_name(folder));)
        sized |= strncmp(name, "vram_", strlen("vram_")) == 0;
    closedir(folder);
    return !sized;
}

rc_status rc_os_amd_users(const char *root, const rc_os_amd_card *card, rc_array *users)
{
    DIR *folder = open_folder(root, "/sys/class/kfd/kfd/proc");
    if (!folder)
        return RC_ERR_UNSUPPORTED;
    rc_buffer text = {0};
    rc_status status = RC_OK;
    for (int64_t pid; status == RC_OK && (pid = next_number(folder)) >= 0;) {
        rc_status read =
            rc_procfs_read(&text, KFD "/proc/%" PRId64 "/vram_%" PRIu64, root, pid, card->id);
        rc_reading bytes = number_in(&text, read);
        if (bytes.valid ? bytes.value == 0 : read == RC_ERR_GONE && !is_sizeless(root, pid))
            continue;
        rc_card_user *user = rc_array_push(users, sizeof *user);
        if (user)
            *user = (rc_card_user){.pid = pid, .bytes = bytes};
        else
            status = RC_ERR_NOMEM;
    }
    rc_buffer_free(&text);
    closedir(folder);
    return status;
}

/* A size in fdinfo has the largest of these units that divides it. */
static rc_reading client_bytes(const char *info)
{
    const char *line = strstr(info, "\ndrm-memory-vram:");
    line = line ? line : strstr(info, "\ndrm-resident-vram:");
    if (!line)
        return RC_UNKNOWN;
    const char *digits = strchr(line, ':') + 1;
    digits += strspn(digits, " \t");
    const char *unit = digits + strspn(digits, "0123456789");
    rc_reading number = rc_procfs_number(digits);
    uint64_t scale = *unit == '\n';
    if (strncmp(unit, " KiB", 4) == 0)
        scale = RC_KIB;
    else if (strncmp(unit, " MiB", 4) == 0)
        scale = RC_MIB;
    bool fits = number.valid && scale && number.value <= UINT64_MAX / scale;
    return fits ? rc_known(number.value * scale) : RC_UNKNOWN;
}

rc_reading rc_os_amd_own_bytes(const char *root, const rc_os_amd_card *card)
{
    DIR *folder = open_folder(root, "/proc/self/fd");
    if (!folder)
        return RC_UNKNOWN;
    uint64_t shortages = rc_shortages();
    char device[48];
    (void)snprintf(device, sizeof device, "/dev/dri/renderD%" PRIu64, card->render_node);
    rc_buffer text = {0};
    uint64_t clients[MOST_CLIENTS]; /* a duplicated file tells of the same client again */
    size_t count = 0;
    rc_reading sum = rc_known(0);
    for (int64_t fd; sum.valid && (fd = next_number(folder)) >= 0;) {
        if (rc_procfs_read_link(&text, "%s/proc/self/fd/%" PRId64, root, fd) != RC_OK ||
            strcmp(rc_buffer_text(&text), device) != 0)
            continue;
        (void)rc_procfs_read(&text, "%s/proc/self/fdinfo/%" PRId64, root, fd);
        rc_reading client = rc_procfs_field(rc_buffer_text(&text), "drm-client-id");
        rc_reading bytes = client_bytes(rc_buffer_text(&text));
        size_t at = 0;
        while (at < count && clients[at] != client.value)
            at++;
        sum.valid = client.valid && bytes.valid && at < MOST_CLIENTS;
        if (sum.valid && at == count) {
            clients[count++] = client.value;
            sum.value += bytes.value;
        }
    }
    rc_buffer_free(&text);
    closedir(folder);
    return sum.valid && count > 0 && rc_shortages() == shortages ? sum : RC_UNKNOWN;
}

rc_reading rc_os_process_has_library(const char *root, int64_t pid, const char *name)
{
    char ending[NAME_MAX];
    (void)snprintf(ending, sizeof ending, "/%s", name);
    rc_buffer maps = {0};
    rc_status status = rc_procfs_read(&maps, "%s/proc/%" PRId64 "/maps", root, pid);
    bool found = status == RC_OK && strstr(rc_buffer_text(&maps), ending);
    rc_buffer_free(&maps);
    return status == RC_OK || status == RC_ERR_GONE ? rc_known(found) : RC_UNKNOWN;
}
