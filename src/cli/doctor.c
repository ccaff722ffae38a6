/* `reclaim doctor`: each kind of measurement is tried, not inferred from versions. */
#include "cli/commands.h"
#include "cli/python.h"
#include "cli/say.h"
#include "meter/cards.h"
#include "os/dialect.h"
#include "os/os.h"
#include "os/phrases.h"
#include "text/units.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXACT "exact"
#define SAMPLED "sampled"
#define MISSING "missing"
#define FOUND "found"

enum { SPIKE_BYTES = 64 << 20, WORD_COLUMNS = 9 };

/* `cure` may be NULL. */
static void add(rc_sheet *sheet, const char *topic, const char *verdict, const char *cure,
                const char *format, ...) RC_PRINTF(5, 6);

static void add(rc_sheet *sheet, const char *topic, const char *verdict, const char *cure,
                const char *format, ...)
{
    char label[64];
    (void)snprintf(label, sizeof label, "%-*s%s", WORD_COLUMNS, verdict, topic);
    rc_buffer text = {0};
    va_list values;
    va_start(values, format);
    rc_buffer_vprintf(&text, format, values);
    va_end(values);
    rc_sheet_note(sheet, label, "%s", rc_buffer_text(&text));
    rc_buffer_free(&text);
    if (cure)
        rc_sheet_note(sheet, "", "cure: %s", cure);
}

static void spike(void)
{
    volatile char *block = malloc(SPIKE_BYTES);
    for (size_t at = 0; block && at < SPIKE_BYTES; at += rc_os_page_bytes())
        block[at] = 1;
    free((void *)block);
    rc_os_trim_heap(); /* or the next one may find its pages resident already */
}

/* Whether the scope saw a spike that was over before it ended, by the kernel's counter. */
static bool scope_is_exact(void)
{
    rc_scope *scope;
    rc_measurement measured;
    if (rc_scope_begin(&scope) != RC_OK)
        return false;
    spike();
    return rc_scope_end(scope, &measured) == RC_OK && measured.host.exact &&
           measured.host.peak_bytes > SPIKE_BYTES / 2;
}

static void check_peaks(rc_sheet *sheet, rc_process *self)
{
    rc_process_memory memory = {0};
    spike();
    rc_os_process_memory(self, &memory);
    if (memory.peak_bytes.value > SPIKE_BYTES / 2)
        add(sheet, "RAM peak, one process", EXACT, NULL, "the kernel's own counter, to within %s",
            rc_text_size(rc_member_tolerance()).text);
    else
        add(sheet, "RAM peak, one process", SAMPLED, rc_os_phrases.counter_cure,
            "the kernel keeps no peak, so a spike shorter than --interval may be missed");

    const char *wanted = getenv("RECLAIM_HOST_PEAK");
    bool by_choice = wanted && strcmp(wanted, "sampled") == 0;
    if (!rc_os_peak_is_lifelong && scope_is_exact())
        add(sheet, "RAM peak, cell or scope", EXACT, NULL, "that counter can be restarted");
    else
        add(sheet, "RAM peak, cell or scope", SAMPLED,
            by_choice ? "unset RECLAIM_HOST_PEAK" : rc_os_phrases.counter_cure, "%s",
            by_choice ? "as RECLAIM_HOST_PEAK asks" : rc_os_phrases.no_restart);
    if (!rc_os_spikes_open())
        add(sheet, "RAM peak, both at once", SAMPLED, "allow memfd_create, and raise ulimit -f",
            "a program that uses reclaim can't pass its spikes to reclaim run");
}

static void check_trees(rc_sheet *sheet, rc_process *self)
{
    uint64_t others_bytes[RC_PAGES_KINDS];
    rc_array pids = {0};
    if (rc_os_processes_list(&pids) != RC_OK)
        add(sheet, "RAM, several processes", MISSING, "mount a new one: unshare --mount-proc",
            "/proc is another pid namespace's, so run and watch can't work");
    else if (rc_os_process_walk(self, others_bytes) == RC_OK)
        add(sheet, "RAM, several processes", SAMPLED,
            "give each process or rank its own reclaim run",
            "%s; the kernel keeps no peak for their sum", rc_os_phrases.sharing);
    else
        add(sheet, "RAM, several processes", MISSING, rc_os_phrases.counter_cure,
            "shared pages can't be told, so those that a fork copies are not counted");
    rc_array_free(&pids);

    rc_os_limit limit;
    rc_os_read_limit("", &limit);
    if (limit.limit_bytes.valid)
        add(sheet, "RAM limit", FOUND, NULL, "%s, %s%s; %s available",
            rc_text_reading(limit.limit_bytes).text,
            limit.from_cgroup ? "set by " : "the machine's size",
            limit.from_cgroup ? rc_os_phrases.limit_owner : "",
            rc_text_reading(limit.available_bytes).text);
    else
        add(sheet, "RAM limit", MISSING, "give limits as sizes, such as 8G, not as 90%",
            "%s can't be read", rc_os_phrases.limit_source);
}

