// An octree over a cell of distances. Each voxel is the centre of a ball, whose radius is its distance. A *block* of
// level 0 has 4x4x4 of them, and each level doubles the side.
//
// A block keeps its greatest radius, and a plane above its balls. With u from the block's middle to a centre,
//
//     radius^2 - |u|^2 <= height - 2 u.site
//
// That is exact where all balls touch one zero, at `site`, and holds for any site with a suitable height. So it rules
// out the many balls that nearly reach a voxel at the surface, which a box around them would not.
#pragma once
#include <frameworks/words.cl>

#define MOST_LEVELS 12

// balls.cpp has the same.
typedef struct {
    int extent[3];
    float spacing[3];  // 0 along an axis of one voxel
    int top;           // the level at which one block holds the cell
    int first_family[MOST_LEVELS + 1];
} Tree;

// The eight children of a block, with the greatest radius first.
typedef struct {
    float peaks[8];
    int octants[8];
    float4 planes[8];  // site and height
} Family;

INLINE int3 extent_of(const Tree* tree) {
    return (int3)(tree->extent[0], tree->extent[1], tree->extent[2]);
}

INLINE float3 spacing_of(const Tree* tree) {
    return (float3)(tree->spacing[0], tree->spacing[1], tree->spacing[2]);
}

INLINE int3 blocks_in(int3 extent, int level) {
    return ((extent - 1) >> (level + 2)) + 1;
}

INLINE int family_of(const Tree* tree, int level, int3 block) {
    const int3 counts = blocks_in(extent_of(tree), level);
    return tree->first_family[level] + (block.z * counts.y + block.y) * counts.x + block.x;
}

INLINE int3 corner_of(int octant) {
    return (int3)(octant & 1, octant >> 1 & 1, octant >> 2);
}

INLINE float3 in_floats(int3 value) {
    return (float3)((float)value.x, (float)value.y, (float)value.z);
}

// From the middle of a block to its last voxel, in voxels.
INLINE float half_side(int level) {
    return (float)(2 << level) - 0.5f;
}

// A slice of a block of level 0 is a float16, with these positions.
#define LANE_X (float16)(0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3)
#define LANE_Y (float16)(0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3)

#define GREATER(a, b) ((a) > (b) ? (a) : (b))
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define ADDED(a, b) ((a) + (b))
#define EITHER(a, b) ((a) | (b))
#define MAGNITUDE(a) GREATER(a, -(a))

#define DEFINE_FOLD(name, type, OPERATION)                      \
    INLINE type name##_of_8(type##8 eight) {                    \
        const type##4 four = OPERATION(eight.lo, eight.hi);     \
        const type##2 two = OPERATION(four.lo, four.hi);        \
        return OPERATION(two.x, two.y);                         \
    }                                                           \
    INLINE type name##_of_16(type##16 all) {                    \
        return name##_of_8(OPERATION(all.lo, all.hi));          \
    }
DEFINE_FOLD(greatest, float, GREATER)
DEFINE_FOLD(least, float, LESSER)
DEFINE_FOLD(sum, float, ADDED)
DEFINE_FOLD(union, int, EITHER)

// POCL's vload is slow.
#if defined(CPU_SCHEDULE) && defined(__clang__)
typedef float4 Unaligned4 __attribute__((aligned(4)));
#define load_four(from) (*(global const Unaligned4*)(from))
#else
#define load_four(from) vload4(0, from)
#endif

typedef union {
    float16 slices[4];
    float voxels[64];
} Leaf;

OUT_OF_LINE void load_cut_leaf(global const float* from, int row, long slice, int3 size, Leaf* leaf) {
    for (int z = 0; z < 4; ++z) leaf->slices[z] = 0;
    PLAIN_LOOP for (int z = 0; z < lesser(size.z, 4); ++z) {
        PLAIN_LOOP for (int y = 0; y < lesser(size.y, 4); ++y) {
            PLAIN_LOOP for (int x = 0; x < lesser(size.x, 4); ++x)
                leaf->voxels[16 * z + 4 * y + x] = from[z * slice + y * row + x];
        }
    }
}

// With zeros beyond the cell.
INLINE void load_leaf(global const float* cell, int3 extent, int3 block, Leaf* leaf) {
    const int row = extent.x;
    const long slice = (long)row * extent.y;
    const int3 size = extent - 4 * block;
    global const float* from = cell + 4 * (block.x + (long)block.y * row + block.z * slice);
    if (size.x < 4 || size.y < 4 || size.z < 4) {
        load_cut_leaf(from, row, slice, size, leaf);
        return;
    }
#pragma unroll
    for (int z = 0; z < 4; ++z, from += slice) {
        leaf->slices[z] =
            (float16)(load_four(from), load_four(from + row), load_four(from + 2 * row), load_four(from + 3 * row));
    }
}

