// The GPU's schedule for small windows. A work-group owns a tile and marches along z. Each slice is staged in
// local memory and filtered along x into planes there. A work-item then filters its part of the planes along y,
// and keeps what it needs for z in registers.
//
// The filter includes <frameworks/march_types.cl>, defines these, and then includes this:
//
//     WORD, VOXEL       what local memory holds, in 32 bits; and the type that the fill comes in
//     HALVES            1, or 2 if a word holds a voxel from each half of the tile's depth
//     Parameters, State an argument from the host; and what a work-item keeps, which `begin` sets
//     WORD stage(const VOXEL voxels[HALVES], parameters)
//     void filter_run(const WORD run[RUN + 2 * HALO_X], local WORD* planes, parameters)
//     void filter_rows(local const WORD* planes, State* state, bool wanted, WORD results[PER_ITEM], parameters)
//     Output output_of(WORD result, int which_half, parameters)
//
// The first staged voxel lies `lead` before the first output, and results are `lag` slices behind the input.
#include <frameworks/mask_flags.cl>
#include <frameworks/spots.cl>

// A work-item fetches from one column of the staged slice.
#define ROWS_AT_ONCE (GROUP_SIZE / STAGED_WIDTH)
#define FETCHES ((STAGED_HEIGHT + ROWS_AT_ONCE - 1) / ROWS_AT_ONCE)

// Where those voxels are in any slice of the brick.
typedef struct {
    int column;
    uint rows[FETCHES];  // in a buffer, the offset of the voxel
    uint outside;        // a bit for each that a constant border supplies
} Places;

typedef struct {
#if INPUT_BITS == 32
    Input voxels[FETCHES];
#else
    int voxels[FETCHES];  // a load widens them for nothing
#endif
    uint outside;
    int following;  // how many of the next slices follow this one in the brick
#ifdef TEXTURE
    int slice;
#else
    global const Input* slice;
#endif
} Fetched;

INLINE void find_places(const Brick* in, int x, int y, int border, Places* places) {
    const int column = index_of(in, 0, x, border);
    places->column = greater(column, 0);
    places->outside = 0;
    UNROLLED for (int i = 0; i < FETCHES; ++i) {
        const int row = index_of(in, 1, y + i * ROWS_AT_ONCE, border);
        places->outside |= (uint)((column | row) < 0) << i;
#ifdef TEXTURE
        places->rows[i] = greater(row, 0);
#else
        places->rows[i] = greater(row, 0) * (int)in->row_pitch + places->column;
#endif
    }
}

// `z` is one more than at the last call.
INLINE void fetch(INPUT_MEMORY input, const Brick* in, const Places* places, int z, int border, Fetched* fetched) {
#ifdef TEXTURE
    const int first_slice = 0, slice_pitch = 1;
#else
    global const Input* first_slice = input;
    const long slice_pitch = in->slice_pitch;
#endif
    if (fetched->following > 0) {
        --fetched->following;
        fetched->slice += slice_pitch;
    } else {
        const int index = index_of(in, 2, z, border);
        fetched->outside = index < 0 ? ~0u : places->outside;
        fetched->following = z < 0 ? 0 : lesser(in->volume_extent[2] - z, in->extent[2] - index) - 1;
        fetched->slice = first_slice + greater(index, 0) * slice_pitch;
    }
    UNROLLED for (int i = 0; i < FETCHES; ++i) {
#ifdef TEXTURE
        fetched->voxels[i] = read_input(input, in, places->column, places->rows[i], fetched->slice);
#else
        fetched->voxels[i] = fetched->slice[places->rows[i]];
#endif
    }
}

INLINE void stage_column(const Fetched fetched[HALVES], bool may_be_outside, VOXEL fill, int row, local WORD* to,
                         const Parameters* parameters) {
    UNROLLED for (int i = 0; i < FETCHES; ++i) {
        VOXEL voxels[HALVES];
        UNROLLED for (int h = 0; h < HALVES; ++h) {
            voxels[h] = may_be_outside && (fetched[h].outside >> i & 1) != 0 ? fill : (VOXEL)fetched[h].voxels[i];
        }
        if (i < FETCHES - 1 || row + i * ROWS_AT_ONCE < STAGED_HEIGHT) to[i * ROWS_AT_ONCE * STAGED_PITCH] = stage(voxels, parameters);
    }
}

