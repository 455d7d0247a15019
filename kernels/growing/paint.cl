// Writes a region's tiles of bits as a mask, with zeros around them.
#include <frameworks/rows.cl>
#include <growing/tiles.cl>

#ifdef CPU_SCHEDULE
// Eight bits as eight bytes: a product copies them into each, and each keeps its own.
INLINE ulong bytes_of(ulong bits) {
    return (((bits & 255) * 0x0101010101010101UL & 0x8040201008040201UL) + 0x7f7f7f7f7f7f7f7fUL) >> 7 & 0x0101010101010101UL;
}

typedef struct __attribute__((packed)) {
    ulong words[TILE_WIDTH / 8];
} RowOfBytes;

INLINE void paint_piece(ulong bits, int count, global uchar* to) {
    if (count < TILE_WIDTH) {
        PLAIN_LOOP for (int i = 0; i < count; ++i) to[i] = bits >> i & 1;
    } else if (bits == 0) {
        *(global RowOfBytes*)to = (RowOfBytes){{0}};
    } else {
#pragma unroll
        for (int i = 0; i < TILE_WIDTH / 8; ++i) ((global RowOfBytes*)to)->words[i] = bytes_of(bits >> 8 * i);
    }
}
#endif

// `tiles` begins with a word for each of `counts` tiles: where its rows are, or 0. The launch begins `skip` voxels into
// the first.
ROW_KERNEL void paint(OUTPUT_MEMORY output, Brick out, int3 start, int3 extent, int3 skip, int3 counts,
                      global const ulong* restrict tiles) {
    const int rows = extent.y * extent.z;
#ifdef CPU_SCHEDULE
    const int each = ceil_div(rows, get_global_size(1));
    const int first = each * get_global_id(1), end = lesser(first + each, rows), step = 1;
#else
    const int first = get_global_id(1), end = rows, step = get_global_size(1);
#endif
    for (int row = first; row < end; row += step) {
        const int3 own = (int3)(0, row % extent.y, row / extent.y);
        const int3 at = skip + own;
        global const ulong* places = tiles + (at.z / TILE_SIDE * counts.y + at.y / TILE_SIDE) * counts.x;
        global const ulong* words = tiles + at.z % TILE_SIDE * TILE_SIDE + at.y % TILE_SIDE;
        const int left = index_within(&out, 0, start.x);
        const int y = index_within(&out, 1, start.y + own.y), z = index_within(&out, 2, start.z + own.z);
        for (int x = FIRST_IN_ROW; x < extent.x;) {
            const ulong place = places[(uint)(at.x + x) / TILE_WIDTH];
            const int bit = (uint)(at.x + x) % TILE_WIDTH;
            const ulong bits = place == 0 ? 0 : words[place] >> bit;
#ifdef CPU_SCHEDULE
            const int count = lesser(TILE_WIDTH - bit, extent.x - x);
            paint_piece(bits, count, output + z * out.slice_pitch + y * out.row_pitch + left + x);
            x += count;
#else
            write_output(output, &out, left + x, y, z, bits & 1);
            x += GROUP_WIDTH;
#endif
        }
    }
}
