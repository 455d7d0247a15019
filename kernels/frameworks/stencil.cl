// The two schedules of a stencil; see <frameworks/stencil_types.cl>. Each worker takes tiles in turn, stages
// a tile and its halo as floats, and hands its batches to the filter.
//
// On a CPU the worker is one work-item, with the tile in its own part of the scratch buffer. On a GPU it is a
// work-group whose work-items have a batch each, with the tile in local memory or, if that is too small, in
// scratch.
#include <frameworks/spots.cl>

typedef struct {
    int width, height, depth;  // without the halo
    int row_pitch, slice_pitch, component_pitch;
    long worker_pitch;
} Tile;

INLINE int3 tile_counts(const Tile* tile, int3 extent) {
    return (int3)(ceil_div(extent.x, tile->width), ceil_div(extent.y, tile->height),
                  ceil_div(extent.z, tile->depth));
}

INLINE int3 tile_offset(int number, const Tile* tile, int3 counts) {
    return (int3)(number % counts.x * tile->width, number / counts.x % counts.y * tile->height,
                  number / (counts.x * counts.y) * tile->depth);
}

INLINE Around around_voxel(TILE_SPACE const float* staged, const Tile* tile, int3 within) {
    const Around corner = {staged, tile->row_pitch, tile->slice_pitch, tile->component_pitch};
    return moved(corner, within.x, within.y, within.z);
}

// In memory, each row of a batch is one row of each component.
#define ROWS_OF_BATCH (BATCH_ROWS * OUTPUT_COMPONENTS)

