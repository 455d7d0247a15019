// What a filter on <frameworks/tile.cl> works with: floats if IN_FLOATS is defined, else keys.
#pragma once
#include <frameworks/spots.cl>

#ifdef IN_FLOATS
#include <frameworks/floats.cl>

#define STAGED float
#define FILL float
#define STAGED_FILL(fill) (fill)
typedef Ints Written;

#else

#define LANE_BITS INPUT_BITS
#include <keys.cl>
#include <worker.cl>

#define STAGED KEY
#define FILL INPUT
#define STAGED_FILL key_of
typedef Key Staged;
typedef int Written;  // nothing is flagged
DEFINE_VECTOR(Keys, KEY, LANES)

INLINE Key stage_one(Input value) {
    return key_of(value);
}

INLINE void raise_flags_for(Written written, global uint* flags) {}

#ifdef CPU_SCHEDULE
INLINE void stage_vector(global const Input* from, global Key* to) {
    const Keys bits = load_Keys((global const Key*)from);
    store_Keys(BITS_TO_KEY(bits), to);
}
#endif

INLINE void write_row_of_keys(TILE_SPACE const Key* from, int count, OUTPUT_MEMORY output, OutputSpot to) {
#ifdef CPU_SCHEDULE
    for (int x = 0; count >= LANES && x < count; x += LANES) {
        const int at = lesser(x, count - LANES);  // the last vector may overlap the one before
        const Keys keys = load_Keys(from + at);
        store_Keys(KEY_TO_BITS(keys), (global Key*)to + at);
    }
    for (int x = 0; count < LANES && x < count; ++x) to[x] = value_of(from[x]);
#else
    for (int x = own_lane(); x < count; x += LANES) write_spot(output, spot_beside(to, x), value_of(from[x]));
#endif
}

#endif

// A sweep takes this many vectors at a time, and may run so far past its end. Buffers have room for that.
#ifdef CPU_SCHEDULE
#define SWEEP 4
#define SWEEPS_IN_ORDER true
#else
#define SWEEP 2
#define SWEEPS_IN_ORDER false
#endif

typedef struct {
    int3 size;  // without the halo
    int3 reach;
    int row_pitch;
    long slice_pitch;
    long buffer_pitch;
    OutputSpot corner;
    const Brick* out;
} Tile;

// A worker's rows share out the rows of a box.
typedef struct {
    int y, z;
} Row;

INLINE Row first_row(int3 size) {
    const Row row = {own_row() % size.y, own_row() / size.y};
    return row;
}

INLINE Row next_row(Row row, int3 size) {
    for (row.y += WORKER_ROWS; row.y >= size.y; row.y -= size.y) ++row.z;
    return row;
}

INLINE long staged_row(const Tile* tile, Row row) {
    return row.z * tile->slice_pitch + (long)row.y * tile->row_pitch;
}

INLINE OutputSpot output_row(const Tile* tile, Row row) {
    return spot_after(tile->corner, tile->out, 0, row.y, row.z);
}
