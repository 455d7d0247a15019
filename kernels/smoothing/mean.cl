// The mean of a box. The table holds one over its number of voxels, and over STAGED_SCALE.
#define IN_FLOATS
#define STAGED_SCALE 0x1p-18f  // so that the sum of the widest box is within the range of floats
#include <frameworks/tile_types.cl>

#define PLANES 1
#define Entry float
typedef Floats Value;  // the sum

INLINE Value load_value(const Tile* tile, TILE_SPACE const float* at) {
    return load_Floats(at);
}

INLINE void store_value(const Tile* tile, Value value, TILE_SPACE float* at) {
    store_Floats(value, at);
}

INLINE Value merge(Value a, Value b, float b_share) {
    return a + b;
}

INLINE void begin_tile(const Tile* tile, TILE_SPACE float* staged, int count) {}

INLINE void write_row(const Tile* tile, TILE_SPACE const float* from, OUTPUT_MEMORY output, OutputSpot to,
                      global const Entry* table, Written* written) {
    const float share = table[0];
    for (int x = 0; x < tile->size.x; x += LANES) {
        write_floats(load_Floats(from + x) * share, tile->size.x - x, output, spot_beside(to, x), written);
    }
}

#include <frameworks/box.cl>
