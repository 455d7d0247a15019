// Gives each block of cells a *key*, from the least and the greatest of its voxels. A ray skips a block whose key is
// too low for any of its samples to change the pixel. Keys are made anew for each picture, so they are never stale.
#include <render/table.cl>
#include <brick.cl>

// The order of render::Keys::Kind.
#define KEY_GREATEST 0
#define KEY_MAGNITUDE 1
#define KEY_VISIBLE 2
#define KEY_PAINTED 3

typedef struct {
    int kind;
    int shift;
    float low, scale;  // from values to levels, or to what an X-ray sums
    float floor;       // the least that it sums
} Keys;

// The cells along x that a worker takes at once.
#define SPAN 128

// A voxel that is not finite counts as the lowest, or as nothing.
INLINE float key_of(float low, float high, bool lacks_some, const Keys* keys, global const int* table) {
    if (keys->kind == KEY_PAINTED) return high >= 0x1p31f ? 1.0f : 0.0f;
    // Rounding may take a sample a little past its voxels.
    const float slack = high > low ? (high - low) * 0x1p-20f : 0.0f;
    if (keys->kind == KEY_GREATEST) return high + slack;
    const float first = (low - slack - keys->low) * keys->scale;
    const float last = (high + slack - keys->low) * keys->scale;
    if (keys->kind == KEY_MAGNITUDE) return last > 0.0f || (first < 0.0f && keys->floor < 0.0f) ? 1.0f : 0.0f;
    const int from = lacks_some || !(first > 0.0f) ? 0 : first < ENTRIES ? (int)first : ENTRIES - 1;
    const int to = !(last > 0.0f) ? 0 : last < ENTRIES ? (int)last : ENTRIES - 1;
    return table[to + 1] != table[from] ? 1.0f : 0.0f;
}

#if INPUT_FLOAT
#define HIGHEST INFINITY
#define LOWEST -INFINITY
// For the least, all that is not finite becomes minus infinity, which marks the block.
#define lowered(Type, low, voxel) ((voxel <= FLT_MAX) & (voxel >= low) ? low : voxel <= FLT_MAX ? voxel : (Type)LOWEST)
#define raised(high, voxel) ((voxel <= FLT_MAX) & (voxel > high) ? voxel : high)
#else
#define HIGHEST (Input)((1L << (INPUT_BITS - INPUT_SIGNED)) - 1)
#define LOWEST (Input)(INPUT_SIGNED ? -(1L << (INPUT_BITS - 1)) : 0)
#define lowered(Type, low, voxel) (voxel < low ? voxel : low)
#define raised(high, voxel) (voxel > high ? voxel : high)
#endif

#ifdef CPU_SCHEDULE
#define COLUMN_SPACE private
#define ROWS_AT_ONCE 1
#else
#define COLUMN_SPACE local
#define ROWS_AT_ONCE 9  // those of a large block, whose reads then wait together
#endif

// The first voxel of some blocks that lie side by side, and the number of voxels along each axis that they touch.
typedef struct {
    int3 first, count;
} Span;

INLINE Span span_at(const Brick* in, int3 block, int blocks, int shift) {
    const int3 first = block << shift;
    return (Span){first, (int3)(lesser(lesser(SPAN, blocks << shift) + 1, in->extent[0] - first.x),
                                lesser((1 << shift) + 1, in->extent[1] - first.y),
                                lesser((1 << shift) + 1, in->extent[2] - first.z))};
}

INLINE void scan_column(INPUT_MEMORY input, const Brick* in, const Span* span, int x, COLUMN_SPACE Input* lows,
                        COLUMN_SPACE Input* highs) {
    Input low = HIGHEST, high = LOWEST;
    PLAIN_LOOP for (int z = 0; z < span->count.z; ++z) {
        PLAIN_LOOP for (int y = 0; y < span->count.y; y += ROWS_AT_ONCE) {
#pragma unroll
            for (int i = 0; i < ROWS_AT_ONCE; ++i) {
                const int row = span->first.y + lesser(y + i, span->count.y - 1);
                const Input voxel = read_input(input, in, span->first.x + x, row, span->first.z + z);
                low = lowered(Input, low, voxel);
                high = raised(high, voxel);
            }
        }
    }
    lows[x] = low;
    highs[x] = high;
}