INLINE Floats row_in(const Batch* batch, int row, int z) {
    return batch->at[row % OUTPUT_COMPONENTS][z][row / OUTPUT_COMPONENTS];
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

// The part of a batch that lies within the launch. `to` is where the batch begins, and `left` what remains of the
// launch from there on.
INLINE void write_batch(const Batch* batch, int3 left, OUTPUT_MEMORY output, const Brick* out, OutputSpot to) {
    const long pitch = out->row_pitch / OUTPUT_COMPONENTS;
    const bool whole = left.x >= LANES && left.y >= BATCH_ROWS && left.z >= BATCH_DEPTH;
    if (whole && (OUTPUT_FLOAT | (OUTPUT_BITS < 32))) {
#pragma unroll
        for (int z = 0; z < BATCH_DEPTH; ++z) {
#pragma unroll
            for (int row = 0; row < ROWS_OF_BATCH; ++row) {
                write_vector(row_in(batch, row, z), to + z * out->slice_pitch + row * pitch);
            }
        }
        return;
    }
    // Only this copy is indexed at run time, so the batch itself may stay in registers.
    union {
        Batch all;
        float lanes[OUTPUT_COMPONENTS][BATCH_DEPTH][BATCH_ROWS][LANES];
    } copy = {*batch};
    PLAIN_LOOP for (int z = 0; z < lesser(BATCH_DEPTH, left.z); ++z) {
        PLAIN_LOOP for (int row = 0; row < lesser(BATCH_ROWS, left.y) * OUTPUT_COMPONENTS; ++row) {
            ROLLED_LOOP for (int x = 0; x < lesser(LANES, left.x); ++x) {
                to[z * out->slice_pitch + row * pitch + x] =
                    to_output(copy.lanes[row % OUTPUT_COMPONENTS][z][row / OUTPUT_COMPONENTS][x]);
            }
        }
    }
}

#else

INLINE void write_batch(const Batch* batch, int3 left, OUTPUT_MEMORY output, const Brick* out, OutputSpot to) {
#pragma unroll
    for (int z = 0; z < BATCH_DEPTH; ++z) {
#pragma unroll
        for (int row = 0; row < ROWS_OF_BATCH; ++row) {
            if (row / OUTPUT_COMPONENTS >= left.y || z >= left.z) continue;
            write_spot(output, spot_after(to, out, 0, row, z), to_output(row_in(batch, row, z)));
        }
    }
}

#endif

// Filters and writes the batch that begins `corner` after the launch's first voxel, which lies at `origin`.
INLINE void do_batch(Around around, int3 reach, int3 corner, const Parameters* parameters,
                     global const Tap* taps, global uint* flags, OUTPUT_MEMORY output, OutputSpot origin,
                     const Brick* out, int3 extent) {
#ifdef CHECKS_REACH
    bool has_strayed = false;
    around.lowest = -reach;
    around.highest = reach + (int3)(0, BATCH_ROWS - 1, BATCH_DEPTH - 1);
    around.has_strayed = &has_strayed;
#endif
    Batch batch;
    filter_batch(around, parameters, taps, &batch);
#ifdef CHECKS_REACH
    if (has_strayed) atomic_or(flags, 1);
#endif
    write_batch(&batch, extent - corner, output, out,
                spot_after(origin, out, corner.x, corner.y * OUTPUT_COMPONENTS, corner.z));
}

#ifdef CPU_SCHEDULE

// The tile that begins `skip` after the launch's first voxel, which `output` points to.
OUT_OF_LINE void do_tile(INPUT_MEMORY input, Brick in, global OUTPUT* restrict output, Brick out, int3 start, int3 skip,
                         int3 extent, int3 reach, int border, float fill, Parameters parameters,
                         global const Tap* restrict taps, global uint* flags, Tile tile, global float* restrict staged) {
    const int3 first = start + skip;
    const int width = lesser(tile.width, extent.x - skip.x);
    const int height = lesser(tile.height, extent.y - skip.y);
    const int depth = lesser(tile.depth, extent.z - skip.z);

    // Batches are filtered as soon as their halo is staged, while that is still in the cache.
    int slice = 0;
    for (int z = 0; z < depth; z += BATCH_DEPTH) {
        for (; slice < lesser(z + BATCH_DEPTH, depth) + 2 * reach.z; ++slice) {
            for (int i = 0; i < (height + 2 * reach.y) * INPUT_COMPONENTS; ++i) {
                const int y = i / INPUT_COMPONENTS;
                const int component = i % INPUT_COMPONENTS;
                stage_row(input + component * (in.row_pitch / INPUT_COMPONENTS), &in, first.x - reach.x,
                          width + 2 * reach.x, first.y - reach.y + y, first.z - reach.z + slice, border,
                          component == 0 ? fill : 0.0f,
                          staged + component * tile.component_pitch + slice * tile.slice_pitch +
                              y * tile.row_pitch);
            }
        }
        for (int y = 0; y < height; y += BATCH_ROWS) {
            for (int x = 0; x < width; x += LANES) {
                do_batch(around_voxel(staged, &tile, reach + (int3)(x, y, z)), reach,
                         skip + (int3)(x, y, z), &parameters, taps, flags, output, output, &out, extent);
            }
        }
    }
}

KERNEL(1, 1, 1)
void stencil(INPUT_MEMORY input, Brick in, global OUTPUT* restrict output, Brick out, int3 start, int3 extent,
             int3 reach, int border, float fill, Parameters parameters, global const Tap* restrict taps,
             global uint* flags, Tile tile, global float* restrict scratch) {
    global float* staged = scratch + get_global_id(0) * tile.worker_pitch;
    output += offset_of(&out, start.x, start.y, start.z);
    const int3 counts = tile_counts(&tile, extent);

    for (int number = get_global_id(0); number < counts.x * counts.y * counts.z;
         number += get_global_size(0)) {
        const int3 skip = tile_offset(number, &tile, counts);
        do_tile(input, in, output, out, start, skip, extent, reach, border, fill, parameters, taps, flags, tile, staged);
    }
}

#else

KERNEL(32, GROUP_ROWS, 1)
void stencil(INPUT_MEMORY input, Brick in, OUTPUT_MEMORY output, Brick out, int3 start, int3 extent,
             int3 reach, int border, float fill, Parameters parameters, global const Tap* restrict taps,
             global uint* flags, Tile tile, TILE_SPACE float* restrict scratch) {
    TILE_SPACE float* staged = scratch + get_group_id(0) * tile.worker_pitch;
    const OutputSpot origin = spot_at(output, &out, start);
    const int3 counts = tile_counts(&tile, extent);
    const int down = tile.height / BATCH_ROWS;
    const int3 own = (int3)((int)get_local_id(0), (int)get_local_id(1) % down * BATCH_ROWS,
                            (int)get_local_id(1) / down * BATCH_DEPTH);

    for (int number = get_group_id(0); number < counts.x * counts.y * counts.z; number += get_num_groups(0)) {
        const int3 skip = tile_offset(number, &tile, counts);
        const int3 corner = start + skip - reach;
        for (int i = get_local_id(1) * 32 + get_local_id(0); i < tile.slice_pitch; i += 32 * GROUP_ROWS) {
            const int x = index_of(&in, 0, corner.x + i % tile.row_pitch, border);
            const int y = index_of(&in, 1, corner.y + i / tile.row_pitch, border);
#pragma unroll
            for (int component = 0; component < INPUT_COMPONENTS; ++component) {
                for (int slice = 0; slice < tile.depth + 2 * reach.z; ++slice) {
                    const int z = index_of(&in, 2, corner.z + slice, border);
                    staged[component * tile.component_pitch + slice * tile.slice_pitch + i] =
                        (x | y | z) >= 0 ? (float)read_component(input, &in, x, y, z, component)
                        : component == 0 ? fill
                                         : 0.0f;
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

        const int3 left = extent - skip - own;
        if (left.x > 0 && left.y > 0 && left.z > 0) {
            do_batch(around_voxel(staged, &tile, reach + own), reach, skip + own, &parameters, taps, flags,
                     output, origin, &out, extent);
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
}

#endif