static bool check_ram(rc_sheet *sheet)
{
    rc_process_state state = {0};
    rc_status status = rc_os_process_look(rc_os_pid(), &state);
    rc_process self = rc_os_process_follow(&state);
    rc_process_memory memory;
    if (status == RC_OK && (status = rc_os_process_memory(&self, &memory)) == RC_OK) {
        add(sheet, "RAM in use", EXACT, NULL, "%s", rc_os_phrases.figures);
        check_peaks(sheet, &self);
        check_trees(sheet, &self);
    } else {
        add(sheet, "RAM in use", MISSING, rc_os_phrases.source_cure, "%s can't be read: %s",
            rc_os_phrases.source, rc_status_text(status));
    }
    rc_os_process_let_go(&self);
    return status == RC_OK;
}

static void check_card_users(rc_sheet *sheet, const rc_card_view *view, const char *topic)
{
    const rc_card_user *users = view->users.items;
    size_t strangers = 0;
    size_t unsized = 0;
    for (size_t i = 0; i < view->users.count; i++) {
        rc_process_state state;
        strangers += rc_os_process_look(users[i].pid, &state) != RC_OK;
        unsized += !users[i].bytes.valid;
    }
    if (!view->has_list || unsized > 0)
        add(sheet, topic, MISSING, "use reclaim.measure() in the program, which asks PyTorch",
            "the driver doesn't tell what each process holds, as under Windows or WSL");
    else if (view->foreign_ids || (view->users.count > 0 && strangers == view->users.count))
        add(sheet, topic, MISSING, "share the host's process ids: docker run --pid=host",
            "the driver lists processes under ids that are not known here");
    else if (!rc_os_pids_are_global())
        add(sheet, topic, SAMPLED,
            "if it shows as n/a, share the host's ids: docker run --pid=host",
            "this is a container, where the driver may list processes under other ids");
    else
        add(sheet, topic, SAMPLED, "for exact peaks, use reclaim.measure() in a PyTorch program",
            "as the driver lists it, context and cache included");
}

static void check_card(rc_sheet *sheet, const rc_card_view *view)
{
    char topic[40];
    (void)snprintf(topic, sizeof topic, "GPU %u", view->index);
    add(sheet, topic, FOUND, NULL, "%s, %s%s", *view->card.name ? view->card.name : "unnamed",
        rc_text_reading(view->card.capacity_bytes).text, view->card.sliced ? " in MIG slices" : "");
    (void)snprintf(topic, sizeof topic, "GPU %u, memory by process", view->index);
    check_card_users(sheet, view, topic);
    (void)snprintf(topic, sizeof topic, "GPU %u, how busy", view->index);
    if (view->load.busy_percent.valid)
        add(sheet, topic, SAMPLED, NULL, "by the driver, for the whole card");
    else
        add(sheet, topic, MISSING, view->card.sliced ? "use a whole card, not a MIG slice" : NULL,
            "the driver doesn't tell");
}

static void check_gpus(rc_sheet *sheet)
{
    enum { NO_PERMISSION = 4, WRONG_VERSION = 18 };
    static rc_cards cards;
    rc_cards_describe(&cards);
    rc_cards_sample(&cards);
    for (size_t i = 0; i < cards.count; i++)
        check_card(sheet, &cards.views[i]);
    rc_reading code = rc_driver_start_code();
    if (cards.count > 0)
        return;
    if (!code.valid)
        add(sheet, "GPU", MISSING, rc_os_phrases.no_gpu_cure, "%s", rc_os_phrases.no_gpu);
    else if (code.value == WRONG_VERSION)
        add(sheet, "GPU", MISSING, "reboot", "NVIDIA's driver was updated while it was loaded");
    else if (code.value == NO_PERMISSION || code.value == 0)
        add(sheet, "GPU", MISSING, "ask the scheduler for a GPU, or get access to /dev/nvidia*",
            "NVML shows no card that you may use");
    else
        add(sheet, "GPU", MISSING, "load NVIDIA's driver; nvidia-smi tells more",
            "NVML did not start: error %u", (unsigned)code.value);
}

static void check_python(rc_sheet *sheet)
{
    rc_buffer python = {0};
    rc_python_standing standing = rc_python_find(&python);
    if (standing == RC_PYTHON_WHOLE)
        add(sheet, "report and compare", FOUND, NULL, "in %s", rc_buffer_text(&python));
    else if (standing == RC_PYTHON_NO_PLOTS)
        add(sheet, "plots in reports", MISSING, "pip install matplotlib", "%s has no matplotlib",
            rc_buffer_text(&python));
    else
        add(sheet, "report and compare", MISSING, RC_PYTHON_CURE, "no Python here has the package");
    rc_buffer_free(&python);
}

int rc_doctor_main(const rc_call *call)
{
    (void)call;
    rc_sheet sheet = {0};
    rc_sheet_title(&sheet, "reclaim " RC_VERSION);
    bool can_measure = check_ram(&sheet);
    check_gpus(&sheet);
    check_python(&sheet);
    rc_buffer text = {0};
    rc_sheet_to_text(&sheet, &text);
    rc_sheet_free(&sheet);
    rc_buffer_add(&text, "\n");
    return rc_print(&text) || !can_measure;
}
