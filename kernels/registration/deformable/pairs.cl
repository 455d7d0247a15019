// The deformable solver's metrics that go by the pair of values in each voxel: mutual information, and squared
// differences. It builds on deformable.cl.
#pragma once

#define BINS 32
#define WHOLE_VOTE 64

#define BINS_PER_UNIT ((BINS - 1) / 1.125f)  // nearly all values lie within 0 to 1, and some room is left above

INLINE int in_eighths(float value) {
    value *= 8 * BINS_PER_UNIT;
    return lesser((int)(value > 0.0f ? value + 0.5f : 0.0f), 8 * (BINS - 1) - 1);
}

// Each work-group counts every `gap`th voxel of its rows into a joint histogram. A voxel shares its vote among four
// bins, in integers, whose order does not matter.
KERNEL(GROUP_SIZE, 1, 1)
void count_pairs(Level level, int gap, global const float* fixed, global const float* warped,
                 global const uchar* measured, global uint* counts) {
    local uint own[BINS * BINS];
    for (int i = get_local_id(0); i < BINS * BINS; i += GROUP_SIZE) own[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    const int rows = level.extent[1] * level.extent[2], width = ceil_div(level.extent[0], gap);
    const int own_rows = ceil_div(rows - get_group_id(0), get_num_groups(0));
    for (int i = get_local_id(0); i < own_rows * width; i += GROUP_SIZE) {
        const int row = i / width * get_num_groups(0) + get_group_id(0);
        const int x = i % width * gap + (row * 2654435761u >> 8) % gap, offset = MARGIN + row * level.pitch + x;
        if (x >= level.extent[0] || !measured[offset]) continue;
        const int2 place = {in_eighths(fixed[offset]), in_eighths(warped[offset])};
#pragma unroll
        for (int corner = 0; corner < 4; ++corner) {
            const int f = corner & 1, m = corner >> 1;
            const uint vote = (f ? place.x & 7 : 8 - (place.x & 7)) * (m ? place.y & 7 : 8 - (place.y & 7));
            local uint* bin = own + ((place.x >> 3) + f) * BINS + (place.y >> 3) + m;
#ifdef CPU_SCHEDULE
            *bin += vote;
#else
            atomic_add(bin, vote);
#endif
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_local_id(0); i < BINS * BINS; i += GROUP_SIZE) {
        if (own[i] != 0) atomic_add(counts + i, own[i]);
    }
}

// `wishes` tells for each pair of bins how the moving value should change. Without it, it should become the fixed one.
// The force is the shortest move that would do that, held back where the gradient is weak.
GROUP_KERNEL void pull_by_pairs(Level level, Forces forces, global const float* fixed, global const float* warped,
                                global const uchar* measured, global const float* wishes, int has_wishes,
                                global const float* pressure, global float* force) {
    FOR_OWN_VECTORS(at, &level) {
        const int offset = offset_in(&level, at, 1);
        const Floats f = load_Floats(fixed + offset), m = load_Floats(warped + offset);
        Floats wish = f - m;
        if (has_wishes) {
            const Gap row = gap_at(f * BINS_PER_UNIT, BINS), column = gap_at(m * BINS_PER_UNIT, BINS);
            const Ints bin = row.first * BINS + column.first;
            const Pair low = gathered_pair(wishes, bin), high = gathered_pair(wishes + BINS, bin);
            wish = between(between(low.first, low.second, column.share),
                           between(high.first, high.second, column.share), row.share);
        }
        const Triple gradient = gradient_at(warped, &level, at);
        const Floats rate = to_floats(load_Uchars(measured + offset)) * forces.pair_rate /
                            fused(wish, wish, inner(gradient, gradient) + forces.gradient_noise);
        store_triple(plus_times(gradient_at(pressure, &level, at), gradient, wish * rate), force, &level, at);
    }
}
