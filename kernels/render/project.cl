// The greatest value along each ray or, with XRAY, the integral along it.
#ifndef XRAY
#define SKIPS_MISSING
#endif
#include <render/voxels.cl>

typedef struct {
    float fill;               // of a ray that meets no value
    float low, scale, floor;  // an X-ray sums (value - low) * scale, or the floor if that is more
} Projection;

// The samples between two looks at the blocks.
#define BATCH 6

#ifdef XRAY

#define NOTHING 0.0f
#define TRIES_FIRST false
#define floor_for(sum) 0.0f

// Slabs come with z rising. So all rays are summed that way, and the order does not depend on the slabs.
INLINE void turn_upwards(Rays* rays) {
    const Ints falls = rays->step.z < 0.0f;
    const Triples end = position_at(rays, rays->steps);
    rays->start = (Triples){falls ? end.x : rays->start.x, falls ? end.y : rays->start.y,
                            falls ? end.z : rays->start.z};
    const Floats sign = falls ? (Floats)-1.0f : (Floats)1.0f;
    rays->step = (Triples){rays->step.x * sign, rays->step.y * sign, rays->step.z * sign};
}

// By the trapezoid rule.
INLINE Floats with_sample(Floats sum, Floats value, Floats sample, const Rays* rays, const Projection* how) {
    const Floats weight = (least(sample + 1.0f, rays->steps) - most(sample - 1.0f, 0.0f)) * 0.5f;
    return times_plus(most((value - how->low) * how->scale, how->floor), weight, sum);
}

#else

#define NOTHING -INFINITY
#define TRIES_FIRST true
#define floor_for(greatest) greatest

INLINE Floats with_sample(Floats greatest, Floats value, Floats sample, const Rays* rays, const Projection* how) {
    return most(value, greatest);
}

#endif

OUT_OF_LINE void project_packet(INPUT_MEMORY input, const Brick* in, FLOAT_MEMORY keys, const Brick* key_brick,
                                OUTPUT_MEMORY output, const Brick* out, int3 start, int3 extent, const Scene* scene,
                                const Slab* slab, const Projection* how, global float* state, Floats* depth, int packet,
                                int first_lane) {
    Ints x, y;
    place_packet(packet, first_lane, extent.x, &x, &y);
    const Ints is_wanted = (x < extent.x) & (y < extent.y);
    x += start.x;
    y += start.y;
    Rays rays;
    aim(&rays, scene, x, y, is_wanted ? (Floats)FLT_MAX : (Floats)-FLT_MAX);
#ifdef XRAY
    turn_upwards(&rays);
#endif
    confine(&rays, slab);
    const bool has_work = any_of(rays.first <= rays.last);
    if (!has_work && slab->resumes && !slab->finishes) return;

    const Ints pixel = is_wanted ? y * slab->width + x : (Ints)0;
    Floats found = NOTHING;
    if (slab->resumes && any_of(is_wanted)) found = as_floats(words_at(state, pixel));
    const Cells cells = cells_of(in, scene);
    const Blocks blocks = blocks_for(&rays, in, key_brick, scene->block_shift);
    // A high value early on lets a ray skip more. So it looks first where the packet before had its maximum or, if
    // there was none, in the plane that the camera looks at.
    bool is_trial = TRIES_FIRST;
    Floats peak = whole(within((*depth - rays.entry) / rays.millimetres - BATCH / 2, rays.first, rays.last + 1.0f));
    for (Floats sample = is_trial ? peak : rays.first; has_work;) {
        if (!is_trial) {
            sample = next_to_take(keys, &blocks, &cells, &rays, sample, rays.last, floor_for(found));
            if (!any_of(sample <= rays.last)) break;
        }
        GPU_UNROLLED for (int i = 0; i < BATCH; ++i, sample += 1.0f) {
            const Triples at = position_at(&rays, sample);
            const Floats more = with_sample(found, value_at(input, &cells, &at, 0), sample, &rays, how);
            peak = (sample <= rays.last) & (more > found) ? sample : peak;
            found = sample <= rays.last ? more : found;
        }
        if (is_trial) sample = rays.first;
        is_trial = false;
    }
    *depth = times_plus(peak, rays.millimetres, rays.entry);

#ifdef XRAY
    const Floats result = found * rays.millimetres;
#else
    // Adding 0 leaves one zero, whichever of the two came first.
    const Floats result = found > NOTHING ? found + 0.0f : (Floats)how->fill;
#endif
    FOR_EACH_LANE {
        if (!lane_of(const int, is_wanted, lane)) continue;
        if (slab->finishes) {
            write_output(output, out, lane_of(int, x, lane) - out->origin[0], lane_of(int, y, lane) - out->origin[1], 0,
                         lane_of(const float, result, lane));
        } else {
            state[lane_of(const int, pixel, lane)] = lane_of(float, found, lane);
        }
    }
}

PACKET_KERNEL void project(INPUT_MEMORY input, Brick in, FLOAT_MEMORY keys, Brick key_brick, OUTPUT_MEMORY output,
                           Brick out, int3 start, int3 extent, Scene scene, Slab slab, Projection how,
                           global float* state) {
    Floats depth = 0.0f;
    FOR_EACH_PACKET(extent)
    project_packet(input, &in, keys, &key_brick, output, &out, start, extent, &scene, &slab, &how, state, &depth,
                   packet, FIRST_LANE);
}
