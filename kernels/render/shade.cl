// Composites what a ray meets, from front to back.
//
// Values are taken as linear between two samples, and the extinction is integrated exactly over that stretch, so a
// thin layer is never stepped over and draws no rings. Each batch of steps is lit once, where it stops the light.
//
// With PAINTED the volume is labels from paint.cl. A result of two components is a *backdrop* for a second volume:
// the colour as one number, and the millimetres at which the ray ended.
#include <render/table.cl>
#include <render/voxels.cl>

typedef struct {
    float low, scale;                        // from values to levels
    float first_visible;                     // a level
    float first_extinction, last_extinction; // beyond the table, in its units
    float quantum;                           // that unit, for a millimetre
    float gradient_scale;                    // from levels per millimetre to the entries for gradients; or 0
    float faint;                             // a gradient that is too slight to tell where a surface faces
    float ambient, diffuse, specular, shininess;
    float fade, depth_scale;                 // the latter from millimetres to radii of the volume
    float background;                        // as in a backdrop
    int has_backdrop;
} Look;

// Steps. Batches begin at its multiples, whatever is skipped.
#define BATCH 4
// A ray ends when so little light is left.
#define DARK (1.0f / 512)
#define FIELD_BYTE 3

// What a ray has gathered so far, or a batch.
typedef struct {
    Triples colour;
    Floats light;  // the share that still gets through
    Floats stop;   // the sum of the steps at which light was stopped, each times its share
} Gathered;

// exp(-depth), to within 0.1%.
INLINE Floats transmitted(Floats depth) {
    const Floats part = least(depth * 0.0625f, 1.0f);
    Floats light = times_plus(part, times_plus(part, 0.5f, -1.0f), 1.0f);
    for (int i = 0; i < 4; ++i) light *= light;
    return light;
}

INLINE Triples unpacked(Ints colour) {
    return (Triples){floats_of(colour & 255), floats_of(colour >> 8 & 255), floats_of(colour >> 16 & 255)};
}

INLINE void add_colour(Triples* sum, const Triples* colour, Floats weight) {
    *sum = (Triples){times_plus(colour->x, weight, sum->x), times_plus(colour->y, weight, sum->y),
                     times_plus(colour->z, weight, sum->z)};
}

INLINE Floats level_at(INPUT_MEMORY input, const Brick* in, const Scene* scene, const Look* look, const Triples* at) {
    return within((value_at(input, in, scene, at, FIELD_BYTE) - look->low) * look->scale, -FARTHEST_LEVEL, FARTHEST_LEVEL);
}

// The step from `sample`, which is `steps` long, and over which the level goes from one to the other.
INLINE void add_step(Gathered* batch, Floats sample, Floats steps, Floats from, Floats to, const Rays* rays,
                     const Look* look, global const int* table) {
    const Floats low = least(from, to), high = most(from, to);
    if (!any_of((steps > 0.0f) & (high >= look->first_visible))) return;
    const Ints first = truncated(within(low, 0.0f, ENTRIES - 1)), last = truncated(within(high, 0.0f, ENTRIES - 1));
    const Floats below = least(high, 0.0f) - least(low, 0.0f), above = most(high, ENTRIES) - most(low, ENTRIES);
    const Floats sum = times_plus(below, look->first_extinction,
                                  times_plus(above, look->last_extinction,
                                             floats_of(words_at(table + 1, last) - words_at(table, first))));
    const Floats depth = sum / (floats_of(last - first + 1) + below + above) * (steps * rays->millimetres * look->quantum);
    // Light is stopped after the point where the values become visible, and the sooner the denser they are.
    const Floats clear = from < look->first_visible ? least((look->first_visible - from) / most(to - from, 1e-6f), 1.0f)
                                                    : (Floats)0.0f;
    const Floats share = clear + (1.0f - clear) / times_plus(depth, 0.35f, 1.8f);
    const Floats light = batch->light * transmitted(depth);
    const Floats stopped = batch->light - light;
    batch->light = light;
    batch->stop = times_plus(times_plus(share, steps, sample), stopped, batch->stop);
#ifndef PAINTED
    const Ints entry = truncated(within(times_plus(share, to - from, from), 0.0f, ENTRIES - 1));
    const Triples colour = unpacked(words_at(table + FIRST_COLOUR, entry));
    add_colour(&batch->colour, &colour, stopped);
#endif
}

