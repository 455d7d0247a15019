// The EXTREME, VECTOR_MAX or VECTOR_MIN, of a ball, with one load for each of its rows.
//
// Rows are taken from the widest to the narrowest. Before each narrower kind, what has been gathered is widened
// by one voxel along x, so every row ends up widened by its own half width.
#include <frameworks/tile_types.cl>

// Sorted by falling half width. Only with LEANS_ALONG_X is the middle of a row, x, other than 0. See extreme.cpp.
typedef struct {
    int x, y, z, half_width;
} Entry;

// The first level widens what it starts from by the whole reach, and only a ball that is upright has such a row.
INLINE Keys first_keys(TILE_SPACE const Key* centre) {
#ifdef LEANS_ALONG_X
    const Key lowest = (Key)(1U << (INPUT_BITS - 1));
    return ~EXTREME((Keys)lowest, (Keys)(Key)~lowest);
#else
    return load_Keys(centre);
#endif
}

// `centre` is the first output's row, at the x that `to` stands for. `from` stands one voxel before that.
INLINE void gather(const Tile* tile, TILE_SPACE const Key* centre, TILE_SPACE const Key* from, bool widen,
                   global const Entry* rows, int row_count, TILE_SPACE Key* to, int count) {
    for (int first = own_row() * SWEEP * LANES; first < count; first += WORKER_ROWS * SWEEP * LANES) {
        Keys keys[SWEEP];
#pragma unroll
        for (int i = 0; i < SWEEP; ++i) {
            TILE_SPACE const Key* at = from + first + i * LANES;
            keys[i] = widen ? EXTREME(EXTREME(load_Keys(at), load_Keys(at + 1)), load_Keys(at + 2)) : first_keys(centre + first + i * LANES);
        }
        for (int row = 0; row < row_count; ++row) {
            TILE_SPACE const Key* at = centre + first + rows[row].z * tile->slice_pitch + rows[row].y * tile->row_pitch;
#ifdef LEANS_ALONG_X
            at += rows[row].x;
#endif
#pragma unroll
            for (int i = 0; i < SWEEP; ++i) keys[i] = EXTREME(keys[i], load_Keys(at + i * LANES));
        }
#pragma unroll
        for (int i = 0; i < SWEEP; ++i) store_Keys(keys[i], to + first + i * LANES);
    }
}

INLINE void filter_tile(const Tile* tile, TILE_SPACE Key* staged, global const Entry* table, int entries, uint rank,
                        OUTPUT_MEMORY output, Written* written) {
    const int count = tile->size.y * tile->row_pitch;
    // Two slices take turns, in the room after the staged tile.
    TILE_SPACE Key* turns = staged + tile->buffer_pitch;
    const int turn_pitch = count + 2 * SWEEP * LANES;
    for (int z = 0; z < tile->size.z; ++z) {
        const Row middle = {tile->reach.y, tile->reach.z + z};
        int taken = 0;
        for (int level = 0; level <= tile->reach.x; ++level) {
            int end = taken;
            while (end < entries && table[end].half_width == tile->reach.x - level) ++end;
            gather(tile, staged + staged_row(tile, middle) + level, turns + (level + 1) % 2 * turn_pitch, level > 0, table + taken,
                   end - taken, turns + level % 2 * turn_pitch, count);
            taken = end;
            sync_worker();
        }
        for (Row row = {own_row(), z}; row.y < tile->size.y; row.y += WORKER_ROWS) {
            write_row_of_keys(turns + tile->reach.x % 2 * turn_pitch + row.y * tile->row_pitch, tile->size.x, output,
                              output_row(tile, row));
        }
        sync_worker();
    }
}

#include <frameworks/tile.cl>
