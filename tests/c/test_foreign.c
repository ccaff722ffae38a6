#include "support.h"

#include "foreign/columns.h"
#include "foreign/jemalloc.h"

#include <string.h>

/* A jemalloc with one large block, of three pages. */

enum { PAGE = 4096 };
static _Alignas(PAGE) char pages[6][PAGE];
static const char *version;

static int control(const char *name, void *old, size_t *old_bytes, void *new, size_t new_bytes)
{
    static const size_t page = PAGE;
    static const size_t use[] = {0, 1, 3 * (size_t)PAGE};
    const void *answer =
        strcmp(name, "version") == 0 ? (const void *)&version : (const void *)&page;
    if (new_bytes > 0) {
        size_t index = (size_t)(*(char **)new - (char *)pages) / PAGE;
        if (index != 0 && index != 2)
            return 1;
        answer = use;
    }
    memcpy(old, answer, *old_bytes);
    return 0;
}

static void a_block_is_sized_only_from_its_start_and_only_where_asking_is_safe(void **state)
{
    (void)state;
    rc_jemalloc allocator;
    assert_false(rc_jemalloc_open(NULL, &allocator));
    version = "5.10.0-0-gabc";
    assert_true(rc_jemalloc_open(control, &allocator));
    assert_int_equal(rc_jemalloc_block_bytes(&allocator, pages[0] + 64).value, 3 * PAGE - 64);
    assert_false(rc_jemalloc_block_bytes(&allocator, pages[1]).valid);
    assert_false(rc_jemalloc_block_bytes(&allocator, pages[2]).valid);
    version = "5.3.0-1-gabc";
    assert_true(rc_jemalloc_open(control, &allocator));
    assert_false(rc_jemalloc_block_bytes(&allocator, pages[0]).valid);
}

/* A stream of one chunk. */

static rc_arrow_schema schema;
static rc_arrow_array chunk;
static int releases;

static void release_schema(rc_arrow_schema *each)
{
    each->release = NULL;
    releases++;
}

static void release_array(rc_arrow_array *each)
{
    each->release = NULL;
    releases++;
}

static void release_stream(rc_arrow_stream *each)
{
    each->release = NULL;
}

static int get_schema(rc_arrow_stream *stream, rc_arrow_schema *out)
{
    (void)stream;
    *out = schema;
    return 0;
}

static int get_next(rc_arrow_stream *stream, rc_arrow_array *out)
{
    (void)stream;
    *out = chunk;
    chunk.release = NULL;
    return 0;
}

static rc_status add_up(const void *start, uint64_t bytes, void *total)
{
    (void)start;
    *(uint64_t *)total += bytes;
    return RC_OK;
}

/* Of two items after an offset of one. */
static uint64_t bytes_of(const char *format, int64_t count, const void **buffers)
{
    schema = (rc_arrow_schema){.format = format, .release = release_schema};
    chunk = (rc_arrow_array){2, 0, 1, count, .buffers = buffers, .release = release_array};
    rc_arrow_stream stream = {get_schema, get_next, .release = release_stream};
    uint64_t total = 0;
    releases = 0;
    assert_int_equal(rc_columns_visit(&stream, add_up, &total), RC_OK);
    assert_int_equal(releases, 2);
    return total;
}

static void each_layout_has_its_bytes(void **state)
{
    (void)state;
    const int32_t offsets[] = {0, 5, 7, 100};
    const int64_t sizes[] = {1000, 20000};
    assert_int_equal(bytes_of("g", 2, (const void *[]){NULL, pages}), 24);
    assert_int_equal(bytes_of("b", 2, (const void *[]){pages, pages}), 2);
    assert_int_equal(bytes_of("u", 3, (const void *[]){NULL, offsets, pages}), 16 + 100);
    assert_int_equal(bytes_of("vu", 5, (const void *[]){NULL, pages, pages, pages, sizes}), 21048);
    assert_int_equal(bytes_of("?", 2, (const void *[]){NULL, pages}), 0);
    assert_int_equal(bytes_of("n", 0, NULL), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_block_is_sized_only_from_its_start_and_only_where_asking_is_safe),
        cmocka_unit_test(each_layout_has_its_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