// In levels per millimetre along the camera's axes, from the values a voxel to either side.
INLINE Triples gradient_at(INPUT_MEMORY input, const Brick* in, const Scene* scene, const Look* look, const Triples* at) {
    Triples sum = {(Floats)0.0f, (Floats)0.0f, (Floats)0.0f};
#ifndef CPU_SCHEDULE
#pragma unroll
#endif
    PLAIN_LOOP for (int side = 0; side < 6; ++side) {
        const int axis = side / 2;
        const float way = side % 2 == 0 ? 1.0f : -1.0f;
        const Triples beside = {at->x + (axis == 0 ? way : 0.0f), at->y + (axis == 1 ? way : 0.0f),
                                at->z + (axis == 2 ? way : 0.0f)};
        const Floats half_level = level_at(input, in, scene, look, &beside) * (0.5f * way);
        sum = (Triples){times_plus(half_level, scene->axes[axis], sum.x), times_plus(half_level, scene->axes[3 + axis], sum.y),
                        times_plus(half_level, scene->axes[6 + axis], sum.z)};
    }
    return sum;
}

// A main light stands above the camera and to its left, and a weaker one at the eye fills its shadows.
#define MAIN_LIGHT -0.42f, -0.56f, -0.714f
#define HALFWAY -0.227f, -0.302f, -0.926f

// How much of its own colour a surface shows, and how much white. `normal` is shorter where it is in doubt.
INLINE void light_up(const Triples* normal, Floats certainty, const Rays* rays, const Look* look, Floats* own,
                     Floats* white) {
    const Floats facing = -times_plus(normal->x, rays->ahead.x, times_plus(normal->y, rays->ahead.y, normal->z * rays->ahead.z));
    const Floats side = facing < 0.0f ? (Floats)-1.0f : (Floats)1.0f;
    const Floats lit = times_plus(most(side * weighed(normal, MAIN_LIGHT), 0.0f), 0.7f, magnitude(facing) * 0.4f);
    *own = times_plus(times_plus(certainty, lit - 0.75f, 0.75f), look->diffuse, look->ambient);
    *white = transmitted((1.0f - side * weighed(normal, HALFWAY)) * look->shininess) * certainty * (255.0f * look->specular);
}

// `is_cut` marks where the batch lies on a face that cuts through matter.
INLINE void add_batch(Gathered* all, Gathered* batch, Ints is_cut, INPUT_MEMORY input, const Brick* in, const Scene* scene,
                      const Rays* rays, const Look* look, global const int* table) {
    const Floats opacity = 1.0f - batch->light;
    const Floats sample = batch->stop / most(opacity, FLT_MIN);
    const Triples at = position_at(rays, sample);
#ifdef PAINTED
    PLAIN_LOOP for (int byte = 0; byte < 3; ++byte) {
        batch->colour = (Triples){batch->colour.y, batch->colour.z, value_at(input, in, scene, &at, byte) * opacity};
    }
#endif
    Floats own = 1.0f, white = 0.0f, weight = all->light;
    if (look->diffuse > 0.0f || look->specular > 0.0f || look->gradient_scale > 0.0f) {
        const Triples gradient = gradient_at(input, in, scene, look, &at);
        const Floats slope = length_of(&gradient);
        const Floats scale = 1.0f / most(slope, look->faint * 0x1p-10f);
        const Triples normal = {is_cut ? rays->face.x : gradient.x * scale, is_cut ? rays->face.y : gradient.y * scale,
                                is_cut ? rays->face.z : gradient.z * scale};
        light_up(&normal, is_cut ? (Floats)1.0f : least(slope * (1.0f / look->faint), 1.0f), rays, look, &own, &white);
        if (look->gradient_scale > 0.0f) {
            const Ints entry = truncated(least(times_plus(slope, look->gradient_scale, 0.5f), GRADIENT_ENTRIES - 1));
            weight *= as_floats(words_at(table + FIRST_GRADIENT, entry));
        }
    } else {
        own = look->ambient;
    }
    const Floats depth = times_plus(sample, rays->millimetres, rays->entry) * look->depth_scale;
    const Floats kept = times_plus(within(depth + 0.25f, 0.0f, 1.0f), -look->fade, 1.0f);
    own *= kept;
    white *= kept * opacity;
    const Triples colour = {times_plus(batch->colour.x, own, white), times_plus(batch->colour.y, own, white),
                            times_plus(batch->colour.z, own, white)};
    add_colour(&all->colour, &colour, weight);
    all->stop = times_plus(batch->stop, weight, all->stop);
    all->light = times_plus(-opacity, weight, all->light);
}

