// What the passes of a search for each voxel's nearest *site* share. There is a pass for each axis. After it, a voxel
// has these components: its offset to the nearest site along each axis so far, and with LABELS that site's label, as a
// key. The last pass with LABELS gives the label alone.
//
// Squared distances are whole numbers, so every device finds the same ties. The lowest label wins those, and then the
// site that comes first.
#pragma once
#include <frameworks/words.cl>

// nearest.cpp has the same.
typedef struct {
    long weights[3];  // the square of a step, for each pass
    long limit;       // the greatest square that counts
    int axis;
    int reach;  // the most steps along it that are within the limit
    int seeks_zeros;
    int padding;
} Search;

#define GIVES_LABELS (LABELS && OUTPUT_COMPONENTS == 1)

// The first offset of a voxel that has no site.
#define NO_SITE(bits) (bits == 16 ? SHRT_MIN : INT_MIN)

INLINE Output label_of_key(int key) {
#if OUTPUT_FLOAT
    return as_float(key ^ (key >> 31 & INT_MAX));
#else
    return (Output)(key ^ (OUTPUT_SIGNED ? 0 : 1U << (OUTPUT_BITS - 1)));
#endif
}

// The positions along the axis whose sites may serve a launch.
INLINE int2 span_of_sites(int first, int count, const Search* search, const Brick* in) {
    return (int2)(greater(first - search->reach, 0), lesser(first + count + search->reach, in->volume_extent[search->axis]));
}
