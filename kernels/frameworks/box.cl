// A statistic of a box, in as many sweeps as its sides have binary digits. The filter defines these, and then
// includes this. It has three times PLANES buffers.
//
//     Value, PLANES                            the statistic of a vector of windows, and its number of fields
//     Value load_value(tile, at), void store_value(tile, value, at)
//     Value merge(Value a, Value b, float b_share)     of two windows that adjoin
//     void begin_tile(tile, staged, count), void write_row(tile, from, output, to, table, written)
//
// Each sweep doubles the window along one axis, and adds one voxel if the side's next digit is 1. The order of
// the merges is the same for every output, wherever its tile lies.

INLINE void sweep(const Tile* tile, TILE_SPACE const Staged* from, TILE_SPACE const Staged* single, TILE_SPACE Staged* to,
                  int count, int shift, bool one_more, float last_share) {
    for (int first = own_row() * SWEEP * LANES; first < count; first += WORKER_ROWS * SWEEP * LANES) {
        Value values[SWEEP];
#pragma unroll
        for (int i = 0; i < SWEEP; ++i) {
            const int at = first + i * LANES;
            values[i] = merge(load_value(tile, from + at), load_value(tile, from + at + shift), 0.5f);
        }
        if (one_more) {
#pragma unroll
            for (int i = 0; i < SWEEP; ++i) {
                values[i] = merge(values[i], load_value(tile, single + first + i * LANES + 2 * shift), last_share);
            }
        }
#pragma unroll
        for (int i = 0; i < SWEEP; ++i) store_value(tile, values[i], to + first + i * LANES);
    }
}

INLINE void filter_tile(const Tile* tile, TILE_SPACE Staged* staged, global const Entry* table, int entries, uint rank,
                        OUTPUT_MEMORY output, Written* written) {
    const int reach[3] = {tile->reach.x, tile->reach.y, tile->reach.z};
    const int pitch[3] = {1, tile->row_pitch, (int)tile->slice_pitch};
    int count = pitch[2] * (tile->size.z + 2 * reach[2]);
    begin_tile(tile, staged, count);

    // Axes and digits are one loop, so that it has a single barrier.
    int single = 0, from = 0, axis = -1, digit = 0, length = 1;
    const int sweeps = 93 - (int)(clz(2 * reach[0] + 1) + clz(2 * reach[1] + 1) + clz(2 * reach[2] + 1));
    for (int done = 0; done < sweeps; ++done) {
        while (digit == 0) {
            digit = 31 - (int)clz(2 * reach[++axis] + 1);
            single = from;
            length = 1;
        }
        const int longer = (2 * reach[axis] + 1) >> --digit;
        // A CPU sweeps in order, so it may overwrite what it has passed, and keeps less in its cache.
        const bool in_place = SWEEPS_IN_ORDER && (from != single || digit == 0);
        const int to = in_place ? from : from == single ? (from + 1) % 3 : 3 - from - single;
        count -= (longer - length) * pitch[axis];
        sweep(tile, staged + from * PLANES * tile->buffer_pitch, staged + single * PLANES * tile->buffer_pitch,
              staged + to * PLANES * tile->buffer_pitch, count, length * pitch[axis], longer & 1, 1.0f / longer);
        from = to;
        length = longer;
        sync_worker();
    }

    for (Row row = first_row(tile->size); row.z < tile->size.z; row = next_row(row, tile->size)) {
        write_row(tile, staged + from * PLANES * tile->buffer_pitch + staged_row(tile, row), output, output_row(tile, row),
                  table, written);
    }
}

#include <frameworks/tile.cl>
