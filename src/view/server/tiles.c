/* Tiles, in the binary layout of docs/view-api.md. */
#include "base/bits.h"
#include "view/server/answers.h"

#include <math.h>

enum { MOST_LANES = 256, MOST_TILES = 4096, TILE_BITS = 8, FULL_SHARE = 255 };
enum { TILE_IS_FINAL = 1, TILE_IS_COUNTER = 2, SLICE_IS_OPEN = 1 };

_Static_assert(TILE_COLUMNS == 1 << TILE_BITS, "a column's place is one byte");

static void add_number(struct buffer *out, uint64_t value, size_t size)
{
    uint8_t bytes[8];
    store_le64(bytes, value);
    buffer_add(out, bytes, size);
}

static void add_real(struct buffer *out, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    add_number(out, bits, 8);
}

static void add_column(struct buffer *out, const struct tile_column *column, size_t place, unsigned zoom,
                       bool is_counter)
{
    const double share = fmin(ldexp((double)column->busy, -(int)zoom), 1);
    add_number(out, place, 1);
    add_number(out, is_counter ? 0 : (uint64_t)ceil(share * FULL_SHARE), 3);
    add_number(out, MIN(column->count, (uint64_t)UINT32_MAX), 4);
    if (!is_counter) {
        add_number(out, column->name, 4);
        return;
    }
    add_real(out, column->least);
    add_real(out, column->most);
    add_real(out, column->last);
}

static void add_tile(struct buffer *out, const struct tile *tile, uint32_t lane, int64_t number,
                     unsigned zoom, bool is_counter)
{
    size_t column_count = 0;
    for (size_t i = 0; i < TILE_COLUMNS; i++)
        column_count += tile->columns[i].count != 0;
    add_number(out, lane, 4);
    add_number(out, (tile->is_final ? TILE_IS_FINAL : 0U) | (is_counter ? TILE_IS_COUNTER : 0U), 4);
    add_number(out, (uint64_t)number, 8);
    add_number(out, column_count, 4);
    add_number(out, tile->slice_count, 4);
    add_real(out, is_counter ? tile->value_before : NAN);
    for (size_t i = 0; i < TILE_COLUMNS; i++)
        if (tile->columns[i].count)
            add_column(out, &tile->columns[i], i, zoom, is_counter);
    for (const struct tile_slice *slice = tile->slices; slice < tile->slices + tile->slice_count; slice++) {
        add_number(out, (uint64_t)slice->begin, 8);
        add_number(out, (uint64_t)slice->end, 8);
        add_number(out, slice->name, 4);
        add_number(out, slice->is_open ? SLICE_IS_OPEN : 0U, 4);
    }
}

void answer_tiles(struct request *request, runnel_error *err)
{
    uint32_t lanes[MOST_LANES];
    if (!request_needs(request, "lanes", err) || !request_needs(request, "zoom", err) ||
        !request_needs(request, "first", err))
        return;
    const size_t lane_count = request_ids(request, "lanes", lanes, MOST_LANES, err);
    const unsigned zoom = (unsigned)request_number(request, "zoom", 0, MOST_ZOOM, 0, err);
    const int64_t last_tile = INT64_MAX >> (zoom + TILE_BITS);
    const int64_t first = request_number(request, "first", -last_tile - 1, last_tile, 0, err);
    const int64_t most_count = MIN((int64_t)(MOST_TILES / MAX(lane_count, 1)), last_tile - first + 1);
    const int64_t count = request_number(request, "count", 1, most_count, 1, err);
    struct tile *tile = ARENA_NEW(&request->task.arena, struct tile, 1, err);
    struct index_lane lane;
    for (size_t i = 0; tile && i < lane_count && request_find_lane(request, lanes[i], &lane, err); i++)
        for (int64_t number = first; number < first + count && !request->task.is_cancelled; number++) {
            if (!index_get_tile(request->viewer->index, lanes[i], zoom, number, tile, err))
                return;
            add_tile(&request->body, tile, lanes[i], number, zoom, lane.kind == LANE_COUNTER);
        }
}
