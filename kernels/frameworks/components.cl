// Copies one component of the input's voxels to one of the output's.
#include <frameworks/rows.cl>

ROW_KERNEL void copy_component(global const INPUT* restrict input, Brick in, int from, global OUTPUT* restrict output,
                               Brick out, int to, int3 start, int3 extent) {
    input += from * (in.row_pitch / INPUT_COMPONENTS);
    output += to * (out.row_pitch / OUTPUT_COMPONENTS);
    for (int row = get_global_id(1); row < extent.y * extent.z; row += get_global_size(1)) {
        const int3 first = start + (int3)(0, row % extent.y, row / extent.y);
        const long read = offset_of(&in, first.x, first.y, first.z);
        const long written = offset_of(&out, first.x, first.y, first.z);
        for (int x = FIRST_IN_ROW; x < extent.x; x += GROUP_WIDTH) output[written + x] = input[read + x];
    }
}
