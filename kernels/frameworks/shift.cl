// Each output is the input at its own position plus `shift`, which may lie beyond the border. A work-group takes
// whole rows.
#include <frameworks/rows.cl>

ROW_KERNEL void shifted(INPUT_MEMORY input, Brick in, global OUTPUT* restrict output, Brick out, int3 start,
                               int3 extent, int3 shift, int border, float fill) {
    for (int row = get_global_id(1); row < extent.y * extent.z; row += get_global_size(1)) {
        const int3 first = start + (int3)(0, row % extent.y, row / extent.y);
        global Output* to = output + offset_of(&out, first.x, first.y, first.z);
        for (int x = FIRST_IN_ROW; x < extent.x; x += GROUP_WIDTH) {
            to[x] = to_output(read_anywhere(input, &in, first + shift + (int3)(x, 0, 0), border, fill));
        }
    }
}
