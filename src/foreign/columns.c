#include "foreign/columns.h"

#include <string.h>

typedef enum { ITEMS, OFFSETS, OFFSETS_AND_DATA, VIEWS } layout;

/* By how a format begins: what follows the validity bits, and the bits for each item of that. */
static const struct format {
    const char *start;
    layout layout;
    unsigned bits;
} formats[] = {
    {"b", ITEMS, 1},
    {"c", ITEMS, 8},
    {"C", ITEMS, 8},
    {"s", ITEMS, 16},
    {"S", ITEMS, 16},
    {"e", ITEMS, 16},
    {"i", ITEMS, 32},
    {"I", ITEMS, 32},
    {"f", ITEMS, 32},
    {"l", ITEMS, 64},
    {"L", ITEMS, 64},
    {"g", ITEMS, 64},
    {"_pli128", ITEMS, 128}, /* Polars' own */
    {"_plu128", ITEMS, 128},
    {"z", OFFSETS_AND_DATA, 32},
    {"u", OFFSETS_AND_DATA, 32},
    {"Z", OFFSETS_AND_DATA, 64},
    {"U", OFFSETS_AND_DATA, 64},
    {"v", VIEWS, 128},
    {"+l", OFFSETS, 32},
    {"+L", OFFSETS, 64},
};

typedef struct {
    rc_buffer_visitor visit;
    void *context;
    rc_status status;
} walker;

static void add(walker *walk, const rc_arrow_array *array, int64_t index, uint64_t bytes)
{
    if (walk->status == RC_OK && index < array->buffer_count && array->buffers[index] && bytes > 0)
        walk->status = walk->visit(array->buffers[index], bytes, walk->context);
}

static uint64_t number_at(const void *numbers, unsigned bits, uint64_t index)
{
    uint32_t narrow;
    uint64_t wide;
    memcpy(bits == 32 ? (void *)&narrow : (void *)&wide, (const char *)numbers + index * bits / 8,
           bits / 8);
    return bits == 32 ? narrow : wide;
}

static void add_values(walker *walk, const struct format *format, const rc_arrow_array *array,
                       uint64_t items)
{
    bool has_offsets = format->layout == OFFSETS || format->layout == OFFSETS_AND_DATA;
    add(walk, array, 1, ((items + has_offsets) * format->bits + 7) / 8);
    int64_t last = array->buffer_count - 1;
    if (format->layout == OFFSETS_AND_DATA && last == 2 && array->buffers[1])
        add(walk, array, 2, number_at(array->buffers[1], format->bits, items));
    for (int64_t i = 2; format->layout == VIEWS && i < last; i++) /* the last has their sizes */
        add(walk, array, i, number_at(array->buffers[last], 64, (uint64_t)i - 2));
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the column's type, which its library has built */
static void add_array(walker *walk, const rc_arrow_schema *schema, const rc_arrow_array *array)
{
    uint64_t items = (uint64_t)(array->offset + array->length);
    if (strncmp(schema->format, "+u", 2) != 0) /* a union has no validity bits */
        add(walk, array, 0, (items + 7) / 8);
    for (const struct format *each = formats; each < formats + RC_COUNT(formats); each++)
        if (strncmp(schema->format, each->start, strlen(each->start)) == 0)
            add_values(walk, each, array, items);
    for (int64_t i = 0; i < array->child_count && i < schema->child_count; i++)
        add_array(walk, schema->children[i], array->children[i]);
}

rc_status rc_columns_visit(rc_arrow_stream *stream, rc_buffer_visitor visit, void *context)
{
    rc_arrow_schema schema;
    if (!stream->release || stream->get_schema(stream, &schema) != 0)
        return RC_ERR_IO;
    walker walk = {visit, context, RC_OK};
    while (walk.status == RC_OK) {
        rc_arrow_array chunk = {0};
        if (stream->get_next(stream, &chunk) != 0)
            walk.status = RC_ERR_IO;
        if (walk.status != RC_OK || !chunk.release)
            break;
        add_array(&walk, &schema, &chunk);
        chunk.release(&chunk);
    }
    schema.release(&schema);
    return walk.status;
}
