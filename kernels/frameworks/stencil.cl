// The two schedules of a stencil; see <frameworks/stencil_types.cl>. Each worker takes tiles in turn, stages a
// tile and its halo as floats, and hands its blocks to the filter.
//
// On a CPU the worker is one work-item, with the tile in its own part of the scratch buffer. On a GPU it is a
// work-group whose work-items have a block each, with the tile in local memory or, if that is too small, in
// scratch.
//
// A volume of several fields holds a row of each in turn. Tiles count voxels; bricks and the launch count rows.

// Matches stencil.hpp, which makes room for it.
typedef struct {
    int width, height, depth;  // without the halo
    int row_pitch, slice_pitch, field_pitch;
    long worker_pitch;
} Tile;

// The voxels that have some field within the launch.
typedef struct {
    int3 start, extent;
} Voxels;

INLINE Voxels voxels_of(int3 start, int3 extent) {
    Voxels voxels = {start, extent};
    voxels.start.y = start.y / OUTPUT_FIELDS;
    voxels.extent.y = ceil_div(start.y + extent.y, OUTPUT_FIELDS) - voxels.start.y;
    return voxels;
}

INLINE int3 tile_counts(const Tile* tile, int3 extent) {
    return (int3)(ceil_div(extent.x, tile->width), ceil_div(extent.y, tile->height), ceil_div(extent.z, tile->depth));
}

INLINE int3 tile_offset(int number, const Tile* tile, int3 counts) {
    return (int3)(number % counts.x * tile->width, number / counts.x % counts.y * tile->height,
                  number / (counts.x * counts.y) * tile->depth);
}

// The position of the row that holds one field of the voxels at y.
INLINE int row_of(const Brick* in, int y, int field, int border) {
    const int side = in->volume_extent[1] / INPUT_FIELDS;
    if (y < 0 || y >= side) {
        if (border == BORDER_CONSTANT) return OUTSIDE;
        y = fold_position(y, side, border);
    }
    return y * INPUT_FIELDS + field;
}

INLINE Around around_voxel(TILE_SPACE const float* staged, const Tile* tile, int3 within) {
    const Around corner = {staged, tile->row_pitch, tile->slice_pitch, tile->field_pitch};
    return moved(corner, within.x, within.y, within.z);
}

#define ROWS_OF_BLOCK (BLOCK_ROWS * OUTPUT_FIELDS)

INLINE Floats row_in(const Block* block, int row, int z) {
    return block->at[row % OUTPUT_FIELDS][z][row / OUTPUT_FIELDS];
}

#ifdef CPU_SCHEDULE

DEFINE_VECTOR(Inputs, INPUT, LANES)
DEFINE_VECTOR(Outputs, OUTPUT, LANES)

typedef float Staged;

INLINE float stage_one(Input value) {
    return (float)value;
}

INLINE void stage_vector(global const Input* from, global float* to) {
    store_Floats(TO_FLOATS(load_Inputs(from)), to);
}

#include <frameworks/staging.cl>

// Integers come from finite values only.
INLINE void write_vector(Floats values, global Output* to) {
#if OUTPUT_FLOAT
    store_Floats(values, to);
#elif OUTPUT_BITS < 32
    Ints rounded = AS_INTS(values + ROUNDER) - as_int(ROUNDER);
    rounded = VECTOR_MIN(VECTOR_MAX(rounded, (Ints)((int)OUTPUT_LOWEST)), (Ints)((int)OUTPUT_HIGHEST));
    store_Outputs(CONVERT(rounded, Outputs, OUTPUT, LANES), to);
#endif
}

// The part of a block that lies within the launch. `to` is where the block begins, and `corner` its place.
INLINE void write_block(const Block* block, int3 corner, int3 extent, const Brick* out, global Output* to) {
    const bool whole = corner.x + LANES <= extent.x && corner.y >= 0 && corner.y + ROWS_OF_BLOCK <= extent.y &&
                       corner.z + BLOCK_DEPTH <= extent.z;
    if (whole && (OUTPUT_FLOAT | (OUTPUT_BITS < 32))) {
#pragma unroll
        for (int z = 0; z < BLOCK_DEPTH; ++z) {
#pragma unroll
            for (int row = 0; row < ROWS_OF_BLOCK; ++row) {
                write_vector(row_in(block, row, z), to + z * out->slice_pitch + row * out->row_pitch);
            }
        }
        return;
    }
    // Only this copy is indexed at run time, so the block itself may stay in registers.
    union {
        Block all;
        float lanes[OUTPUT_FIELDS][BLOCK_DEPTH][BLOCK_ROWS][LANES];
    } copy = {*block};
    for (int z = 0; z < lesser(BLOCK_DEPTH, extent.z - corner.z); ++z) {
        for (int row = greater(-corner.y, 0); row < lesser(ROWS_OF_BLOCK, extent.y - corner.y); ++row) {
            for (int x = 0; x < lesser(LANES, extent.x - corner.x); ++x) {
                to[z * out->slice_pitch + row * out->row_pitch + x] =
                    to_output(copy.lanes[row % OUTPUT_FIELDS][z][row / OUTPUT_FIELDS][x]);
            }
        }
    }
}

#else

