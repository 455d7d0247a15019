// Each output is the input at its own position plus `shift`, which may lie beyond the border. A work-group takes
// whole rows.
#include <frameworks/rows.cl>
#include <frameworks/spots.cl>

ROW_KERNEL void shifted(INPUT_MEMORY input, Brick in, OUTPUT_MEMORY output, Brick out, int3 start,
                               int3 extent, int3 shift, int border, float fill) {
    for (int row = get_global_id(1); row < extent.y * extent.z; row += get_global_size(1)) {
        const int3 first = start + (int3)(0, row % extent.y, row / extent.y);
        const OutputSpot to = spot_at(output, &out, first);
        for (int x = FIRST_IN_ROW; x < extent.x; x += GROUP_WIDTH) {
            const float value = read_anywhere(input, &in, first + shift + (int3)(x, 0, 0), border, fill);
            write_spot(output, spot_beside(to, x), to_output(value));
        }
    }
}