// Returns the OR of what it wrote.
INLINE uint write_column(const WORD results[PER_ITEM], int which_half, int rows, OUTPUT_MEMORY output, const Brick* out,
                         OutputSpot to, const Parameters* parameters) {
    uint written = 0;
    UNROLLED for (int o = 0; o < PER_ITEM; ++o, to = spot_after(to, out, 0, 1, 0)) {
        const Output value = output_of(results[o], which_half, parameters);
        if (o < rows) write_spot(output, to, value), written |= bits_of(value);
    }
    return written;
}

KERNEL(WIDTH, GROUP_ROWS, 1) void march(
    INPUT_MEMORY input, Brick in, OUTPUT_MEMORY output, Brick out, int3 start, int3 extent, int3 lead, int lag,
    int tile_depth, int border, VOXEL fill, Parameters parameters, global uint* flags, local WORD* staged) {
    // The last run of a row may read past its end.
    local WORD* planes = staged + STAGED_HEIGHT * STAGED_PITCH + WIDTH;

    const int2 own = (int2)((int)get_local_id(0), (int)get_local_id(1) * PER_ITEM);
    const int item = get_local_id(1) * WIDTH + get_local_id(0);
    const int2 fetch_at = (int2)(item % STAGED_WIDTH, item / STAGED_WIDTH);
    const int2 run_at = (int2)(item / STAGED_HEIGHT * RUN, item % STAGED_HEIGHT);

    const int3 skip = (int3)((int)get_group_id(0) * WIDTH, (int)get_group_id(1) * HEIGHT, (int)get_group_id(2) * tile_depth);
    const int3 first = start + skip;
    const int depth = lesser(tile_depth, extent.z - skip.z);
    const int half_depth = ceil_div(depth, HALVES);
    const int own_rows = skip.x + own.x < extent.x ? extent.y - skip.y - own.y : 0;
    OutputSpot to = spot_after(spot_at(output, &out, first), &out, own.x, own.y, 0);

    Places places;
    find_places(&in, first.x - lead.x + fetch_at.x, first.y - lead.y + fetch_at.y, border, &places);
    Fetched fetched[HALVES];
    UNROLLED for (int h = 0; h < HALVES; ++h) {
        fetched[h].following = 0;
        fetch(input, &in, &places, first.z + h * half_depth - lead.z, border, &fetched[h]);
    }
    State state;
    begin(&state);
    uint written = 0;

    for (int z = -lead.z; z < half_depth + lag; ++z) {
        if (fetch_at.y < ROWS_AT_ONCE) {
            local WORD* column = staged + fetch_at.y * STAGED_PITCH + fetch_at.x;
            if ((fetched[0].outside | fetched[HALVES - 1].outside) == 0) {
                stage_column(fetched, false, fill, fetch_at.y, column, &parameters);
            } else {
                stage_column(fetched, true, fill, fetch_at.y, column, &parameters);
            }
        }
        // The next slice is on its way while this one is filtered.
        UNROLLED for (int h = 0; h < HALVES; ++h) fetch(input, &in, &places, first.z + h * half_depth + z + 1, border, &fetched[h]);
        barrier(CLK_LOCAL_MEM_FENCE);

        if (run_at.x < WIDTH) {
            WORD run[RUN + 2 * HALO_X];
            UNROLLED for (int i = 0; i < RUN + 2 * HALO_X; ++i) run[i] = staged[run_at.y * STAGED_PITCH + run_at.x + i];
            filter_run(run, planes + run_at.y * PLANE_PITCH + run_at.x, &parameters);
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        WORD results[PER_ITEM];
        filter_rows(planes + own.y * PLANE_PITCH + own.x, &state, z >= lag, results, &parameters);
        if (z >= lag) {
            UNROLLED for (int h = 0; h < HALVES; ++h) {
                const int rows = h == 0 || half_depth + z - lag < depth ? own_rows : 0;
                const OutputSpot column = spot_after(to, &out, 0, 0, h * half_depth);
                written |= rows >= PER_ITEM ? write_column(results, h, PER_ITEM, output, &out, column, &parameters)
                                            : write_column(results, h, rows, output, &out, column, &parameters);
            }
            to = spot_after(to, &out, 0, 0, 1);
        }
    }
#ifdef FLAGS_MASKS
    local uint group_flags;
    raise_group_flags(flags, &group_flags, written, item == 0);
#endif
}
