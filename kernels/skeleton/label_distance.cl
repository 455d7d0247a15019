// One axis of the distance from each voxel of a label to the nearest that has another value. A voxel searches its line
// both ways, until the way alone is longer than the best so far. A CPU does that for a word of voxels at a time.
#include <frameworks/words.cl>

#ifdef CPU_SCHEDULE
#define RUN 32
#else
#define RUN 1
#endif

// label_distance.cpp has the same.
typedef struct {
    int axis;      // along z, which comes first, there are no squares yet
    float weight;  // the square of a step
    float scale;   // for the root of the result; 0 leaves the square
    uint magnitude;
} Search;

INLINE void try_sites(global const Input* own, global const Input* labels, global const float* squares, bool has_squares,
                      float way, int begin, int end, float* best) {
    ROLLED_LOOP for (int i = begin; i < end; ++i) {
        const float across = has_squares ? squares[i] : INFINITY;
        const float square = (labels[i] == own[i] ? across : 0) + way;
        best[i] = square < best[i] ? square : best[i];
    }
}

OUT_OF_LINE void search_run(global const Input* own, long label_step, global const float* squares, long square_step,
                            global float* results, int count, int position, int length, Search search) {
    const bool has_squares = search.axis != 2;
    float best[RUN];
    for (int i = 0; i < RUN; ++i) best[i] = 0;
    ROLLED_LOOP for (int i = 0; i < count; ++i)
        best[i] = !is_non_zero(own[i], search.magnitude) ? 0 : has_squares ? squares[i] : INFINITY;
    for (int steps = 1; steps < length; ++steps) {
        const float way = search.weight * ((float)steps * (float)steps);
        int open = 0;
        for (int i = 0; i < RUN; ++i) open |= best[i] > way;
        if (!open) break;
        PLAIN_LOOP for (int step = -steps; step <= steps; step += 2 * steps) {
            const int site = position + step;
            const int begin = search.axis == 0 ? greater(-site, 0) : 0;
            const int end = search.axis == 0 ? lesser(length - site, count) : (uint)site < length ? count : 0;
            try_sites(own, own + step * label_step, squares + step * square_step, has_squares, way, begin, end, best);
        }
    }
    ROLLED_LOOP for (int i = 0; i < count; ++i) results[i] = search.scale > 0 ? sqrt(best[i]) * search.scale : best[i];
}

INLINE long step_along(const Brick* brick, int axis) {
    return axis == 0 ? 1 : axis == 1 ? brick->row_pitch : brick->slice_pitch;
}

// The box is of whole lines.
WORD_KERNEL void search_lines(global const INPUT* restrict labels, Brick in, global const float* restrict squares,
                              Brick before, global float* restrict output, Brick out, int3 start, int3 box,
                              Search search) {
    const int runs = ceil_div(box.x, RUN);
    const Share share = own_share(runs * box.y * box.z);
    for (int run = share.begin + own_item(); run < share.end; run += WORKER_SIZE) {
        const int3 at = start + (int3)(run % runs * RUN, run / runs % box.y, run / runs / box.y);
        search_run(labels + offset_of(&in, at.x, at.y, at.z), step_along(&in, search.axis),
                   squares + offset_of(&before, at.x, at.y, at.z), step_along(&before, search.axis),
                   output + offset_of(&out, at.x, at.y, at.z), lesser(start.x + box.x - at.x, RUN),
                   search.axis == 0 ? at.x : search.axis == 1 ? at.y : at.z, in.volume_extent[search.axis], search);
    }
}
