// What a filter that computes in float from a voxel's neighbours works with. Its arithmetic is written once,
// over `Floats`: one value on a GPU, and a vector of neighbours along x on a CPU. It defines `Parameters` and
//
//     void filter_batch(Around around, const Parameters*, global const Tap* taps, Batch* results)
//
// which computes BATCH_ROWS x BATCH_DEPTH of them, and then includes <frameworks/stencil.cl>. Or it defines
//
//     Floats filter(Around around, const Parameters*)
//
// for one of them, and includes <frameworks/stencil_each.cl>.
#pragma once
#include <brick.cl>

#ifdef CPU_SCHEDULE
#include <vectors.cl>

#define TILE_SPACE global
#define LANES LANES_OF_32_BITS
DEFINE_VECTOR(Floats, float, LANES)
DEFINE_VECTOR(Ints, int, LANES)
#define AS_FLOATS(value) REINTERPRET(value, Floats, float, LANES)
#define AS_INTS(value) REINTERPRET(value, Ints, int, LANES)
#define TO_FLOATS(value) CONVERT(value, Floats, float, LANES)

#else

#ifdef TILE_IN_SCRATCH
#define TILE_SPACE global
#else
#define TILE_SPACE local
#endif
typedef float Floats;
typedef int Ints;
#define AS_FLOATS as_float
#define AS_INTS as_int
#define TO_FLOATS convert_float

#endif

// The values around the first voxel of a batch. Borders are in place already.
typedef struct {
    TILE_SPACE const float* centre;
    int row_pitch;
    int slice_pitch;
    int component_pitch;
#ifdef CHECKS_REACH
    int3 lowest, highest;  // the offsets that may be read
    int component;
private
    bool* has_strayed;
#endif
} Around;

typedef struct {
    Floats at[OUTPUT_COMPONENTS][BATCH_DEPTH][BATCH_ROWS];
} Batch;

// A neighbour, and whatever the filter weighs it with.
typedef struct {
    int x, y, z;
    float weight;
} Tap;

INLINE Around moved(Around around, int x, int y, int z) {
    around.centre += z * around.slice_pitch + y * around.row_pitch + x;
#ifdef CHECKS_REACH
    around.lowest -= (int3)(x, y, z);
    around.highest -= (int3)(x, y, z);
#endif
    return around;
}

INLINE Around in_component(Around around, int component) {
    around.centre += component * around.component_pitch;
#ifdef CHECKS_REACH
    around.component += component;
#endif
    return around;
}

INLINE Floats value_at(Around around, int x, int y, int z) {
#ifdef CHECKS_REACH
    if (x < around.lowest.x || y < around.lowest.y || z < around.lowest.z || x > around.highest.x ||
        y > around.highest.y || z > around.highest.z || (uint)around.component >= INPUT_COMPONENTS) {
        *around.has_strayed = true;
        return 0.0f;
    }
#endif
    TILE_SPACE const float* at = around.centre + z * around.slice_pitch + y * around.row_pitch + x;
#ifdef CPU_SCHEDULE
    return load_Floats(at);
#else
    return *at;
#endif
}

// 0 in place of NaN and the infinities.
INLINE Floats if_finite(Floats value) {
    return value - value == 0.0f ? value : (Floats)0.0f;
}

#include <frameworks/decay.cl>
