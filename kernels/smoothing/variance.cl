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

// From the greatest magnitude of a mean, and the greatest variance of a box of finite values.
INLINE Ints flags_of(Value most) {
    const Ints faint = most.mean > 0.0f ? (Ints)SAW_NON_ZERO : (Ints)0;
    const Ints ordinary = (most.mean > 1e-15f) | (most.variance > 1e-30f);
    return most.variance == INFINITY ? (Ints)OVERFLOWED : ordinary != 0 ? (Ints)SAW_ORDINARY : faint;
}

INLINE void write_row(const Tile* tile, TILE_SPACE const float* from, OUTPUT_MEMORY output, OutputSpot to,
                      global const Entry* table, Written* written) {
    Value most = {(Floats)0.0f, (Floats)0.0f};
    for (int x = 0; x < tile->size.x; x += LANES) {
        Value value = load_value(tile, from + x);
        write_floats(value.variance, tile->size.x - x, output, spot_beside(to, x), written);
        if (!INPUT_FLOAT) continue;
        if (x + LANES > tile->size.x) value.mean = LANE_NUMBERS < tile->size.x - x ? value.mean : (Floats)NAN;
        // NaN, which counts for nothing, unless the mean is finite.
        const Floats variance = fma(value.mean, (Floats)0.0f, value.variance);
        const Floats size = AS_FLOATS(AS_INTS(value.mean) & 0x7fffffff);
        most.variance = variance > most.variance ? variance : most.variance;
        most.mean = size > most.mean ? size : most.mean;
    }
    if (INPUT_FLOAT) *written |= flags_of(most);
}

#include <frameworks/box.cl>
