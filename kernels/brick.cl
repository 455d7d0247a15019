// Where a brick's voxels are, what lies beyond a volume's border, and the two ways to read the input:
// an image through a sampler (TEXTURE), or a pointer.
//
// A *position* counts voxels from the volume's origin, and an *index* from the brick's.
#pragma once
#include <types.cl>
#include <volfilter.cl>

typedef struct {
    long row_pitch;
    long slice_pitch;
    int origin[3];
    int extent[3];
    int volume_extent[3];
    int holds_floats;
} Brick;

// With OR_FLOATS, a kernel that is compiled for one integer type also takes bricks of floats, at either end. That
// is one program in place of four.
#ifdef OR_FLOATS
#define holds_other_type(brick) ((brick)->holds_floats != 0)
#else
#define holds_other_type(brick) false
#endif
// The address so many voxels further on in a brick.
#define further(at, voxels, brick) ((at) + (voxels) * (long)(holds_other_type(brick) ? sizeof(float) / sizeof *(at) : 1))

// Where voxels have several components, a row of the brick is one row of each in turn. The pitches pass them all.
#ifndef INPUT_COMPONENTS
#define INPUT_COMPONENTS 1
#endif
#ifndef OUTPUT_COMPONENTS
#define OUTPUT_COMPONENTS 1
#endif

// The order of volfilter::Border.
#define BORDER_NEAREST 0
#define BORDER_REFLECT 1
#define BORDER_MIRROR 2
#define BORDER_WRAP 3
#define BORDER_CONSTANT 4

// The index of what a constant border supplies. Negative, so that OR-ing indices tests them all.
#define OUTSIDE (-1)

INLINE int lesser(int a, int b) {
    return a < b ? a : b;
}

INLINE int greater(int a, int b) {
    return a > b ? a : b;
}

INLINE int ceil_div(int value, int divisor) {
    return (value + divisor - 1) / divisor;
}

// The position within 0 to side - 1 whose value stands at a position beyond the border.
INLINE int fold_position(int position, int side, int border) {
    if (border == BORDER_NEAREST || side == 1) return position < 0 ? 0 : side - 1;
    const int period = border == BORDER_WRAP ? side : border == BORDER_REFLECT ? 2 * side : 2 * side - 2;
    int folded = position % period;
    if (folded < 0) folded += period;
    return folded < side ? folded : period - folded - (border == BORDER_REFLECT);
}

// For a position that the brick holds.
INLINE int index_within(const Brick* brick, int axis, int position) {
    const int index = position - brick->origin[axis];
    return index < 0 ? index + brick->volume_extent[axis] : index;
}

// For any position. One that the stage did not ask for, as the overhang of a tile, gives some valid index.
INLINE int index_of(const Brick* brick, int axis, int position, int border) {
    const int side = brick->volume_extent[axis];
    if (position < 0 || position >= side) {
        if (border == BORDER_CONSTANT) return OUTSIDE;
        position = fold_position(position, side, border);
    }
    return lesser(index_within(brick, axis, position), brick->extent[axis] - 1);
}

// Of a position that a buffer's brick holds. Rows and slices of a launch's region follow at the pitches.
INLINE long offset_of(const Brick* brick, int x, int y, int z) {
    return index_within(brick, 0, x) + index_within(brick, 1, y) * brick->row_pitch +
           index_within(brick, 2, z) * brick->slice_pitch;
}

#ifdef TEXTURE

#define INPUT_MEMORY read_only image3d_t

// A normalized texel is the voxel plus the bias, over the scale.
#define TEXEL_SCALE ((float)((1 << INPUT_BITS) - 1))
#define TEXEL_BIAS ((float)(INPUT_SIGNED << (INPUT_BITS - 1)))

INLINE Input read_component(INPUT_MEMORY input, const Brick* brick, int x, int y, int z, int component) {
    const int4 at = (int4)(x, y * INPUT_COMPONENTS + component, z, 0);
#if INPUT_FLOAT
    return read_imagef(input, vf_voxel_sampler, at).TEXEL_CHANNEL;
#elif TEXEL_NORMALIZED
    return (Input)(as_int(fma(read_imagef(input, vf_voxel_sampler, at).TEXEL_CHANNEL, TEXEL_SCALE, ROUNDER - TEXEL_BIAS)));
#elif INPUT_SIGNED
    return (Input)read_imagei(input, vf_voxel_sampler, at).TEXEL_CHANNEL;
#else
    return (Input)read_imageui(input, vf_voxel_sampler, at).TEXEL_CHANNEL;
#endif
}

