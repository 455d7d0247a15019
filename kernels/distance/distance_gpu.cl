// The GPU's schedule of lines.cl. A work-group searches a strip in local memory, SEGMENT rows at a time. Then a
// work-item takes each line that has voxels left.
//
// The scratch begins with the first and the last such voxel of each line, and the work-items' stacks follow.
#define TILE_IN_LOCAL_MEMORY
#include <distance/lines.cl>

WORKER_KERNEL void search_strips(global const INPUT* restrict input, Brick in, global float* restrict output,
                                 Brick out, int3 start, int3 extent, Sweep sweep, global int* restrict scratch) {
    local float sites[32 * (SEGMENT + 2 * REACH)];
    local int firsts[32], lasts[32];
    const Strip strip = strip_of(get_group_id(0), input, &in, output, &out, start, extent);
    const int lane = own_lane();
    if (own_row() == 0) {
        firsts[lane] = strip.length;
        lasts[lane] = -1;
    }
    int first = strip.length;
    int last = -1;
    for (int begin = 0; begin < strip.length; begin += SEGMENT) {
#pragma unroll 8
        for (int row = own_row(); row < SEGMENT + 2 * REACH; row += WORKER_ROWS) {
            const int position = begin - REACH + row;
            const bool exists = position >= 0 && position < strip.length && lane < strip.width;
            sites[32 * row + lane] = exists ? read_site(&strip, &sweep, position, lane) : INFINITY;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int row = own_row(); row < SEGMENT; row += WORKER_ROWS) {
            const int position = begin + row;
            if (position >= strip.length || lane >= strip.width) continue;
            const float best = search_near(sites + 32 * (row + REACH), sweep.weight);
            write_result(&strip, &sweep, position, lane, best);
            if (best > settled_below(sweep.weight)) {
                first = lesser(first, position);
                last = position;
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    atomic_min(firsts + lane, first);
    atomic_max(lasts + lane, last);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own_row() == 0) vstore2((int2)(firsts[lane], lasts[lane]), 32 * get_group_id(0) + lane, scratch);
}

typedef struct {
    Strip strip;
    Sweep sweep;
    int lane;
} Line;

INLINE float site_value(const Line* line, int position) {
    return read_site(&line->strip, &line->sweep, position, line->lane);
}

INLINE void put_result(const Line* line, int position, float square) {
    write_result(&line->strip, &line->sweep, position, line->lane, square);
}

#include <distance/envelope.cl>

// The first `stacks` rows of 32 work-items each take strips in turn.
WORD_KERNEL void sweep_far(global const INPUT* restrict input, Brick in, global float* restrict output, Brick out,
                           int3 start, int3 extent, Sweep sweep, global int* restrict scratch, int stacks) {
    const int own = get_global_id(0) / 32;
    const int lane = get_global_id(0) % 32;
    if (own >= stacks) return;
    for (int number = own; number < strips_in(extent); number += stacks) {
        const int2 open = vload2(32L * number + lane, scratch);
        if (open.y < 0) continue;
        const Line line = {strip_of(number, input, &in, output, &out, start, extent), sweep, lane};
        global int* stack = scratch + 64 * (strips_in(extent) + (long)own * line.strip.length) + 2 * lane;
        sweep_envelope(&line, open.x, open.y, line.strip.length, sweep.weight, stack, 64);
    }
}
