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

INLINE void write_row(const Tile* tile, TILE_SPACE const float* from, global Output* to, global const Entry* table,
                      Written* written) {
    for (int x = 0; x < tile->size.x; x += LANES) write_floats(load_value(tile, from + x).variance, tile->size.x - x, to + x, written);
}

#include <frameworks/box.cl>