#else

#define INPUT_MEMORY global const INPUT* restrict

// The planner keeps a slice under 2^31 voxels.
INLINE Input read_component(INPUT_MEMORY input, const Brick* brick, int x, int y, int z, int component) {
    const int pitch = (int)brick->row_pitch;
    return (input + z * brick->slice_pitch)[y * pitch + component * (pitch / INPUT_COMPONENTS) + x];
}

#endif

INLINE Input read_input(INPUT_MEMORY input, const Brick* brick, int x, int y, int z) {
    return read_component(input, brick, x, y, z, 0);
}

INLINE float weigh_pair(float low, float high, float share) {
    // Of two equal infinities the difference is NaN.
    return INPUT_FLOAT && low == high ? low : fma(share, high - low, low);
}

// The input between its voxels, trilinearly and in their own units. Voxel i of the brick stands at the index i, and
// beyond the brick its nearest voxel does. It is for a stage that `interpolates`, and for one component.
//
// A GPU's sampler weighs neighbours in steps of 1/256, so a result may be off by 1/512 of their difference along each
// axis. Everywhere else the weights are exact.
INLINE float sample_input(INPUT_MEMORY input, const Brick* brick, float3 index) {
    // Comparisons, as POCL calls a function for clamp(). NaN gives 0.
    const float3 last = (float3)(brick->extent[0] - 1, brick->extent[1] - 1, brick->extent[2] - 1);
    index = index > 0.0f ? index : (float3)0.0f;
    index = index < last ? index : last;
#if defined(TEXTURE) && TEXEL_FILTERS
    const sampler_t linear = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
    const float texel = read_imagef(input, linear, (float4)(index + 0.5f, 0.0f)).TEXEL_CHANNEL;
#if INPUT_FLOAT
    // The sampler also reads neighbours without weight, which may be NaN, or lie beyond the brick.
    if (texel == texel) return texel;
#else
    return fma(texel, TEXEL_SCALE, -TEXEL_BIAS);
#endif
#endif
    const int3 low = (int3)((int)index.x, (int)index.y, (int)index.z);
    const float3 share = index - (float3)(low.x, low.y, low.z);
    // A neighbour without weight is not read, so that it may be missing, or NaN.
    const int3 high = (int3)(low.x + (share.x > 0.0f), low.y + (share.y > 0.0f), low.z + (share.z > 0.0f));
#define ALONG_X(j, k) \
    weigh_pair(read_input(input, brick, low.x, j, k), read_input(input, brick, high.x, j, k), share.x)
    return weigh_pair(weigh_pair(ALONG_X(low.y, low.z), ALONG_X(high.y, low.z), share.y),
                      weigh_pair(ALONG_X(low.y, high.z), ALONG_X(high.y, high.z), share.y), share.z);
#undef ALONG_X
}

// For a stage that `writes_textures`. As for reading, x, y and z are indices.
#ifdef OUTPUT_TEXTURE

#define OUTPUT_MEMORY write_only image3d_t

INLINE void write_output(OUTPUT_MEMORY output, const Brick* brick, int x, int y, int z, Output value) {
    const int4 at = (int4)(x, y, z, 0);
#if OUTPUT_FLOAT
    write_imagef(output, at, (float4)value);
#elif OUTPUT_NORMALIZED
    write_imagef(output, at, vf_normalized(value - (int)OUTPUT_LOWEST, OUTPUT_HIGHEST - OUTPUT_LOWEST));
#elif OUTPUT_SIGNED
    write_imagei(output, at, (int4)value);
#else
    write_imageui(output, at, (uint4)value);
#endif
}

#else

#define OUTPUT_MEMORY global OUTPUT* restrict

INLINE void write_output(OUTPUT_MEMORY output, const Brick* brick, int x, int y, int z, Output value) {
    (output + z * brick->slice_pitch)[y * (int)brick->row_pitch + x] = value;
}

// For a stage whose three components are red, green and blue. Its output is always a buffer.
INLINE void write_colour(OUTPUT_MEMORY output, const Brick* brick, int x, int y, int z, uchar3 colour) {
    const int pitch = (int)brick->row_pitch;
    global OUTPUT* const red = output + z * brick->slice_pitch + y * pitch + x;
    red[0] = colour.x;
    red[pitch / 3] = colour.y;
    red[pitch / 3 * 2] = colour.z;
}

#endif
