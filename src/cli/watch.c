/* `reclaim watch`: whom to follow, and the loop. */
#include "cli/watch.h"

#include "cli/commands.h"
#include "cli/kernels.h"
#include "cli/say.h"
#include "os/os.h"

#include <stdlib.h>

enum { DEFAULT_INTERVAL_NS = 1000000000, FIRST_INTERVAL_NS = 200000000 };

static rc_subject *subject_at(const rc_watch *watch, size_t index)
{
    return (rc_subject *)watch->subjects.items + index;
}

static rc_status add_subject(rc_watch *watch, int64_t pid, bool is_kernel)
{
    if (!rc_array_reserve(&watch->subjects, 1, sizeof(rc_subject)))
        return RC_ERR_NOMEM;
    rc_subject *subject = memset(subject_at(watch, watch->subjects.count), 0, sizeof *subject);
    rc_status status = rc_tree_start(&subject->tree, pid, false);
    if (status != RC_OK)
        return status;
    watch->subjects.count++;
    subject->root = rc_os_process_follow(&rc_tree_find(&subject->tree, pid)->process.state);
    if (is_kernel) {
        rc_kernel_describe(pid, &subject->name, &subject->place);
    } else {
        rc_buffer_add(&subject->name, subject->root.state.name);
        rc_process_describe(pid, &subject->place);
    }
    return RC_OK;
}

static void free_subject(rc_subject *subject)
{
    rc_tree_free(&subject->tree);
    rc_buffer_free(&subject->name);
    rc_buffer_free(&subject->place);
}

static bool is_subject(const rc_watch *watch, int64_t pid)
{
    for (size_t i = 0; i < watch->subjects.count; i++)
        if (subject_at(watch, i)->root.state.pid == pid)
            return true;
    return false;
}

static void find_kernels(rc_watch *watch)
{
    rc_array pids = {0};
    rc_os_processes_list(&pids);
    for (size_t i = 0; i < pids.count; i++) {
        int64_t pid = ((int64_t *)pids.items)[i];
        if (!is_subject(watch, pid) && rc_is_kernel(pid))
            add_subject(watch, pid, true);
    }
    rc_array_free(&pids);
}

static void remember(rc_subject *subject)
{
    if (subject->recent_count == RC_RECENT_SAMPLES)
        memmove(subject->recent, subject->recent + 1, --subject->recent_count * sizeof(rc_moment));
    subject->recent[subject->recent_count++] =
        (rc_moment){subject->tally.now_ns, subject->tally.now.bytes, subject->gpu.bytes};
    subject->cpu_percent = rc_tally_cpu_percent(&subject->tally);
}

static void sample_subject(rc_watch *watch, rc_subject *subject)
{
    rc_tree_sample(&subject->tree);
    uint64_t now_ns = rc_os_now_ns();
    rc_tree_figures figures = rc_tree_add_up(&subject->tree, RC_UNKNOWN);
    /* A program that uses reclaim restarts its peak counter, and tells only `reclaim run`. */
    figures.exact = false;
    if (subject->recent_count == 0) /* the counters tell of the time before we came */
        figures.peak_bytes = figures.bytes;
    rc_tally_add(&subject->tally, figures, now_ns);
    if (figures.processes > 0)
        rc_gpu_tally_add(&subject->gpu, &watch->cards, &subject->tree, now_ns);
    remember(subject);
    rc_row_subject row = {
        .pid = subject->root.state.pid,
        .name = rc_buffer_text(&subject->name),
        .limit_bytes = watch->limit_bytes,
        .cards = &watch->cards,
        .gpu = &subject->gpu,
    };
    rc_rows_add(&watch->rows, &row, &subject->tally);
}

static int by_holdings(const void *one, const void *other)
{
    const rc_subject *a = one;
    const rc_subject *b = other;
    if (a->gpu.bytes.value != b->gpu.bytes.value)
        return a->gpu.bytes.value > b->gpu.bytes.value ? -1 : 1;
    return (a->tally.now.bytes < b->tally.now.bytes) - (a->tally.now.bytes > b->tally.now.bytes);
}

