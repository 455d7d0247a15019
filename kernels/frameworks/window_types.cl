// What a filter that picks a value from a window works with. Its arithmetic is written once, over `Keys`:
// one key on a GPU, and a vector of neighbours along x on a CPU. It defines
//
//     void filter_column(Window window, int rows, OUTPUT_MEMORY output, Column column, global const Run* runs, int run_count,
//                        uint rank)
//
// which computes `rows` outputs along y, and then includes <frameworks/window.cl>.
#pragma once
#include <brick.cl>
#include <keys.cl>
#include <frameworks/run.cl>
#include <frameworks/spots.cl>

// Tiles are a multiple of this high, so that a filter may work on so many rows at once.
#define ROW_MULTIPLE 4

#ifdef CPU_SCHEDULE
#include <vectors.cl>

#define TILE_SPACE global
#define LANES LANES_OF(INPUT_BITS)
DEFINE_VECTOR(Keys, KEY, LANES)
DEFINE_VECTOR(Unsigneds, UNSIGNED_KEY, LANES)
DEFINE_VECTOR(Totals, uint, LANES)
#define LESSER VECTOR_MIN
#define GREATER VECTOR_MAX
#define AS_KEYS(value) REINTERPRET(value, Keys, KEY, LANES)
#define AS_UNSIGNEDS(value) REINTERPRET(value, Unsigneds, UNSIGNED_KEY, LANES)
#define WIDEN(unsigneds) CONVERT(unsigneds, Totals, uint, LANES)
// A comparison of vectors gives -1 where it holds, and one of scalars 1.
#define COUNT_IF(counts, condition) ((counts) - AS_UNSIGNEDS(condition))
#define NARROW_CONDITION(condition) CONVERT(condition, Keys, KEY, LANES)

#else

#ifdef TILE_IN_SCRATCH
#define TILE_SPACE global
#else
#define TILE_SPACE local
#endif
#define LANES 1
typedef int Keys;
typedef uint Unsigneds;
typedef uint Totals;
#define LESSER min
#define GREATER max
#define AS_KEYS as_int
#define AS_UNSIGNEDS as_uint
#define WIDEN(unsigneds) (unsigneds)
#define COUNT_IF(counts, condition) ((counts) + (condition))
#define NARROW_CONDITION(condition) (condition)

#endif

// The keys around the first output of a column. Borders are in place already.
typedef struct {
    TILE_SPACE const Key* centre;
    int row_pitch;
    long slice_pitch;
} Window;

// Where a column's outputs go.
typedef struct {
    OutputSpot first;
    const Brick* brick;
    int lanes;  // how many of a vector lie within the launch
} Column;

INLINE Keys keys_at(TILE_SPACE const Key* at) {
#ifdef CPU_SCHEDULE
    return load_Keys(at);
#else
    return *at;
#endif
}

INLINE TILE_SPACE const Key* address_in(Window window, int x, int y, int z) {
    return window.centre + z * window.slice_pitch + (y * window.row_pitch + x);
}

// Non-zero if any lane is.
INLINE uint or_of_lanes(Unsigneds values) {
#ifdef CPU_SCHEDULE
    const union {
        Unsigneds all;
        UNSIGNED_KEY lane[LANES];
    } lanes = {values};
    UNSIGNED_KEY result = 0;
    for (int i = 0; i < LANES; ++i) result |= lanes.lane[i];
    return result;
#else
    return values;
#endif
}

INLINE void write_keys(OUTPUT_MEMORY output, Column column, int row, Keys keys) {
    const OutputSpot to = spot_after(column.first, column.brick, 0, row, 0);
#ifdef CPU_SCHEDULE
    const union {
        Keys all;
        Key lane[LANES];
    } bits = {KEY_TO_BITS(keys)};
    if (column.lanes >= LANES) {
        store_Keys(KEY_TO_BITS(keys), (global Key*)to);
    } else {
        ROLLED_LOOP for (int i = 0; i < column.lanes; ++i) ((global Key*)to)[i] = bits.lane[i];
    }
#else
    write_spot(output, to, value_of((Key)keys));
#endif
}
