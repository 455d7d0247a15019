// The two schedules of a window filter; see <frameworks/window_types.cl>. Each worker takes tiles in turn,
// stages a tile and its halo as keys, and hands its columns to the filter.
//
// On a CPU the worker is one work-item, with the tile in its own part of the scratch buffer. On a GPU it is a
// work-group, with the tile in local memory or, if that is too small, in scratch.

// Matches window.cpp, which makes room for it.
typedef struct {
    int width, height, depth;  // without the halo
    int row_pitch;
    long slice_pitch;
    long worker_pitch;
} Tile;

// The offset of a tile within the launch; its z is past the launch's depth when there are no more.
INLINE int3 tile_offset(int number, const Tile* tile, int3 extent) {
    const int across = ceil_div(extent.x, tile->width);
    const int down = ceil_div(extent.y, tile->height);
    return (int3)(number % across * tile->width, number / across % down * tile->height,
                  number / (across * down) * tile->depth);
}

INLINE Window window_at(TILE_SPACE const Key* keys, const Tile* tile, int3 within) {
    const Window window = {keys + within.z * tile->slice_pitch + (within.y * tile->row_pitch + within.x),
                           tile->row_pitch, tile->slice_pitch};
    return window;
}

#ifdef CPU_SCHEDULE

typedef Key Staged;

INLINE Key stage_one(Input value) {
    return key_of(value);
}

INLINE void stage_vector(global const Input* from, global Key* to) {
    const Keys bits = load_Keys((global const Key*)from);
    store_Keys(BITS_TO_KEY(bits), to);
}

#include <frameworks/staging.cl>

OUT_OF_LINE void filter_tile(INPUT_MEMORY input, Brick in, global OUTPUT* restrict output, Brick out, int3 first, int3 size,
                             int3 reach, int border, INPUT fill, global const Run* restrict runs, int run_count, uint rank,
                             Tile tile, global Key* restrict keys) {
    // Each slice is filtered as soon as its halo is staged, while that is still in the cache.
    for (int z = 0; z < size.z + 2 * reach.z; ++z) {
        for (int y = 0; y < size.y + 2 * reach.y; ++y) {
            stage_row(input, &in, first.x - reach.x, size.x + 2 * reach.x, first.y - reach.y + y, first.z - reach.z + z,
                      border, key_of(fill), keys + z * tile.slice_pitch + y * tile.row_pitch);
            if (z >= 2 * reach.z && y < size.y) {
                fetch_ahead(output + offset_of(&out, first.x, first.y + y, first.z + z - 2 * reach.z), size.x * sizeof(Output));
            }
        }
        const int ready = z - 2 * reach.z;
        for (int next = 0; ready >= 0 && next < size.x; next += LANES) {
            const int x = greater(lesser(next, size.x - LANES), 0);  // a whole last vector, over the one before
            const Column column = {output + offset_of(&out, first.x + x, first.y, first.z + ready), &out, size.x - x};
            filter_column(window_at(keys, &tile, reach + (int3)(x, 0, ready)), size.y, output, column, runs, run_count, rank);
        }
    }
}

KERNEL(1, 1, 1) void window(
    INPUT_MEMORY input, Brick in, global OUTPUT* restrict output, Brick out, int3 start, int3 extent, int3 reach,
    int border, INPUT fill, global const Run* restrict runs, int run_count, uint rank, Tile tile,
    global KEY* restrict scratch) {
    global Key* keys = scratch + get_global_id(0) * tile.worker_pitch;
    for (int number = get_global_id(0);; number += get_global_size(0)) {
        const int3 skip = tile_offset(number, &tile, extent);
        if (skip.z >= extent.z) break;
        const int3 size = (int3)(lesser(tile.width, extent.x - skip.x), lesser(tile.height, extent.y - skip.y),
                                 lesser(tile.depth, extent.z - skip.z));
        filter_tile(input, in, output, out, start + skip, size, reach, border, fill, runs, run_count, rank, tile, keys);
    }
}

#else

// The group's second dimension is spread over the tile's slices, and what is left of it over its rows.
KERNEL(32, GROUP_ROWS, 1) void window(
    INPUT_MEMORY input, Brick in, OUTPUT_MEMORY output, Brick out, int3 start, int3 extent, int3 reach,
    int border, INPUT fill, global const Run* restrict runs, int run_count, uint rank, Tile tile,
    TILE_SPACE KEY* restrict scratch) {
    TILE_SPACE Key* keys = scratch + get_group_id(0) * tile.worker_pitch;
    const int3 staged = (int3)(tile.width, tile.height, tile.depth) + 2 * reach;
    const int rows_each = tile.height * tile.depth / GROUP_ROWS;
    const int3 own = (int3)((int)get_local_id(0), (int)get_local_id(1) / tile.depth * rows_each, (int)get_local_id(1) % tile.depth);
    const int count = ceil_div(extent.x, tile.width) * ceil_div(extent.y, tile.height) * ceil_div(extent.z, tile.depth);

    for (int number = get_group_id(0); number < count; number += get_num_groups(0)) {
        const int3 skip = tile_offset(number, &tile, extent);
        const int3 corner = start + skip - reach;
        for (int i = get_local_id(1) * 32 + get_local_id(0); i < staged.x * staged.y; i += 32 * GROUP_ROWS) {
            const int x = index_of(&in, 0, corner.x + i % staged.x, border);
            const int y = index_of(&in, 1, corner.y + i / staged.x, border);
#pragma unroll 5
            for (int slice = 0; slice < staged.z; ++slice) {
                const int z = index_of(&in, 2, corner.z + slice, border);
                keys[slice * tile.slice_pitch + i] = key_of((x | y | z) < 0 ? fill : read_input(input, &in, x, y, z));
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

        const int3 left = extent - skip - own;
        if (left.x > 0 && left.y > 0 && left.z > 0) {
            const Column column = {spot_at(output, &out, start + skip + own), &out, 1};
            filter_column(window_at(keys, &tile, reach + own), lesser(rows_each, left.y), output, column, runs, run_count, rank);
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
}

#endif
