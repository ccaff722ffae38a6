/* The tightest limit on this process's RAM: a cgroup's, at any level, or the machine's size. */
#include "os/linux/procfs.h"
#include "os/os.h"

#include <string.h>
#include <sys/sysinfo.h>

typedef struct {
    const char *controller; /* as named in /proc/self/cgroup and in the mount's options */
    const char *filesystem;
    const char *limit_file;
    const char *usage_file;
    const char *cache_keys[3]; /* what the system takes back before it kills */
    const char *inherited_key; /* a limit from above, which a namespace may hide */
} cgroup_version;

/* A hybrid host lists both, and then version 1 is the one that counts memory. */
static const cgroup_version versions[] = {
    {"memory",
     "cgroup ",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"total_inactive_file", "total_active_file"},
     "hierarchical_memory_limit"},
    {"",
     "cgroup2 ",
     "memory.max",
     "memory.current",
     {"inactive_file", "active_file", "slab_reclaimable"},
     NULL},
};

/* Version 1 spells "no limit" as the largest multiple of a page below 2^63. */
#define NO_LIMIT ((uint64_t)1 << 62)

/* Whether the comma-separated list that ends at one of `ends` holds `item`. */
static bool lists(const char *list, const char *ends, const char *item)
{
    const char *end = list + strcspn(list, ends);
    size_t length = strlen(item);
    while (list <= end) {
        const char *comma = memchr(list, ',', (size_t)(end - list));
        const char *stop = comma ? comma : end;
        if ((size_t)(stop - list) == length && strncmp(list, item, length) == 0)
            return true;
        list = stop + 1;
    }
    return false;
}

/* From lines of "id:controllers:path". */
static bool find_path(const char *cgroups, const cgroup_version *version, rc_buffer *path)
{
    for (const char *line = cgroups; line; line = rc_procfs_next_line(line)) {
        const char *controllers = line + strcspn(line, ":\n");
        if (*controllers != ':' || !lists(controllers + 1, ":\n", version->controller))
            continue;
        const char *start = controllers + 1 + strcspn(controllers + 1, ":\n");
        if (*start++ != ':')
            continue;
        rc_buffer_append(path, start, strcspn(start, "\n"));
        return !path->failed;
    }
    return false;
}

/* mountinfo writes a blank, tab, newline or backslash as a backslash and three octal digits. */
static void add_mount_word(rc_buffer *out, const char *word)
{
    for (; *word && *word != ' ' && *word != '\n'; word++) {
        char byte = *word;
        if (byte == '\\' && strspn(word + 1, "01234567") >= 3) {
            byte = (char)((word[1] - '0') * 64 + (word[2] - '0') * 8 + (word[3] - '0'));
            word += 3;
        }
        rc_buffer_append(out, &byte, 1);
    }
}

static bool mounts_version(const char *line, const cgroup_version *version)
{
    const char *word = line;
    while (word && strncmp(word, "- ", 2) != 0)
        word = rc_procfs_skip_words(word, 1);
    const char *filesystem = rc_procfs_skip_words(word, 1);
    const char *options = rc_procfs_skip_words(word, 3);
    return options && strncmp(filesystem, version->filesystem, strlen(version->filesystem)) == 0 &&
           (!*version->controller || lists(options, " \n", version->controller));
}

/* Appends the cgroup's folder to `folder`. Returns the length up to the mount point, or 0. */
static size_t find_folder(const char *mounts, const cgroup_version *version, const char *path,
                          rc_buffer *folder)
{
    size_t top = 0;
    rc_buffer base = {0};
    for (const char *line = mounts; line && !top; line = rc_procfs_next_line(line)) {
        const char *mount_point = rc_procfs_skip_words(line, 4);
        if (!mount_point || !mounts_version(line, version))
            continue;
        rc_buffer_truncate(&base, 0);
        add_mount_word(&base, rc_procfs_skip_words(line, 3));
        size_t shared = base.length > 1 ? base.length : 0;
        if (strncmp(path, rc_buffer_text(&base), shared) != 0 ||
            (path[shared] != '/' && path[shared] != '\0'))
            continue;
        add_mount_word(folder, mount_point);
        top = folder->length;
        if (strcmp(path + shared, "/") != 0)
            rc_buffer_add(folder, path + shared);
    }
    rc_buffer_free(&base);
    return folder->failed ? 0 : top;
}

