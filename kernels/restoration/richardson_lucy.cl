// The two voxel-by-voxel halves of a Richardson-Lucy iteration, and the first estimate. The first input is the
// observed volume, or for a correction the estimate. A work-group takes whole rows.
#include <frameworks/rows.cl>

// The order of `Part` in deconvolve.cpp.
#define FIRST_ESTIMATE 0
#define RATIO 1
#define CORRECTION 2

// Where the volume is all but zero, a blurred estimate is the FFT's rounding error, of either sign.
#define MAX_RATIO 65536.0f

INLINE float apply(int part, float own, float other, uint* flags) {
    if (part == FIRST_ESTIMATE) {
        *flags |= own - own != 0.0f;
        return own > 0.0f && own - own == 0.0f ? own : 0.0f;
    }
    const float ratio = own / other;
    const float result = part == CORRECTION ? own * other : ratio < MAX_RATIO ? ratio : MAX_RATIO;
    return own > 0.0f && other > 0.0f ? result : 0.0f;
}

ROW_KERNEL void richardson_lucy(global const INPUT* first_input, Brick first, global const SECOND* second_input,
                                       Brick second, global float* restrict output, Brick out, int3 start, int3 extent,
                                       int part, global uint* flags) {
    uint raised = 0;
    for (int row = get_global_id(1); row < extent.y * extent.z; row += get_global_size(1)) {
        const int y = start.y + row % extent.y, z = start.z + row / extent.y;
        global const Input* own = first_input + offset_of(&first, start.x, y, z);
        global const Second* other = second_input + offset_of(&second, start.x, y, z);
        global float* to = output + offset_of(&out, start.x, y, z);
        for (int x = FIRST_IN_ROW; x < extent.x; x += GROUP_WIDTH) to[x] = apply(part, (float)own[x], (float)other[x], &raised);
    }
    raise_flags(flags, raised);
}
