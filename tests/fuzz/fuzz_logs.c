/* Taking up a file as a log, and widening it. It is refused and left alone, or it keeps each of its
 * bytes and gains a row that can be read. */
#include "fuzz.h"

#include "log/logfile.h"
#include "log/scan.h"
#include "log/writer.h"

#include <stdio.h>
#include <unistd.h>

const int fuzz_rounds = 1000;
const rc_span fuzz_seeds[] = {
    SEED("a,b\n1,2\n3,"),
    SEED("\xef\xbb\xbf\n\"a\", z\r\n\r\n# note\r\n\"1\n\"\"\",5\"\r\n1,2,3\r\n"),
    SEED("b,exact,cpu_percent\n1,true,2.5"),
    SEED("a,a,'new ,\"x\ny\"\n1\n\"open"),
    SEED("\", z\r\n\r.n"),
    SEED("a;b\r1;2\r"),
    SEED("{\"a\":1}\n{\"b\":\"}\\\"\",\"c\":{"),
    SEED("{\"reclaim_format\":2}\n"),
    {0},
};

static rc_buffer take_file(const char *path)
{
    rc_buffer content = {0};
    rc_os_path_read(path, RC_GIB, &content);
    unlink(path);
    return content;
}

static bool has_in_order(const rc_buffer *text, const uint8_t *bytes, size_t count)
{
    size_t found = 0;
    for (size_t at = 0; at < text->length && found < count; at++)
        found += (uint8_t)text->data[at] == bytes[found];
    return found == count;
}

/* The last row is as wide as the header, and has its value under its name. */
static void check_table(const char *path)
{
    rc_logfile log = {0};
    rc_path_info info;
    require(rc_os_path_info(path, &info) == RC_OK);
    require(rc_os_file_open(path, RC_OPEN_READ, &log.file) == RC_OK);
    rc_scan scan = {log.file, true, rc_logfile_start(&log, info.size_bytes),
                    .size_bytes = info.size_bytes};
    rc_buffer lines[2] = {0};
    for (rc_line line; rc_scan_next(&scan, &line);) {
        require(line.end.length);
        rc_buffer *kept = &lines[lines[0].length > 0];
        rc_buffer_truncate(kept, 0);
        rc_buffer_append(kept, line.text.text, line.text.length);
    }
    rc_span names = {lines[0].data, lines[0].length};
    rc_span values = {lines[1].data, lines[1].length};
    rc_buffer name = {0};
    size_t found = 0;
    for (rc_span heading, value; rc_line_take_cell(&names, &heading);) {
        require(rc_line_take_cell(&values, &value));
        rc_cell_unquote(heading, &name);
        found += rc_span_is((rc_span){rc_buffer_text(&name), name.length}, "new") &&
                 rc_span_is(value, "71");
    }
    require(found == 1 && !values.text);
    rc_buffer_free(&name);
    rc_buffer_free(&lines[0]);
    rc_buffer_free(&lines[1]);
    rc_scan_free(&scan);
    rc_os_file_close(&log.file);
}

static void check_format(const char *ending, const uint8_t *data, size_t size)
{
    char path[64];
    char torn_path[80];
    (void)snprintf(path, sizeof path, "%s/log.%s", fuzz_folder(), ending);
    (void)snprintf(torn_path, sizeof torn_path, "%s.torn", path);
    require(rc_os_path_replace(path, data, size) == RC_OK);
    const rc_entry row[] = {{"new", rc_datum_integer(71)}, {"a", rc_datum_text("x\ny")}};
    rc_writer *writer;
    bool taken = rc_writer_open(path, (rc_writer_options){0}, &writer, NULL) == RC_OK;
    bool added = taken && rc_writer_row(writer, row, RC_COUNT(row), NULL) == RC_OK;
    require(rc_writer_close(writer, NULL) == RC_OK &&
            (added || size > RC_LOG_MOST_COLUMNS || !taken));
    if (added) {
        fuzz_accepted++;
        require(rc_writer_open(path, (rc_writer_options){0}, &writer, NULL) == RC_OK);
        rc_writer_close(writer, NULL);
    }
    if (added && *ending == 'c')
        check_table(path);

    rc_buffer now = take_file(path);
    rc_buffer torn = take_file(torn_path);
    size_t moved = rc_excess(torn.length, 1);
    require(moved <= size && memcmp(rc_buffer_text(&torn), data + size - moved, moved) == 0);
    require(has_in_order(&now, data, size - moved) && (taken || (now.length == size && !moved)));
    rc_buffer_free(&now);
    rc_buffer_free(&torn);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_format("csv", data, size);
    check_format("jsonl", data, size);
    return 0;
}