INLINE Floats batch_of(Floats sample) {
    return floats_of(truncated(sample) & -BATCH);
}

INLINE void march(Gathered* all, INPUT_MEMORY input, const Brick* in, FLOAT_MEMORY keys, const Brick* key_brick,
                  const Scene* scene, const Rays* rays, const Look* look, global const int* table) {
    const Blocks blocks = blocks_for(rays, in, key_brick, scene->block_shift);
    // Blocks that touch share a voxel. So a step between two that are clear is clear, unless it leaps over a third.
    const Floats floor = length_of(&rays->step) < (float)((1 << scene->block_shift) - 1) ? (Floats)0.0f : (Floats)-1.0f;
    // A slab has the batches that begin in it.
    const Floats end = batch_of(most(rays->last, 0.0f)) + BATCH;
    Floats sample = batch_of(rays->first + (BATCH - 1));
    Floats level = 0.0f;
    for (Floats known_at = -1.0f;;) {
        const Ints goes_on = (sample <= rays->last) & (all->light >= DARK);
        const Floats next = next_to_take(keys, &blocks, in, rays, sample, goes_on ? end : (Floats)-1.0f, floor);
        sample = batch_of(most(next - 1.0f, sample));
        const Ints is_active = goes_on & (sample <= rays->last);
        if (!any_of(is_active)) return;

        Gathered batch = {{(Floats)0.0f, (Floats)0.0f, (Floats)0.0f}, (Floats)1.0f, (Floats)0.0f};
        Ints is_cut = 0;
        PLAIN_LOOP for (int i = any_of(is_active & (sample != known_at)) ? 0 : 1; i <= BATCH; ++i) {
            const Triples at = position_at(rays, sample + (float)i);
            const Floats before = level;
            level = level_at(input, in, scene, look, &at);
            if (i == 0) continue;
            const Floats from = sample + (float)(i - 1);
            is_cut |= (from == 0.0f) & (before >= look->first_visible);
            add_step(&batch, from, is_active ? within(rays->steps - from, 0.0f, 1.0f) : (Floats)0.0f, before, level, rays,
                     look, table);
        }
        if (any_of(batch.light < 1.0f))
            add_batch(all, &batch, is_cut & (length_of(&rays->face) > 0.0f), input, in, scene, rays, look, table);
        known_at = sample += BATCH;
    }
}

#define STATE_WORDS 5

INLINE Gathered resumed(global const float* state, Ints pixel) {
#define WORD(i) as_floats(words_at(state + i, pixel * STATE_WORDS))
    return (Gathered){{WORD(0), WORD(1), WORD(2)}, WORD(3), WORD(4)};
#undef WORD
}

INLINE void put_aside(global float* state, Gathered* all, int lane) {
    state[0] = lane_of(float, all->colour.x, lane);
    state[1] = lane_of(float, all->colour.y, lane);
    state[2] = lane_of(float, all->colour.z, lane);
    state[3] = lane_of(float, all->light, lane);
    state[4] = lane_of(float, all->stop, lane);
}

