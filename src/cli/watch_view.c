/* What `reclaim watch` shows. */
#include "cli/kernels.h"
#include "cli/watch.h"
#include "text/units.h"

#include <inttypes.h>
#include <stdlib.h>

enum { NAME, PID, RAM, RAM_TREND, RAM_CHANGE, GPU, CARDS, GPU_TREND, CPU, PLACE, COLUMNS };
enum { SPARK_COLUMNS = 10, SPARK_LEVELS = 8, MOST_MEMBERS = 500 };

typedef struct {
    rc_watch *watch;
    const rc_look *look;
    rc_sheet cells;
    rc_buffer styles;
    rc_buffer row[COLUMNS];
} table;

static void end_row(table *out, rc_style style)
{
    for (size_t i = 0; i < COLUMNS; i++) {
        rc_sheet_cell(&out->cells, "%s", rc_buffer_text(&out->row[i]));
        rc_buffer_free(&out->row[i]);
    }
    rc_buffer_append(&out->styles, &(char){(char)style}, 1);
}

/* Trends */

static rc_reading size_at(const rc_subject *subject, size_t index, bool gpu)
{
    const rc_moment *moment = &subject->recent[index];
    return gpu ? moment->gpu_bytes : rc_known(moment->host_bytes);
}

/* The scale is at least a tenth of the size, so that a wobble doesn't look like a climb. */
static void add_spark(rc_buffer *out, const rc_subject *subject, bool gpu, bool unicode)
{
    static const char *const blocks[SPARK_LEVELS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const marks[SPARK_LEVELS] = {"_", ".", ":", "-", "=", "+", "*", "#"};
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    size_t count = subject->recent_count;
    for (size_t i = 0; i < count; i++) {
        rc_reading bytes = size_at(subject, i, gpu);
        low = bytes.valid ? rc_min(low, bytes.value) : low;
        high = rc_max(high, bytes.value);
    }
    uint64_t span = rc_max(rc_excess(high, low), high / 10) + 1;
    size_t columns = high ? rc_min(count, SPARK_COLUMNS) : 0;
    rc_buffer_printf(out, "%*s", (int)(SPARK_COLUMNS - columns), "");
    for (size_t i = 1; i <= columns; i++) {
        rc_reading bytes = size_at(subject, i * count / columns - 1, gpu);
        size_t level = bytes.valid ? (bytes.value - low) * SPARK_LEVELS / span : 0;
        rc_buffer_add(out, bytes.valid ? (unicode ? blocks : marks)[level] : " ");
    }
}

static bool is_growing(const rc_subject *subject, bool gpu)
{
    rc_trend trend = {0};
    for (size_t i = 0; i < subject->recent_count; i++)
        if (size_at(subject, i, gpu).valid)
            rc_trend_add(&trend, (double)subject->recent[i].at_ns / 1e9,
                         size_at(subject, i, gpu).value);
    return rc_trend_judge(&trend).shape == RC_TREND_GROWING;
}

/* Rows */

static void add_subject(table *out, const rc_subject *subject)
{
    rc_buffer *row = out->row;
    const rc_tree_figures *now = &subject->tally.now;
    const rc_member *root = rc_tree_find(&subject->tree, subject->root.state.pid);
    rc_buffer_add(&row[NAME], rc_buffer_text(&subject->name));
    if (!root || root->process.state.ended)
        rc_buffer_printf(&row[NAME], " (ended; %" PRIu64 " left)", now->processes);
    else if (now->processes > 1)
        rc_buffer_printf(&row[NAME], " +%" PRIu64, now->processes - 1);
    rc_buffer_printf(&row[PID], "%" PRId64, subject->root.state.pid);
    rc_buffer_add(&row[RAM], rc_text_size(now->bytes).text);
    add_spark(&row[RAM_TREND], subject, false, out->look->unicode);
    rc_buffer_add(&row[RAM_CHANGE],
                  rc_text_change((int64_t)(now->bytes - subject->recent[0].host_bytes)).text);
    rc_buffer_add(&row[GPU], rc_text_reading(subject->gpu.bytes).text);
    for (size_t i = 0; i < out->watch->cards.count; i++)
        if (subject->gpu.cards[i].bytes.value > 0)
            rc_buffer_printf(&row[CARDS], "%s%u", row[CARDS].length ? "," : "",
                             out->watch->cards.views[i].index);
    add_spark(&row[GPU_TREND], subject, true, out->look->unicode);
    if (subject->recent_count > 1)
        rc_buffer_printf(&row[CPU], "%.0f%%", subject->cpu_percent);
    rc_buffer_add(&row[PLACE], rc_buffer_text(&subject->place));
    end_row(out, is_growing(subject, false) || is_growing(subject, true) ? RC_ALERT : RC_PLAIN);
}

static void add_process(table *out, int64_t pid, rc_reading host_bytes, bool is_drivers_id)
{
    rc_buffer *row = out->row;
    rc_cards *cards = &out->watch->cards;
    rc_buffer_printf(&row[PID], "%" PRId64, pid);
    rc_buffer_add(&row[RAM], rc_text_reading(host_bytes).text);
    bool applies = is_drivers_id || !cards->ids_are_foreign;
    rc_reading gpu_bytes = applies ? rc_cards_held_by_process(cards, pid) : RC_UNKNOWN;
    rc_buffer_add(&row[GPU], rc_text_reading(gpu_bytes).text);
    for (size_t i = 0; applies && i < cards->count; i++)
        if (rc_card_lists(&cards->views[i], pid))
            rc_buffer_printf(&row[CARDS], "%s%u", row[CARDS].length ? "," : "",
                             cards->views[i].index);
    if (host_bytes.valid)
        rc_process_describe(pid, &row[PLACE]);
    end_row(out, RC_FAINT);
}

static int by_size(const void *one, const void *other)
{
    uint64_t a = rc_share_resident(&(*(const rc_member *const *)one)->share);
    uint64_t b = rc_share_resident(&(*(const rc_member *const *)other)->share);
    return (a < b) - (a > b);
}

/* Each has its own resident size, so these may add up to more than the tree's. */
static void add_members(table *out, const rc_tree *tree)
{
    const rc_member *members[MOST_MEMBERS];
    size_t count = 0;
    for (size_t i = 0; i < tree->members.count && count < MOST_MEMBERS; i++)
        if (!(members[count] = (const rc_member *)tree->members.items + i)->process.state.ended)
            count++;
    qsort((void *)members, count, sizeof(const rc_member *), by_size);
    for (size_t i = 0; i < count && count > 1; i++) {
        rc_buffer_printf(&out->row[NAME], "  %s", members[i]->process.state.name);
        add_process(out, members[i]->process.state.pid,
                    rc_known(rc_share_resident(&members[i]->share)), false);
    }
}

static bool is_shown(const rc_watch *watch, size_t card, int64_t pid)
{
    for (size_t i = 0; !watch->cards.ids_are_foreign && i < watch->subjects.count; i++)
        if (rc_tree_find(&((const rc_subject *)watch->subjects.items)[i].tree, pid))
            return true;
    for (size_t i = 0; i < card; i++)
        if (rc_card_lists(&watch->cards.views[i], pid))
            return true;
    return false;
}

/* The GPU may be held by no notebook at all. */
static void add_other_holders(table *out)
{
    const rc_cards *cards = &out->watch->cards;
    bool trusted = cards->ids_are_ours || rc_os_pids_are_global();
    for (size_t card = 0; card < cards->count; card++) {
        const rc_card_user *users = cards->views[card].users.items;
        for (size_t i = 0; i < cards->views[card].users.count; i++) {
            if (is_shown(out->watch, card, users[i].pid))
                continue;
            rc_process_state state = {0};
            bool is_here = trusted && rc_os_process_look(users[i].pid, &state) == RC_OK;
            rc_buffer_printf(&out->row[NAME], "(%s)", is_here ? state.name : "unknown process");
            add_process(out, users[i].pid, (rc_reading){state.rough_resident_bytes, is_here}, true);
        }
    }
}

/* The picture */

static void draw_machine(rc_canvas *canvas, const rc_watch *watch)
{
    rc_reading used = rc_reading_excess(watch->limit_bytes, watch->available_bytes);
    rc_canvas_line(canvas, RC_PLAIN, "RAM    %s in use",
                   used.valid ? rc_text_share(used.value, watch->limit_bytes).text : "n/a");
    for (size_t i = 0; i < watch->cards.count; i++) {
        const rc_card_view *view = &watch->cards.views[i];
        rc_reading whole = rc_known(100);
        rc_phrase busy = rc_text_percent(view->load.busy_percent, whole);
        rc_phrase memory_busy = rc_text_percent(view->load.memory_busy_percent, whole);
        used = view->card.used_bytes;
        rc_canvas_line(
            canvas, RC_PLAIN, "GPU %-2u %s in use, busy %s, memory busy %s  %s", view->index,
            used.valid ? rc_text_share(used.value, view->card.capacity_bytes).text : "n/a",
            *busy.text ? busy.text : "n/a", *memory_busy.text ? memory_busy.text : "n/a",
            view->card.name);
    }
    rc_canvas_line(canvas, RC_PLAIN, "%s", "");
}

static void draw_table(rc_canvas *canvas, const table *rows)
{
    size_t cards = rows->watch->cards.count;
    bool is_one = rows->watch->pid != 0;
    const rc_canvas_column columns[COLUMNS] = {
        [NAME] = {is_one ? "PROCESS" : "NOTEBOOK", false, 0},
        [PID] = {"PID", true, 6},
        [RAM] = {"RAM", true, 10},
        [RAM_TREND] = {"TREND", true, 5},
        [RAM_CHANGE] = {"CHANGE", true, 2},
        [GPU] = {cards ? "GPU" : NULL, true, 11},
        [CARDS] = {cards > 1 ? "ON" : NULL, false, 4},
        [GPU_TREND] = {cards ? "TREND" : NULL, true, 3},
        [CPU] = {"CPU", true, 1},
        [PLACE] = {"WHERE", false, 0},
    };
    rc_canvas_table(canvas, columns, COLUMNS, &rows->cells, &rows->styles,
                    canvas->look->whole_screen);
}

void rc_watch_draw(rc_watch *watch, const rc_look *look, rc_buffer *out)
{
    table rows = {.watch = watch, .look = look};
    const rc_subject *subjects = watch->subjects.items;
    uint64_t span_ns = 0;
    for (size_t i = 0; i < watch->subjects.count; i++) {
        add_subject(&rows, &subjects[i]);
        span_ns = rc_max(span_ns, subjects[i].tally.now_ns - subjects[i].recent[0].at_ns);
    }
    if (watch->pid && watch->subjects.count > 0)
        add_members(&rows, &subjects->tree);
    else
        add_other_holders(&rows);

    rc_canvas canvas = {look, out, 0};
    if (look->size.lines >= watch->cards.count + 6) /* on a low screen the table comes first */
        draw_machine(&canvas, watch);
    if (watch->subjects.count == 0)
        rc_canvas_line(&canvas, RC_PLAIN, "No Jupyter kernel of yours is running.");
    if (rows.styles.length > 0)
        draw_table(&canvas, &rows);
    if (look->whole_screen && span_ns > 0)
        rc_canvas_line(&canvas, RC_FAINT, "q quits; trends cover the last %s",
                       rc_text_duration((double)span_ns / 1e9).text);
    else if (look->whole_screen)
        rc_canvas_line(&canvas, RC_FAINT, "q quits");
    rc_canvas_end(&canvas);
    rc_sheet_free(&rows.cells);
    rc_buffer_free(&rows.styles);
}
