// A *packet* is the rays that one work-item follows: on a CPU a small rectangle of pixels, a ray to each lane of a
// vector, and on a GPU one ray. A comparison gives a mask, which serves `?:`, `&`, `|` and `!` in both forms.
#pragma once
#include <brick.cl>

// Packets are numbered by squares of so many pixels, so that each finds the last one's voxels in the cache.
#define TILE_SIDE 32

#ifdef CPU_SCHEDULE
#include <vectors.cl>

#define LANES LANES_OF(32)
#define PACKET_WIDTH 4
#define PACKET_PIXELS LANES
#define PACKET_KERNEL KERNEL(1, 1, 1)

DEFINE_VECTOR(Floats, float, LANES)
DEFINE_VECTOR(Ints, int, LANES)
#define floats_of(value) CONVERT(value, Floats, float, LANES)
#define truncated(value) CONVERT(value, Ints, int, LANES)
#define as_floats(value) REINTERPRET(value, Floats, float, LANES)
#define as_ints(value) REINTERPRET(value, Ints, int, LANES)
#define lane_of(type, vector, lane) (((type*)&(vector))[lane])

#if defined(CLANG_VECTORS) && defined(__AVX512F__) && LANES == 16
#define any_of(mask) (__builtin_ia32_cmpd512_mask(mask, (Ints)0, 4, -1) != 0)
#elif defined(CLANG_VECTORS) && defined(__AVX2__) && LANES == 8
#define any_of(mask) (__builtin_ia32_movmskps256(as_floats(mask)) != 0)
#else
#define any_of(mask) any(mask)
#endif

// Packets are filled by a load for each lane. A processor's own gather takes several times as long, and `volatile`
// keeps the compiler from using it, or from picking the indices out of a register one by one.
#ifdef CLANG_VECTORS
#define LOADS_BY_LANE
#define index_at(stored, lane) ((size_t)((volatile const uint*)&(stored))[lane])
#endif

#else

#define LANES 1
#define PACKET_WIDTH 8
#define PACKET_PIXELS 32  // those of a work-group's row
#define PACKET_KERNEL KERNEL(32, GROUP_ROWS, 1)

typedef float Floats;
typedef int Ints;
#define floats_of(value) ((float)(value))
#define truncated(value) ((int)(value))
#define as_floats as_float
#define as_ints as_int
#define lane_of(type, vector, lane) (vector)
#define any_of(mask) (mask)

#endif

// A GPU then has all of a loop's reads under way at once. A CPU would only take longer to compile it.
#ifdef CPU_SCHEDULE
#define GPU_UNROLLED PLAIN_LOOP
#else
#define GPU_UNROLLED _Pragma("unroll")
#endif

#define FOR_EACH_LANE PLAIN_LOOP for (int lane = 0; lane < LANES; ++lane)

typedef struct {
    Floats x, y, z;
} Triples;

// Of a NaN and a number, these give the second.
#ifdef CPU_SCHEDULE
INLINE Floats least(Floats a, Floats b) {
    return a < b ? a : b;
}

INLINE Floats most(Floats a, Floats b) {
    return a > b ? a : b;
}
#else
#define least(a, b) fmin((float)(a), (float)(b))
#define most(a, b) fmax((float)(a), (float)(b))
#endif

INLINE Floats within(Floats value, Floats low, Floats high) {
    return least(most(value, low), high);
}

INLINE Floats magnitude(Floats value) {
    return as_floats(as_ints(value) & 0x7fffffff);
}

// For values that an int holds, and that are not negative.
INLINE Floats whole(Floats value) {
    return floats_of(truncated(value));
}

INLINE Floats times_plus(Floats a, Floats b, Floats c) {
    return fma(a, b, c);
}

INLINE Floats weighed(const Triples* values, float x, float y, float z) {
    return times_plus(values->x, x, times_plus(values->y, y, values->z * z));
}

INLINE Floats inner(const Triples* a, const Triples* b) {
    return times_plus(a->x, b->x, times_plus(a->y, b->y, a->z * b->z));
}

INLINE Floats length_of(const Triples* v) {
    return sqrt(inner(v, v));
}

INLINE void add_weighted(Triples* sum, const Triples* more, Floats weight) {
    *sum = (Triples){times_plus(more->x, weight, sum->x), times_plus(more->y, weight, sum->y),
                     times_plus(more->z, weight, sum->z)};
}

INLINE Ints words_at(global const void* words, Ints index) {
    Ints found;
#ifdef LOADS_BY_LANE
    volatile const Ints stored = index;
#pragma unroll
    for (int lane = 0; lane < LANES; ++lane) found[lane] = ((global volatile const int*)words)[index_at(stored, lane)];
#else
    FOR_EACH_LANE lane_of(int, found, lane) = ((global const int*)words)[lane_of(int, index, lane)];
#endif
    return found;
}

// The pixels of a packet, from the corner of a launch that is `width` wide.
INLINE void place_packet(int packet, int first_lane, int width, Ints* x, Ints* y) {
    const int in_tile = TILE_SIDE * TILE_SIDE / PACKET_PIXELS;
    const int in_row = TILE_SIDE / PACKET_WIDTH;
    const int across = ceil_div(width, TILE_SIDE);
    const int tile = packet / in_tile;
    Ints lanes;
    for (int lane = 0; lane < LANES; ++lane) lane_of(int, lanes, lane) = first_lane + lane;
    *x = tile % across * TILE_SIDE + packet % in_row * PACKET_WIDTH + lanes % PACKET_WIDTH;
    *y = tile / across * TILE_SIDE + packet % in_tile / in_row * (PACKET_PIXELS / PACKET_WIDTH) + lanes / PACKET_WIDTH;
}

// Runs what follows for each `packet` of this work-item, whose first lane is FIRST_LANE. A CPU's workers take tiles
// in turn, so that each gets its share of the costly middle of the picture.
#ifdef CPU_SCHEDULE
#define FIRST_LANE 0
#define FOR_EACH_PACKET(extent)                                                                                \
    for (int tile = get_global_id(0); tile < ceil_div(extent.x, TILE_SIDE) * ceil_div(extent.y, TILE_SIDE);    \
         tile += get_global_size(0))                                                                           \
        PLAIN_LOOP for (int packet = tile * (TILE_SIDE * TILE_SIDE / LANES);                                   \
                        packet < (tile + 1) * (TILE_SIDE * TILE_SIDE / LANES); ++packet)
#else
#define FIRST_LANE (int)get_local_id(0)
#define FOR_EACH_PACKET(extent) const int packet = get_global_id(1);
#endif
