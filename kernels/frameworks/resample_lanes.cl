// The types that resampling computes with, and reading voxels at scattered places.
//
// With IN_VECTORS each type holds LANES neighbouring outputs, and otherwise one. The same expressions serve
// both, because `?:` and comparisons work lane by lane.
#pragma once
#include <brick.cl>

// A voxel, widened to 32 bits.
#if INPUT_BITS == 32
#define VALUE INPUT
#else
#define VALUE int
#endif

// LONG_OFFSETS is set for a brick of 2^31 voxels or more.
#ifdef LONG_OFFSETS
#define OFFSET ulong
#else
#define OFFSET uint
#endif

#ifdef IN_VECTORS
#include <vectors.cl>
#define LANES LANES_OF(32)
#define LANES_TYPE(scalar) JOIN(scalar, LANES)
#define CONVERT_LANES(value, scalar) CONVERT(value, LANES_TYPE(scalar), scalar, LANES)
#else
#define LANES_TYPE(scalar) scalar
#define CONVERT_LANES(value, scalar) ((scalar)(value))
#endif

typedef LANES_TYPE(int) Ints;
typedef LANES_TYPE(uint) Uints;
typedef LANES_TYPE(float) Floats;
typedef LANES_TYPE(VALUE) Values;

INLINE Ints clamp_lanes(Ints value, int least, int most) {
    value = value > least ? value : (Ints)least;
    return value < most ? value : (Ints)most;
}

// A Place locates a voxel in its brick. The places of its three indices add up to it.
#ifdef TEXTURE

typedef int3 Place;

INLINE Place place_of(const Brick* brick, int axis, int index) {
    return (int3)(axis == 0 ? index : 0, axis == 1 ? index : 0, axis == 2 ? index : 0);
}

INLINE Values read_beside(INPUT_MEMORY input, const Brick* brick, Place place, int x, int y, int z) {
    return read_input(input, brick, place.x + x, place.y + y, place.z + z);
}

#else

typedef LANES_TYPE(OFFSET) Place;

INLINE Place place_of(const Brick* brick, int axis, Ints index) {
    const long pitch = axis == 0 ? 1 : axis == 1 ? brick->row_pitch : brick->slice_pitch;
    return CONVERT_LANES(index, OFFSET) * (OFFSET)pitch;
}

INLINE Values read_beside(INPUT_MEMORY input, const Brick* brick, Place place, int x, int y, int z) {
    global const Input* from = input + x + y * brick->row_pitch + z * brick->slice_pitch;
#ifdef IN_VECTORS
    Values values = 0;
#pragma unroll
    for (int lane = 0; lane < LANES; ++lane) ((VALUE*)&values)[lane] = from[((OFFSET*)&place)[lane]];
    return values;
#else
    return from[place];
#endif
}

#endif

// As `volatile`, it keeps a compiler from gathering pairs with one instruction, which waits longer for memory.
#ifndef PAIR_ACCESS
#define PAIR_ACCESS
#endif

typedef struct {
    Values low;
    Values high;
} Pair;

// A voxel, and the one that lies `span` (0 or 1) further along x.
INLINE Pair read_pair(INPUT_MEMORY input, const Brick* brick, Place place, int span, int y, int z) {
    Pair pair;
#if defined(CLANG_VECTORS) && INPUT_BITS < 32
    // Filling lanes one by one is most of the work, so one load fetches both voxels.
#if INPUT_BITS == 8
#define BOTH ushort
#else
#define BOTH uint
#endif
    typedef BOTH Both __attribute__((aligned(1)));
    if (span != 0) {
        global const Input* from = input + y * brick->row_pitch + z * brick->slice_pitch;
        LANES_TYPE(BOTH) packed;
#pragma unroll
        for (int lane = 0; lane < LANES; ++lane) packed[lane] = *(global const PAIR_ACCESS Both*)(from + place[lane]);
        const Uints both = CONVERT_LANES(packed, uint);
        const int sign = INPUT_SIGNED << (INPUT_BITS - 1);
        pair.low = (CONVERT_LANES(both & ((1u << INPUT_BITS) - 1), int) ^ sign) - sign;
        pair.high = (CONVERT_LANES(both >> INPUT_BITS, int) ^ sign) - sign;
        return pair;
    }
    pair.low = pair.high = read_beside(input, brick, place, 0, y, z);
#else
    pair.low = read_beside(input, brick, place, 0, y, z);
    pair.high = read_beside(input, brick, place, span, y, z);
#endif
    return pair;
}
