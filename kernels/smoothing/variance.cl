// The variance of a box. Windows merge by their means and variances (Chan, Golub and LeVeque, 1979), so no
// large sums of squares cancel.
#define IN_FLOATS
#include <frameworks/tile_types.cl>

#define PLANES 2
#define Entry float
typedef struct {
    Floats mean, variance;
} Value;

INLINE Value load_value(const Tile* tile, TILE_SPACE const float* at) {
    const Value value = {load_Floats(at), load_Floats(at + tile->buffer_pitch)};
    return value;
}

INLINE void store_value(const Tile* tile, Value value, TILE_SPACE float* at) {
    store_Floats(value.mean, at);
    store_Floats(value.variance, at + tile->buffer_pitch);
}

INLINE Value merge(Value a, Value b, float b_share) {
    const Floats gap = b.mean - a.mean;
    const Floats step = gap * b_share;
    const Value both = {a.mean + step, fma(fma(gap, step, a.variance), (Floats)(1.0f - b_share), b.variance * b_share)};
    return both;
}

INLINE void begin_tile(const Tile* tile, TILE_SPACE float* staged, int count) {
    for (int at = own_row() * LANES; at < count; at += WORKER_ROWS * LANES) store_Floats(0.0f, staged + tile->buffer_pitch + at);
    sync_worker();
}

// The flags of box.cpp.
#define SAW_NON_ZERO 1
#define SAW_ORDINARY 2
#define OVERFLOWED 4

#ifdef CPU_SCHEDULE
constant int lane_numbers[16] __attribute__((aligned(64))) = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
#define LANE_NUMBERS (*(constant Ints*)lane_numbers)
#else
#define LANE_NUMBERS own_lane()
#endif

// A mean is finite unless its box holds a value that is not.
INLINE Ints flags_of(Value value) {
    const Ints size = AS_INTS(value.mean) & 0x7fffffff, variance = AS_INTS(value.variance) & 0x7fffffff;
    const Ints ordinary = (size > as_int(1e-15f)) | (variance > as_int(1e-30f));
    const Ints overflowed = (size < as_int(INFINITY)) & (variance >= as_int(INFINITY));
    return overflowed != 0 ? (Ints)OVERFLOWED : ordinary != 0 ? (Ints)SAW_ORDINARY : size != 0 ? (Ints)SAW_NON_ZERO : (Ints)0;
}

INLINE void write_row(const Tile* tile, TILE_SPACE const float* from, global Output* to, global const Entry* table,
                      Written* written) {
    for (int x = 0; x < tile->size.x; x += LANES) {
        const Value value = load_value(tile, from + x);
        write_floats(value.variance, tile->size.x - x, to + x, written);
        if (INPUT_FLOAT) *written |= LANE_NUMBERS < tile->size.x - x ? flags_of(value) : (Ints)0;
    }
}

#include <frameworks/box.cl>
