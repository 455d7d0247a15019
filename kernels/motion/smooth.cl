// Binomial smoothing along one axis, which may keep only every second voxel; or the removal of spikes.
#include <motion/frames.cl>

typedef struct {
    Frames from;
    Frames to;
    int from_slot;
    int to_slot;
    int axis;
    int across;     // if not negative, spikes are removed within the plane of both axes, and values are scaled
    int stride;     // 1 or 2
    int gap;        // between taps
    float taps[3];  // the middle one, and the pairs beside it
    int subtracts;  // whether the result is taken from `plain`, which lies as `from` does
} Smoothing;

INLINE Floats load_every(global const float* from, int stride) {
#if LANES > 1
    if (stride == 2) return (Floats)(load_Floats(from).even, load_Floats(from + LANES).even);
#endif
    return load_Floats(from);
}

// A pair of taps counts only if both are known. A kernel that is cut on one side would shift the picture near
// every edge, and so tie it to the grid.
INLINE Floats smoothed(global const float* from, const Smoothing* how, Floats position, int stride) {
    const Floats middle = load_every(from, stride);
    Floats sum = is_finite(middle) ? how->taps[0] * middle : (Floats)0.0f;
    Floats weight = is_finite(middle) ? (Floats)how->taps[0] : (Floats)0.0f;
    const float last = (float)(how->from.side[how->axis] - 1);
    for (int tap = 1; tap <= 2; ++tap) {
        const float way = (float)(tap * how->gap);
        const Ints fits = (position >= way) & (position <= last - way);
        // Along y and z, all lanes have one position.
        const int offset = how->axis == 0 || *(const int*)&fits != 0 ? tap * how->gap * pitch_along(&how->from, how->axis) : 0;
        const Floats pair = load_every(from - offset, stride) + load_every(from + offset, stride);
        const Ints counts = fits & is_finite(pair);
        sum = counts ? fma((Floats)how->taps[tap], pair, sum) : sum;
        weight = counts ? weight + 2.0f * how->taps[tap] : weight;
    }
    return weight > 0.3f ? sum / weight : (Floats)NAN;
}

// A camera's hot and dead pixels stand still, and would outweigh a faint sample. A voxel counts as one if it passes
// its eight neighbours by four times their range. On a background without any noise it is a photon, and stays.
INLINE Floats without_spike(global const float* from, const Smoothing* how, Floats xs, int y, int z) {
    Floats low = INFINITY;
    Floats high = -INFINITY;
#pragma unroll
    for (int i = 0; i < 9; ++i) {
        if (i == 4) continue;
        Ints exists = (Floats)0.0f == 0.0f;
        int offset = 0;
#pragma unroll
        for (int j = 0; j < 2; ++j) {
            const int axis = j == 0 ? how->axis : how->across;
            const int way = (j == 0 ? i % 3 : i / 3) - 1;
            const Floats position = (axis == 0 ? xs : (Floats)(float)(axis == 1 ? y : z)) + (float)way;
            const Ints fits = (position >= 0.0f) & (position < (float)how->from.side[axis]);
            offset += axis == 0 || *(const int*)&fits != 0 ? way * pitch_along(&how->from, axis) : 0;
            exists &= fits;
        }
        const Floats value = load_Floats(from + offset);
        low = (exists & (value < low)) ? value : low;
        high = (exists & (value > high)) ? value : high;
    }
    const Floats value = load_Floats(from);
    const Floats allowed = high > low ? 4.0f * (high - low) : (Floats)INFINITY;
    return value - high > allowed ? high : low - value > allowed ? low : value;
}

// The voxels along x, and the rows, that a work-item writes: ROWS_OF_A_WORKER rows on a CPU, and one voxel on a GPU.
// The second dimension of a launch is the frame.
typedef struct {
    int2 first;
    int2 end;
} Share;

INLINE Share share_of(const Frames* frames) {
    const int item = (int)get_global_id(0);
    Share share;
#ifdef CPU_SCHEDULE
    share.first = (int2)(0, item * ROWS_OF_A_WORKER);
    share.end = (int2)(frames->side[0], share.first.y + ROWS_OF_A_WORKER);
#else
    share.first = (int2)(item % frames->side[0], item / frames->side[0]);
    share.end = share.first + 1;
#endif
    share.end.y = lesser(share.end.y, frames->side[1] * frames->side[2]);
    return share;
}

KERNEL(GROUP_SIZE, 1, 1)
void smooth_frames(global const float* from, global const float* plain, global const float* scales, global float* to,
                   Smoothing how) {
    const int frame = (int)get_global_id(1);
    const int3 stride = (int3)(how.axis == 0 ? how.stride : 1, how.axis == 1 ? how.stride : 1, how.axis == 2 ? how.stride : 1);
    const Floats lanes = lane_numbers();
    const Share own = share_of(&how.to);
    for (int row = own.first.y; row < own.end.y; ++row) {
        const int y = row % how.to.side[1];
        const int z = row / how.to.side[1];
        const long source = row_at(&how.from, how.from_slot + frame, y * stride.y, z * stride.z);
        global float* target = to + row_at(&how.to, how.to_slot + frame, y, z);
        for (int x = own.first.x; x < own.end.x; x += LANES) {
            if (how.across >= 0) {
                const Floats value = without_spike(from + source + x, &how, (float)x + lanes, y, z);
                store_Floats(fma(value, (Floats)scales[2 * frame], (Floats)scales[2 * frame + 1]), target + x);
                continue;
            }
            const Floats place = how.axis == 0 ? (float)x + lanes : (Floats)(float)(how.axis == 1 ? y : z);
            const Floats value = smoothed(from + source + x * stride.x, &how, place * (float)how.stride, stride.x);
            store_Floats(how.subtracts != 0 ? load_Floats(plain + source + x) - value : value, target + x);
        }
    }
}