/* A kernel that has died stays for as long as any of its workers holds memory. */
static void sample(rc_watch *watch)
{
    if (!watch->pid)
        find_kernels(watch);
    rc_os_limit system;
    rc_os_read_limit("", &system);
    watch->limit_bytes = system.limit_bytes;
    watch->available_bytes = system.available_bytes;
    rc_cards_describe(&watch->cards);
    rc_cards_sample(&watch->cards);
    rc_rows_stamp(&watch->rows);
    size_t kept = 0;
    for (size_t i = 0; i < watch->subjects.count; i++) {
        rc_subject *subject = subject_at(watch, i);
        sample_subject(watch, subject);
        if (subject->tally.now.processes > 0)
            memmove(subject_at(watch, kept++), subject, sizeof *subject);
        else
            free_subject(subject);
    }
    watch->subjects.count = kept;
    if (kept > 1)
        qsort(watch->subjects.items, kept, sizeof(rc_subject), by_holdings);
}

static bool draw(rc_watch *watch, bool live, int *status)
{
    const char *no_colour = getenv("NO_COLOR");
    bool has_screen = rc_os_has_screen();
    rc_look look = {
        .size = {SIZE_MAX, SIZE_MAX},
        .colour = has_screen && !(no_colour && *no_colour),
        .unicode = rc_os_shows_unicode(),
        .whole_screen = has_screen && live,
    };
    if (has_screen)
        look.size = (rc_screen_size){rc_os_screen_size().columns,
                                     live ? rc_os_screen_size().lines : SIZE_MAX};
    rc_buffer text = {0};
    rc_watch_draw(watch, &look, &text);
    if (live && !has_screen)
        rc_buffer_add(&text, "\n");
    return rc_print_more(&text, status);
}

/* The first sample has been taken. CPU time takes two, so the second comes soon. */
static int show(rc_watch *watch, uint64_t interval_ns, bool live)
{
    int status = 0;
    uint64_t due_ns = rc_os_now_ns() + rc_min(interval_ns, FIRST_INTERVAL_NS);
    for (rc_screen_event event; (event = rc_os_screen_wait(due_ns)) != RC_SCREEN_QUIT;) {
        if (event == RC_SCREEN_TIME) {
            due_ns = rc_os_now_ns() + interval_ns;
            sample(watch);
            rc_rows_flush(&watch->rows); /* the close tells of a failure, off the screen */
        } else if (!live || !rc_os_has_screen()) {
            continue;
        }
        if ((watch->pid && watch->subjects.count == 0) || !draw(watch, live, &status) || !live)
            break;
    }
    return status;
}

static bool choose_process(const rc_call *call, rc_watch *watch)
{
    const char *text = call->operands[0];
    size_t digits = strspn(text, "0123456789");
    watch->pid = digits < 10 && !text[digits] ? strtoll(text, NULL, 10) : 0;
    if (watch->pid == 0) {
        rc_call_refuse(call, "'%s' is not a process id", text);
        return false;
    }
    rc_status status = add_subject(watch, watch->pid, rc_is_kernel(watch->pid));
    if (status == RC_ERR_GONE)
        rc_say("there is no process %s.", text);
    else if (status != RC_OK)
        rc_say("can't read process %s: %s.", text, rc_status_text(status));
    return status == RC_OK;
}

/* Or else it would seem that no process is running. */
static bool sees_processes(void)
{
    rc_array pids = {0};
    rc_status status = rc_os_processes_list(&pids);
    rc_array_free(&pids);
    if (status != RC_OK)
        rc_say("can't list processes: %s. See reclaim doctor.", rc_status_text(status));
    return status == RC_OK;
}

int rc_watch_main(const rc_call *call)
{
    static rc_watch watch; /* it lasts as long as the process */
    const char *log = rc_call_value(call, "log");
    rc_reading interval_ns = RC_UNKNOWN;
    if (!rc_call_duration(call, "interval", &interval_ns) || !sees_processes() ||
        (call->operands[0] && !choose_process(call, &watch)) || !rc_rows_open(&watch.rows, log))
        return RC_EXIT_USAGE;
    bool live = !rc_call_value(call, "once") &&
                (rc_os_has_screen() || watch.pid || log || interval_ns.valid);
    int status = 0;
    sample(&watch);
    if (rc_rows_flush(&watch.rows)) {
        rc_os_screen_begin(live);
        status = show(&watch, interval_ns.valid ? interval_ns.value : DEFAULT_INTERVAL_NS, live);
        rc_os_screen_end();
    }
    if (watch.pid && watch.subjects.count == 0)
        rc_say("process %s has ended.", call->operands[0]);
    return rc_rows_close(&watch.rows) ? status : 1;
}
