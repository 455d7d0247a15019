// One axis (AXIS) of a separable filter on a GPU, at any radius. A work-item computes RUN neighbours along
// that axis, so that each voxel it reads serves all of them.
// The taps, and the order of the sums, are those of <frameworks/separable.cl>.
#include <frameworks/mask_flags.cl>
#include <frameworks/spots.cl>

#define RUN 8

KERNEL(32, GROUP_ROWS, 1) void separable(
    INPUT_MEMORY input, Brick in, OUTPUT_MEMORY output, Brick out, int3 start, int3 extent,
    global const float* restrict all_taps, int radius, int border, float fill, global uint* flags, float scale) {
    local uint group_flags;
    // The axes before this one have a single tap each.
    global const float* taps = all_taps + AXIS;

    int skip[3] = {get_global_id(0), get_global_id(1), get_global_id(2)};
    skip[AXIS] *= RUN;
    const int position[3] = {start.x + skip[0], start.y + skip[1], start.z + skip[2]};
    const int left[3] = {extent.x - skip[0], extent.y - skip[1], extent.z - skip[2]};
    uint written = 0;

    if (left[0] > 0 && left[1] > 0 && left[2] > 0) {
        int index[3];
        for (int axis = 0; axis < 3; ++axis) index[axis] = index_of(&in, axis, position[axis], border);
        float sums[RUN] = {0.0f};
        float weights[RUN] = {0.0f};  // weights[o] is tap `step - o`
#pragma unroll 8
        for (int step = 0; step < 2 * radius + RUN; ++step) {
#pragma unroll
            for (int o = RUN - 1; o > 0; --o) weights[o] = weights[o - 1];
            weights[0] = step <= 2 * radius ? taps[step] : 0.0f;
            index[AXIS] = index_of(&in, AXIS, position[AXIS] - radius + step, border);
            const float value = index[AXIS] < 0 ? fill : (float)read_input(input, &in, index[0], index[1], index[2]);
#pragma unroll
            for (int o = 0; o < RUN; ++o) {
                // A weight of zero would still spread a NaN.
                if (!INPUT_FLOAT || (uint)(step - o) <= (uint)(2 * radius)) sums[o] = fma(weights[o], value, sums[o]);
            }
        }

        const OutputSpot to = spot_at(output, &out, (int3)(position[0], position[1], position[2]));
#pragma unroll
        for (int o = 0; o < RUN; ++o) {
            if (o >= left[AXIS]) break;
            const Output result = to_output(sums[o] * scale);
            write_spot(output, spot_after(to, &out, o * (AXIS == 0), o * (AXIS == 1), o * (AXIS == 2)), result);
            written |= bits_of(result);
        }
    }
    raise_group_flags(flags, &group_flags, written, get_local_id(0) == 0 && get_local_id(1) == 0);
}