INLINE void write_block(const Block* block, int3 corner, int3 extent, const Brick* out, global Output* to) {
#pragma unroll
    for (int z = 0; z < BLOCK_DEPTH; ++z) {
#pragma unroll
        for (int row = 0; row < ROWS_OF_BLOCK; ++row) {
            if (corner.y + row < 0 || corner.y + row >= extent.y || corner.z + z >= extent.z) continue;
            to[z * out->slice_pitch + row * out->row_pitch] = to_output(row_in(block, row, z));
        }
    }
}

#endif

// Filters and writes the block whose first voxel is at `position`. `output` points to the launch's first.
INLINE void do_block(Around around, int3 position, const Parameters* parameters, global const Tap* taps,
                     global Output* output, const Brick* out, int3 start, int3 extent) {
    Block block;
    filter_block(around, parameters, taps, &block);
    const int3 corner = (int3)(position.x, position.y * OUTPUT_FIELDS, position.z) - start;
    write_block(&block, corner, extent, out, output + (corner.z * out->slice_pitch + corner.y * out->row_pitch + corner.x));
}

#ifdef CPU_SCHEDULE

KERNEL(1, 1, 1) void stencil(
    INPUT_MEMORY input, Brick in, global OUTPUT* restrict output, Brick out, int3 start, int3 extent, int3 reach,
    int border, float fill, Parameters parameters, global const Tap* restrict taps, Tile tile,
    global float* restrict scratch) {
    global float* staged = scratch + get_global_id(0) * tile.worker_pitch;
    output += offset_of(&out, start.x, start.y, start.z);
    const Voxels voxels = voxels_of(start, extent);
    const int3 counts = tile_counts(&tile, voxels.extent);

    for (int number = get_global_id(0); number < counts.x * counts.y * counts.z; number += get_global_size(0)) {
        const int3 skip = tile_offset(number, &tile, counts);
        const int3 first = voxels.start + skip;
        const int width = lesser(tile.width, voxels.extent.x - skip.x);
        const int height = lesser(tile.height, voxels.extent.y - skip.y);
        const int depth = lesser(tile.depth, voxels.extent.z - skip.z);

        // Blocks are filtered as soon as their halo is staged, while that is still in the cache.
        int slice = 0;
        for (int z = 0; z < depth; z += BLOCK_DEPTH) {
            for (; slice < lesser(z + BLOCK_DEPTH, depth) + 2 * reach.z; ++slice) {
                for (int i = 0; i < (height + 2 * reach.y) * INPUT_FIELDS; ++i) {
                    const int y = i / INPUT_FIELDS;
                    const int field = i % INPUT_FIELDS;
                    stage_row(input, &in, first.x - reach.x, width + 2 * reach.x,
                              row_of(&in, first.y - reach.y + y, field, border), first.z - reach.z + slice, border,
                              field == 0 ? fill : 0.0f,
                              staged + field * tile.field_pitch + slice * tile.slice_pitch + y * tile.row_pitch);
                }
            }
            for (int y = 0; y < height; y += BLOCK_ROWS) {
                for (int x = 0; x < width; x += LANES) {
                    do_block(around_voxel(staged, &tile, reach + (int3)(x, y, z)), first + (int3)(x, y, z), &parameters,
                             taps, output, &out, start, extent);
                }
            }
        }
    }
}

#else

KERNEL(32, GROUP_ROWS, 1) void stencil(
    INPUT_MEMORY input, Brick in, global OUTPUT* restrict output, Brick out, int3 start, int3 extent, int3 reach,
    int border, float fill, Parameters parameters, global const Tap* restrict taps, Tile tile,
    TILE_SPACE float* restrict scratch) {
    TILE_SPACE float* staged = scratch + get_group_id(0) * tile.worker_pitch;
    output += offset_of(&out, start.x, start.y, start.z);
    const Voxels voxels = voxels_of(start, extent);
    const int3 counts = tile_counts(&tile, voxels.extent);
    const int down = tile.height / BLOCK_ROWS;
    const int3 own = (int3)((int)get_local_id(0), (int)get_local_id(1) % down * BLOCK_ROWS,
                            (int)get_local_id(1) / down * BLOCK_DEPTH);

    for (int number = get_group_id(0); number < counts.x * counts.y * counts.z; number += get_num_groups(0)) {
        const int3 skip = tile_offset(number, &tile, counts);
        const int3 corner = voxels.start + skip - reach;
        for (int i = get_local_id(1) * 32 + get_local_id(0); i < tile.slice_pitch; i += 32 * GROUP_ROWS) {
            const int x = index_of(&in, 0, corner.x + i % tile.row_pitch, border);
#pragma unroll
            for (int field = 0; field < INPUT_FIELDS; ++field) {
                const int y = index_of(&in, 1, row_of(&in, corner.y + i / tile.row_pitch, field, border), border);
                for (int slice = 0; slice < tile.depth + 2 * reach.z; ++slice) {
                    const int z = index_of(&in, 2, corner.z + slice, border);
                    staged[field * tile.field_pitch + slice * tile.slice_pitch + i] =
                        (x | y | z) >= 0 ? (float)read_input(input, &in, x, y, z) : field == 0 ? fill : 0.0f;
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

        const int3 left = voxels.extent - skip - own;
        if (left.x > 0 && left.y > 0 && left.z > 0) {
            do_block(around_voxel(staged, &tile, reach + own), voxels.start + skip + own, &parameters, taps, output,
                     &out, start, extent);
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
}

#endif
