// The greatest or the least 64-bit value of WIDE_TYPE in a small window, by looking at each of its voxels.
#include <frameworks/rows.cl>
#include <frameworks/wide.cl>

// `Window::Row` on the host.
typedef struct {
    int y, z;
    int first, last;
} Row;

// Between bits and signed numbers that sort as the values do, either way.
INLINE long turned(long bits) {
    return WIDE_TYPE == WIDE_UNSIGNED ? bits ^ LONG_MIN : WIDE_TYPE == WIDE_FLOAT && bits < 0 ? bits ^ LONG_MAX : bits;
}

// A `flip` of -1 reverses the order. Before that, every NaN is last.
INLINE long key_of(ulong value, long flip) {
    return turned(wide_is_nan(value, WIDE_TYPE) ? WIDE_INFINITY | 1UL << 51 : value) ^ flip;
}

INLINE long key_at(global const ulong* line, const Brick* in, int x, int border, ulong fill, long flip) {
    const int index = line == 0 ? OUTSIDE : index_of(in, 0, x, border);
    return key_of(index < 0 ? fill : line[index], flip);
}

// Null where a constant border supplies it.
INLINE global const ulong* line_at(global const ulong* input, const Brick* in, int y, int z, int border) {
    y = index_of(in, 1, y, border);
    z = index_of(in, 2, z, border);
    return (y | z) < 0 ? 0 : input + y * in->row_pitch + z * in->slice_pitch;
}

#ifdef CPU_SCHEDULE
#define PIECE 256
#else
#define PIECE 1
#endif

ROW_KERNEL void wide_extreme(global const ulong* restrict input, Brick in, global ulong* restrict output, Brick out,
                             int3 start, int3 extent, global const Row* restrict rows, int row_count, int border,
                             ulong fill, long flip) {
    for (int row = get_global_id(1); row < extent.y * extent.z; row += get_global_size(1)) {
        const int y = start.y + row % extent.y;
        const int z = start.z + row / extent.y;
        for (int x = start.x + FIRST_IN_ROW; x < start.x + extent.x; x += PIECE * GROUP_WIDTH) {
            const int length = lesser(PIECE, start.x + extent.x - x);
            long best[PIECE];
            for (int i = 0; i < length; ++i) best[i] = LONG_MIN;
            for (int r = 0; r < row_count; ++r) {
                global const ulong* line = line_at(input, &in, y + rows[r].y, z + rows[r].z, border);
                const int first = x + rows[r].first;
                const int taps = rows[r].last - rows[r].first + 1;
#ifdef CPU_SCHEDULE
                // Those from `low` to `high` follow each other in the brick.
                long keys[PIECE + MOST_TAPS];
                const int count = length + taps - 1;
                const int low = line == 0 ? count : lesser(greater(-first, 0), count);
                const int index = low < count ? index_of(&in, 0, first + low, BORDER_NEAREST) : 0;
                const int end = lesser(in.volume_extent[0] - first, low + in.extent[0] - index);
                const int high = greater(low, lesser(count, end));
                for (int i = 0; i < low; ++i) keys[i] = key_at(line, &in, first + i, border, fill, flip);
                for (long i = 0; i < high - low; ++i) keys[low + i] = key_of(line[index + i], flip);
                for (int i = high; i < count; ++i) keys[i] = key_at(line, &in, first + i, border, fill, flip);
                for (long tap = 0; tap < taps; ++tap) {
                    for (long i = 0; i < length; ++i) best[i] = keys[i + tap] > best[i] ? keys[i + tap] : best[i];
                }
#else
                for (int tap = 0; tap < taps; ++tap)
                    best[0] = max(best[0], key_at(line, &in, first + tap, border, fill, flip));
#endif
            }
            global ulong* to = output + offset_of(&out, x, y, z);
            for (int i = 0; i < length; ++i) to[i] = turned(best[i] ^ flip);
        }
    }
}
