// One component of a vector, from the offsets that nearest.cl leaves.
#include <distance/nearest.cl>
#include <frameworks/rows.cl>

// `steps` has that component of a step along the axis of each offset.
ROW_KERNEL void offsets_to_component(global const INPUT* restrict input, Brick in, global float* restrict output, Brick out,
                                     int3 start, int3 extent, float3 steps) {
    const long pitch = in.row_pitch / INPUT_COMPONENTS;
    for (int row = get_global_id(1); row < extent.y * extent.z; row += get_global_size(1)) {
        const int y = start.y + row % extent.y, z = start.z + row / extent.y;
        global const Input* from = input + offset_of(&in, start.x, y, z);
        global float* to = output + offset_of(&out, start.x, y, z);
        ROLLED_LOOP for (int x = FIRST_IN_ROW; x < extent.x; x += GROUP_WIDTH) {
            float sum = 0.0f + steps.x * (float)from[x];  // never -0
            if (INPUT_COMPONENTS > 1) sum += steps.y * (float)from[pitch + x];
            if (INPUT_COMPONENTS > 2) sum += steps.z * (float)from[2 * pitch + x];
            to[x] = from[x] == NO_SITE(INPUT_BITS) ? INFINITY : sum;
        }
    }
}
