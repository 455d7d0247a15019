// The EXTREME, VECTOR_MAX or VECTOR_MIN, of a box.
#include <frameworks/tile_types.cl>

#define PLANES 1
#define Entry float
typedef Keys Value;

INLINE Value load_value(const Tile* tile, TILE_SPACE const Key* at) {
    return load_Keys(at);
}

INLINE void store_value(const Tile* tile, Value value, TILE_SPACE Key* at) {
    store_Keys(value, at);
}

INLINE Value merge(Value a, Value b, float b_share) {
    return EXTREME(a, b);
}

INLINE void begin_tile(const Tile* tile, TILE_SPACE Key* staged, int count) {}

INLINE void write_row(const Tile* tile, TILE_SPACE const Key* from, OUTPUT_MEMORY output, OutputSpot to,
                      global const Entry* table, Written* written) {
    write_row_of_keys(from, tile->size.x, output, to);
}

#include <frameworks/box.cl>
