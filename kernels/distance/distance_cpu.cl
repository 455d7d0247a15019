// The CPU's schedule of lines.cl. A worker copies a strip into its scratch, and does all of the work there.
#include <distance/lines.cl>

DEFINE_VECTOR(Ints, int, LANES)

typedef struct {
    global const float* sites;
    global float* results;
} Line;

INLINE float site_value(const Line* line, int position) {
    return line->sites[32L * position];
}

INLINE void put_result(const Line* line, int position, float square) {
    line->results[32L * position] = square;
}

#include <distance/envelope.cl>

#define ROWS_AHEAD 12

INLINE void stage_strip(const Strip* strip, const Sweep* sweep, int width, global float* restrict sites) {
    for (int position = 0; position < strip->length; ++position, sites += 32) {
        if (INPUT_FLOAT) fetch_ahead(strip->from + (position + ROWS_AHEAD) * strip->from_step, 128);
        for (int lane = 0; lane < 32; ++lane) sites[lane] = lane < width ? read_site(strip, sweep, position, lane) : 0;
    }
}

INLINE void write_strip(const Strip* strip, const Sweep* sweep, int width, global const float* restrict results) {
    for (int position = 0; position < strip->length; ++position, results += 32) {
        fetch_ahead(strip->to + (position + ROWS_AHEAD) * strip->to_step, 128);
        for (int lane = 0; lane < width; ++lane) write_result(strip, sweep, position, lane, results[lane]);
    }
}

// For LANES lines.
INLINE void sweep_lines(global const float* sites, global float* results, int length, float weight,
                        global int* stack) {
    union {
        Ints all;
        int lane[LANES];
    } first = {(Ints)(length)}, last = {(Ints)(-1)};
    for (int position = 0; position < length; ++position) {
        const Floats best = search_near(sites + 32L * position, weight);
        store_Floats(best, results + 32L * position);
        const Ints open = best > settled_below(weight);
        first.all = open & (last.all < 0) ? (Ints)(position) : first.all;
        last.all = open ? (Ints)(position) : last.all;
    }
#pragma nounroll
    for (int lane = 0; lane < LANES; ++lane) {
        const Line line = {sites + lane, results + lane};
        if (last.lane[lane] >= 0) sweep_envelope(&line, first.lane[lane], last.lane[lane], length, weight, stack, 2);
    }
}

OUT_OF_LINE void sweep_strip(Strip strip, Sweep sweep, global float* sites, global float* results, global int* stack) {
    if (strip.width == 32) {  // a constant width lets the compiler use whole vectors
        stage_strip(&strip, &sweep, 32, sites);
    } else {
        stage_strip(&strip, &sweep, strip.width, sites);
    }
    for (int lane = 0; lane < strip.width; lane += LANES)
        sweep_lines(sites + lane, results + lane, strip.length, sweep.weight, stack);
    if (strip.width == 32) {
        write_strip(&strip, &sweep, 32, results);
    } else {
        write_strip(&strip, &sweep, strip.width, results);
    }
}

// Each worker has `floats_each` of the scratch: the sites between two margins, the results, and a stack.
WORD_KERNEL void sweep_strips(global const INPUT* restrict input, Brick in, global float* restrict output, Brick out,
                              int3 start, int3 extent, Sweep sweep, global float* restrict scratch, long floats_each) {
    const long length = INPUT_FLOAT ? extent.z : extent.y;
    global float* sites = scratch + get_global_id(0) * floats_each + 32 * REACH;
    global float* results = sites + 32 * (length + REACH);
    global int* stack = (global int*)(results + 32 * length);
    ROLLED_LOOP for (int i = 0; i < 32 * REACH; ++i) sites[-1 - i] = sites[32 * length + i] = INFINITY;

    const Share share = own_share(strips_in(extent));
    for (int number = share.begin; number < share.end; ++number) {
        const Strip strip = strip_of(number, input, &in, output, &out, start, extent);
        sweep_strip(strip, sweep, sites, results, stack);
    }
}