INLINE float key_of_columns(COLUMN_SPACE const Input* lows, COLUMN_SPACE const Input* highs, int block, int count,
                            const Keys* keys, global const int* table) {
    Input low = HIGHEST, high = LOWEST;
    const int end = lesser(((block + 1) << keys->shift) + 1, count);
    PLAIN_LOOP for (int x = block << keys->shift; x < end; ++x) {
        low = lows[x] < low ? lows[x] : low;
        high = highs[x] > high ? highs[x] : high;
    }
    const bool lacks_some = INPUT_FLOAT && low == LOWEST;
    return key_of(lacks_some ? -FLT_MAX / 4 : (float)low, (float)high, lacks_some, keys, table);
}

#ifdef CPU_SCHEDULE
#include <vectors.cl>

#define LANES LANES_OF(INPUT_BITS)
DEFINE_VECTOR(Inputs, INPUT, LANES)

OUT_OF_LINE void key_span(INPUT_MEMORY input, const Brick* in, OUTPUT_MEMORY output, const Brick* out, int3 block,
                          int blocks, const Keys* keys, global const int* table) {
    const Span span = span_at(in, block, blocks, keys->shift);
    Input lows[SPAN + LANES], highs[SPAN + LANES];
    // The last vector moves back until it ends with the row, into room that is left before the columns.
    const int room = LANES - 1;
    PLAIN_LOOP for (int x = 0; x < span.count.x; x += in->extent[0] < LANES ? 1 : LANES) {
        if (in->extent[0] < LANES) {
            scan_column(input, in, &span, x, lows + room, highs + room);
            continue;
        }
        const int from = lesser(span.first.x + x, greater(span.first.x + span.count.x - LANES, 0));
        Inputs low = HIGHEST, high = LOWEST;
        PLAIN_LOOP for (int z = span.first.z; z < span.first.z + span.count.z; ++z) {
            PLAIN_LOOP for (int y = span.first.y; y < span.first.y + span.count.y; ++y) {
                const Inputs voxels = load_Inputs(input + z * in->slice_pitch + y * in->row_pitch + from);
                low = lowered(Inputs, low, voxels);
                high = raised(high, voxels);
            }
        }
        for (int lane = 0; lane < LANES; ++lane) {
            lows[room + from - span.first.x + lane] = ((const Input*)&low)[lane];
            highs[room + from - span.first.x + lane] = ((const Input*)&high)[lane];
        }
    }
    PLAIN_LOOP for (int i = 0; i < lesser(blocks, SPAN >> keys->shift); ++i) {
        write_output(output, out, block.x + i - out->origin[0], block.y - out->origin[1], block.z - out->origin[2],
                     key_of_columns(lows + room, highs + room, i, span.count.x, keys, table));
    }
}

KERNEL(1, 1, 1) void key_blocks(INPUT_MEMORY input, Brick in, OUTPUT_MEMORY output, Brick out, int3 start, int3 extent,
                                Keys keys, global const int* table) {
    const long rows = (long)extent.y * extent.z;
    const int end = rows * (get_global_id(0) + 1) / get_global_size(0);
    for (int row = rows * get_global_id(0) / get_global_size(0); row < end; ++row) {
        PLAIN_LOOP for (int x = 0; x < extent.x; x += SPAN >> keys.shift) {
            key_span(input, &in, output, &out, start + (int3)(x, row % extent.y, row / extent.y), extent.x - x, &keys,
                     table);
        }
    }
}

#else

// Each row of a work-group takes a span.
KERNEL(32, GROUP_ROWS, 1) void key_blocks(INPUT_MEMORY input, Brick in, OUTPUT_MEMORY output, Brick out, int3 start,
                                          int3 extent, Keys keys, global const int* table) {
    local Input lows[GROUP_ROWS][SPAN + 1], highs[GROUP_ROWS][SPAN + 1];
    const int lane = get_local_id(0), own = get_local_id(1);
    const int x = get_group_id(0) * (SPAN >> keys.shift);
    const int3 block = start + (int3)(x, lesser(get_global_id(1), extent.y - 1), get_global_id(2));
    const Span span = span_at(&in, block, extent.x - x, keys.shift);
    for (int i = lane; i <= SPAN; i += 32) {
        if (i < span.count.x) scan_column(input, &in, &span, i, lows[own], highs[own]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane >= lesser(extent.x - x, SPAN >> keys.shift) || get_global_id(1) >= extent.y) return;
    write_output(output, &out, block.x + lane - out.origin[0], block.y - out.origin[1], block.z - out.origin[2],
                 key_of_columns(lows[own], highs[own], lane, span.count.x, &keys, table));
}

#endif