static bool tighten(rc_reading *bound, uint64_t bytes)
{
    if (bound->valid && bound->value <= bytes)
        return false;
    *bound = rc_known(bytes);
    return true;
}

static rc_reading read_number(rc_buffer *text, const char *folder, const char *file)
{
    bool read = rc_procfs_read(text, "%s/%s", folder, file) == RC_OK;
    return read ? rc_procfs_number(text->data) : RC_UNKNOWN;
}

static void apply_level(const char *folder, const cgroup_version *version, rc_buffer *text,
                        rc_os_limit *out)
{
    rc_reading limit = read_number(text, folder, version->limit_file);
    if (!limit.valid)
        return;
    rc_reading usage = read_number(text, folder, version->usage_file);
    rc_procfs_read(text, "%s/memory.stat", folder);
    const char *stat = rc_buffer_text(text);
    rc_reading inherited =
        version->inherited_key ? rc_procfs_field(stat, version->inherited_key) : RC_UNKNOWN;
    if (inherited.valid)
        tighten(&limit, inherited.value);
    if (limit.value >= NO_LIMIT)
        return;
    out->from_cgroup |= tighten(&out->limit_bytes, limit.value);
    uint64_t used = usage.value;
    for (size_t i = 0; i < RC_COUNT(version->cache_keys) && version->cache_keys[i]; i++)
        used = rc_excess(used, rc_procfs_field(stat, version->cache_keys[i]).value);
    if (!usage.valid)
        out->available_bytes = RC_UNKNOWN;
    else if (out->available_bytes.valid)
        tighten(&out->available_bytes, rc_excess(limit.value, used));
}

static void apply_cgroups(const char *root, rc_buffer *text, rc_os_limit *out)
{
    rc_buffer path = {0};
    rc_buffer folder = {0};
    const cgroup_version *version = NULL;
    rc_procfs_read(text, "%s/proc/self/cgroup", root);
    for (size_t i = 0; i < RC_COUNT(versions) && !version; i++)
        if (find_path(rc_buffer_text(text), &versions[i], &path))
            version = &versions[i];

    size_t top = 0;
    rc_buffer_add(&folder, root);
    if (version && rc_procfs_read(text, "%s/proc/self/mountinfo", root) == RC_OK)
        top = find_folder(text->data, version, rc_buffer_text(&path), &folder);
    while (top && folder.length >= top) {
        apply_level(folder.data, version, text, out);
        const char *slash = strrchr(folder.data, '/');
        rc_buffer_truncate(&folder, slash ? (size_t)(slash - folder.data) : 0);
    }
    rc_buffer_free(&folder);
    rc_buffer_free(&path);
}

void rc_os_read_limit(const char *root, rc_os_limit *out)
{
    uint64_t shortages = rc_shortages();
    rc_buffer text = {0};
    rc_procfs_read(&text, "%s/proc/meminfo", root);
    *out = (rc_os_limit){
        .limit_bytes = rc_procfs_field(rc_buffer_text(&text), "MemTotal"),
        .available_bytes = rc_procfs_field(rc_buffer_text(&text), "MemAvailable"),
    };
    struct sysinfo machine; /* for a /proc that has only the processes */
    if (!out->limit_bytes.valid && !*root && sysinfo(&machine) == 0 && machine.totalram)
        out->limit_bytes = rc_known((uint64_t)machine.totalram * machine.mem_unit);
    apply_cgroups(root, &text, out);
    rc_buffer_free(&text);
    if (rc_shortages() != shortages) /* the file that was not read may have had the tightest */
        *out = (rc_os_limit){0};
}