INLINE Ints packed(const Triples* colour) {
#define BYTE(value) truncated(within(value, 0.0f, 255.0f) + 0.5f)
    return BYTE(colour->x) | BYTE(colour->y) << 8 | BYTE(colour->z) << 16;
#undef BYTE
}

INLINE void write_pixel(OUTPUT_MEMORY output, const Brick* out, int x, int y, int colour, float end) {
    x -= out->origin[0];
    y -= out->origin[1];
#if OUTPUT_COMPONENTS == 2
    output[y * out->row_pitch + x] = colour;
    output[y * out->row_pitch + out->row_pitch / 2 + x] = end;
#else
    write_colour(output, out, x, y, 0, (uchar3)((uchar)colour, (uchar)(colour >> 8), (uchar)(colour >> 16)));
#endif
}

OUT_OF_LINE void shade_packet(INPUT_MEMORY input, const Brick* in, FLOAT_MEMORY keys, const Brick* key_brick,
                              FLOAT_MEMORY backdrop, const Brick* back, OUTPUT_MEMORY output, const Brick* out, int3 start,
                              int3 extent, const Scene* scene, const Slab* slab, const Look* look, global const int* table,
                              global float* state, int packet, int first_lane) {
    Ints x, y;
    place_packet(packet, first_lane, extent.x, &x, &y);
    const Ints is_wanted = (x < extent.x) & (y < extent.y);
    if (!any_of(is_wanted)) return;
    x = start.x + (is_wanted ? x : (Ints)0);
    y = start.y + (is_wanted ? y : (Ints)0);
    Floats behind = look->background, limit = FLT_MAX;
    if (look->has_backdrop) {
        const Ints column = x - back->origin[0], row = 2 * (y - back->origin[1]);
        behind = floats_at(backdrop, (int)back->row_pitch / 2, 0, column, row, 0);
        limit = floats_at(backdrop, (int)back->row_pitch / 2, 0, column, row + 1, 0);
    }
    Rays rays;
    aim(&rays, scene, x, y, is_wanted ? limit : (Floats)-FLT_MAX);
    confine(&rays, slab);
    const bool has_work = any_of(rays.first <= rays.last);
    if (!has_work && slab->resumes && !slab->finishes) return;

    Ints pixel = y * slab->width + x;
    Gathered all = {{(Floats)0.0f, (Floats)0.0f, (Floats)0.0f}, (Floats)1.0f, (Floats)0.0f};
    if (slab->resumes) all = resumed(state, pixel);
    if (has_work) march(&all, input, in, keys, key_brick, scene, &rays, look, table);

    Triples shown = all.colour;
    const Triples background = unpacked(truncated(behind));
    add_colour(&shown, &background, all.light);
    Ints colour = packed(&shown);
    Floats end = all.light < 0.5f ? times_plus(all.stop / (1.0f - all.light), rays.millimetres, rays.entry) : limit;
    FOR_EACH_LANE {
        if (!lane_of(const int, is_wanted, lane)) continue;
        if (slab->finishes) {
            write_pixel(output, out, lane_of(int, x, lane), lane_of(int, y, lane), lane_of(int, colour, lane),
                        lane_of(float, end, lane));
        } else {
            put_aside(state + lane_of(int, pixel, lane) * STATE_WORDS, &all, lane);
        }
    }
}

PACKET_KERNEL void shade(INPUT_MEMORY input, Brick in, FLOAT_MEMORY keys, Brick key_brick, FLOAT_MEMORY backdrop,
                         Brick back, OUTPUT_MEMORY output, Brick out, int3 start, int3 extent, Scene scene, Slab slab,
                         Look look, global const int* table, global float* state) {
    FOR_EACH_PACKET(extent)
    shade_packet(input, &in, keys, &key_brick, backdrop, &back, output, &out, start, extent, &scene, &slab, &look, table,
                 state, packet, FIRST_LANE);
}