// Raises a plane by more than rounding can cost it, here or where it is tested.
INLINE float4 with_margin(float3 site, float height, float peak, float3 half_box) {
    const float3 size = MAGNITUDE(site) + half_box;
    const float length = peak + size.x + size.y + size.z;
    return (float4)(site, height + 0x1p-18f * length * length);
}

// The site comes from the slope of the squared radii. Returns the peak.
INLINE float survey_leaf(global const float* cell, const Tree* tree, int3 block, float4* plane) {
    Leaf leaf;
    load_leaf(cell, extent_of(tree), block, &leaf);
    const float3 spacing = spacing_of(tree);
    const float16 ux = (LANE_X - 1.5f) * spacing.x, uy = (LANE_Y - 1.5f) * spacing.y;
    float16 peaks = 0, sums = 0, along_z = 0;
    for (int z = 0; z < 4; ++z) {
        peaks = GREATER(peaks, leaf.slices[z]);
        sums += leaf.slices[z] * leaf.slices[z];
        along_z += leaf.slices[z] * leaf.slices[z] * ((float)z - 1.5f);
    }
    const float peak = greatest_of_16(peaks);
    if (peak == 0) return 0;
    const float3 slopes = (float3)(sum_of_16(sums * (LANE_X - 1.5f)), sum_of_16(sums * (LANE_Y - 1.5f)), sum_of_16(along_z));
    // The squares of the lanes' offsets add up to 20 in each slice.
    const float slices = (float)lesser(tree->extent[2] - 4 * block.z, 4);
    const float3 site = spacing > 0 ? slopes / (-40 * slices * spacing) : 0;
    float16 heights = -INFINITY;
    for (int z = 0; z < 4; ++z) {
        const float uz = ((float)z - 1.5f) * spacing.z;
        const float16 height = leaf.slices[z] * leaf.slices[z] + ux * (2 * site.x - ux) + uy * (2 * site.y - uy) +
                               uz * (2 * site.z - uz);
        heights = (leaf.slices[z] > 0) & (height > heights) ? height : heights;
    }
    *plane = with_margin(site, greatest_of_16(heights), peak, half_side(0) * spacing);
    return peak;
}

// From the middle of a block of that level to the middle of one of its children.
INLINE float3 way_to_child(const Tree* tree, int level, int octant) {
    return (in_floats(corner_of(octant)) - 0.5f) * (float)(2 << level) * spacing_of(tree);
}

// The site is the mean of the children's.
INLINE float survey_family(global const Family* family, const Tree* tree, int level, float4* plane) {
    int count = 0;
    float3 site = 0;
    PLAIN_LOOP for (; count < 8 && family->peaks[count] > 0; ++count)
        site += family->planes[count].xyz + way_to_child(tree, level, family->octants[count]);
    if (count == 0) return 0;
    site /= (float)count;
    float height = -INFINITY;
    PLAIN_LOOP for (int i = 0; i < count; ++i) {
        const float3 way = way_to_child(tree, level, family->octants[i]);
        const float3 tilt = site - family->planes[i].xyz - way;
        const float3 rise = way * (2 * site - way) + 2 * half_side(level - 1) * spacing_of(tree) * MAGNITUDE(tilt);
        height = GREATER(height, family->planes[i].w + rise.x + rise.y + rise.z);
    }
    *plane = with_margin(site, height, family->peaks[0], half_side(level) * spacing_of(tree));
    return family->peaks[0];
}

OUT_OF_LINE void gather_family(global const float* cell, global Family* families, const Tree* tree, int level,
                               int3 block) {
    global Family* family = families + family_of(tree, level, block);
    const int3 counts = blocks_in(extent_of(tree), level - 1);
    PLAIN_LOOP for (int octant = 0; octant < 8; ++octant) {
        const int3 child = 2 * block + corner_of(octant);
        float4 plane = 0;
        float peak = 0;
        if (child.x < counts.x && child.y < counts.y && child.z < counts.z) {
            peak = level == 1 ? survey_leaf(cell, tree, child, &plane)
                              : survey_family(families + family_of(tree, level - 1, child), tree, level - 1, &plane);
        }
        int place = octant;
        PLAIN_LOOP for (; place > 0 && family->peaks[place - 1] < peak; --place) {
            family->peaks[place] = family->peaks[place - 1];
            family->octants[place] = family->octants[place - 1];
            family->planes[place] = family->planes[place - 1];
        }
        family->peaks[place] = peak;
        family->octants[place] = octant;
        family->planes[place] = plane;
    }
}

// The levels are built from 1 up.
WORD_KERNEL void build_level(global const float* restrict cell, global float4* families, Tree tree, int level) {
    const int3 counts = blocks_in(extent_of(&tree), level);
    const Share share = own_share(counts.x * counts.y * counts.z);
    for (int i = share.begin + own_item(); i < share.end; i += WORKER_SIZE) {
        gather_family(cell, (global Family*)families, &tree, level,
                      (int3)(i % counts.x, i / counts.x % counts.y, i / counts.x / counts.y));
    }
}
