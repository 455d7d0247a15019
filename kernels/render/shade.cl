// Composites what a ray meets, from front to back.
//
// Values are taken as linear between two samples, and the extinction is integrated exactly over that stretch, so a
// thin layer is never stepped over and draws no rings. A *stretch* of steps is lit once, where it stops the light.
// It is one batch in thin matter, and several in dense matter, so that a surface is lit in one piece.
//
// With PAINTED the volume is labels from paint.cl. A result of two components is a *backdrop* for a second volume:
// the colour as one number, and the millimetres at which the ray ended.
#include <render/table.cl>
#include <render/voxels.cl>

typedef struct {
    float low, scale;                        // from values to levels
    float first_visible;                     // a level
    float first_extinction, last_extinction; // beyond the table, in its units
    float first_run, last_run;               // the levels there that add one unit, or 0
    float total;                             // the units of all entries
    float root_scale;                        // from the root of a sum to its place among the inverses
    float quantum;                           // the unit, for a millimetre
    float gradient_scale;                    // from levels per millimetre to the entries for gradients; or 0
    float faint;                             // a gradient that is too slight to tell where a surface faces
    float ambient, diffuse, specular, shininess;
    float fade, depth_scale;                 // the latter from millimetres to radii of the volume
    float background;                        // as in a backdrop
    int has_backdrop;
} Look;

// Steps. Batches begin at its multiples, whatever is skipped.
#define BATCH 4
// A stretch goes on after a step that stops so much of the light, for at most so many steps.
#define DENSE 0.12f
#define LONGEST_STRETCH 12
// A ray ends when so little light is left. What it has gathered then stands for all.
#define DARK (1.0f / 100)
// Over fewer levels than this, the table cannot tell where in a step the light is stopped.
#define NEARLY_LEVEL 16.0f
#define FIELD_BYTE 3

// What a ray has gathered so far, or a stretch of it.
typedef struct {
    Triples colour;
    Floats light;  // the share that still gets through
    Floats stop;   // where it was stopped: a sum of steps, with weights that add up to 1 - light * light
} Gathered;

#define NOTHING_YET ((Gathered){{(Floats)0.0f, (Floats)0.0f, (Floats)0.0f}, (Floats)1.0f, (Floats)0.0f})

// All that a ray keeps from slab to slab.
#define STATE_WORDS 10
typedef struct {
    Gathered all;
    Triples gradient;  // by which its last stretch was lit
    Floats lit_at;     // the step where that was
    Floats reached;    // the end of its last batch
} State;

// Those weights favour the front of a surface, whose gradient is clearer than what lies beneath.
INLINE Floats stop_of(const Gathered* gathered) {
    return gathered->stop / most(1.0f - gathered->light * gathered->light, FLT_MIN);
}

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

INLINE Floats level_at(INPUT_MEMORY input, const Cells* cells, const Look* look, const Triples* at) {
    return within((value_at(input, cells, at, FIELD_BYTE) - look->low) * look->scale, -FARTHEST_LEVEL, FARTHEST_LEVEL);
}

// The level up to which the extinctions add up to `sum`.
INLINE Floats level_for(Floats sum, const Look* look, global const int* table) {
    const Floats inside = within(sum, 0.0f, look->total);
    const Ints place = truncated(times_plus(sqrt(inside), look->root_scale, 0.5f));
    const Floats run = sum < 0.0f ? (Floats)look->first_run : (Floats)look->last_run;
    return times_plus(sum - inside, run, as_floats(words_at(table + FIRST_INVERSE, place)));
}

// The step from `sample`, which is `steps` long, and over which the level goes from one to the other. Gives the share
// of the light that it lets through.
INLINE Floats add_step(Gathered* stretch, Floats sample, Floats steps, Floats from, Floats to, const Rays* rays,
                     const Look* look, global const int* table) {
    const Floats low = least(from, to), high = most(from, to);
    if (!any_of((steps > 0.0f) & (high >= look->first_visible))) return 1.0f;
    const Ints first = truncated(within(low, 0.0f, ENTRIES - 1)), last = truncated(within(high, 0.0f, ENTRIES - 1));
    const Floats below = least(high, 0.0f) - least(low, 0.0f), above = most(high, ENTRIES) - most(low, ENTRIES);
    const Ints up_to_first = words_at(table, first);
    const Floats sum = times_plus(below, look->first_extinction,
                                  times_plus(above, look->last_extinction,
                                             floats_of(words_at(table + 1, last) - up_to_first)));
    const Floats span = floats_of(last - first + 1) + below + above;
    const Floats depth = sum / span * (steps * rays->millimetres * look->quantum);
    // The share of that depth at which light is stopped on average, and where in the step that is.
    const Floats bounded = least(depth, 1e6f);
    const Floats mean = (bounded + 3.0f) / times_plus(bounded, bounded + 3.0f, 6.0f);
    const Floats up_to_low = times_plus(least(low, 0.0f), look->first_extinction,
                                        times_plus(most(low - ENTRIES, 0.0f), look->last_extinction,
                                                   floats_of(up_to_first)));
    const Floats stop = level_for(times_plus(to < from ? 1.0f - mean : mean, sum, up_to_low), look, table);
    const Floats share = high - low > NEARLY_LEVEL ? within((stop - from) / (to - from), 0.0f, 1.0f) : mean;
    const Floats passed = transmitted(depth);
    const Floats before = stretch->light;
    stretch->light *= passed;
    stretch->stop = times_plus(times_plus(share, steps, sample), before * before - stretch->light * stretch->light,
                               stretch->stop);
#ifndef PAINTED
    const Ints entry = truncated(within(times_plus(share, to - from, from), 0.0f, ENTRIES - 1));
    const Triples colour = unpacked(words_at(table + FIRST_COLOUR, entry));
    add_weighted(&stretch->colour, &colour, before - stretch->light);
#endif
    return passed;
}

// In levels per millimetre along the camera's axes, from the values a voxel to either side.
INLINE Triples gradient_at(INPUT_MEMORY input, const Cells* cells, const Scene* scene, const Look* look,
                           const Triples* at) {
    Triples sum = {(Floats)0.0f, (Floats)0.0f, (Floats)0.0f};
    GPU_UNROLLED for (int side = 0; side < 6; ++side) {
        const int axis = side / 2;
        const float way = side % 2 == 0 ? 1.0f : -1.0f;
        const Triples beside = {at->x + (axis == 0 ? way : 0.0f), at->y + (axis == 1 ? way : 0.0f),
                                at->z + (axis == 2 ? way : 0.0f)};
        const Floats half_level = level_at(input, cells, look, &beside) * (0.5f * way);
        sum = (Triples){times_plus(half_level, scene->axes[axis], sum.x),
                        times_plus(half_level, scene->axes[3 + axis], sum.y),
                        times_plus(half_level, scene->axes[6 + axis], sum.z)};
    }
    return sum;
}

// On the ridge of a thin layer the gradient vanishes, and rays that are lit just there would draw rings. So the one
// before has a say too, whichever way it points, and the more the nearer it was.
INLINE Triples steadied(Triples gradient, Floats sample, Ints is_kept, State* state) {
    Triples* const last = &state->gradient;
    const Floats say = most(times_plus(sample - state->lit_at, -1.0f / LONGEST_STRETCH, 1.0f), 0.0f);
    add_weighted(&gradient, last, inner(&gradient, last) < 0.0f ? -say : say);
    *last = (Triples){is_kept ? gradient.x : last->x, is_kept ? gradient.y : last->y, is_kept ? gradient.z : last->z};
    state->lit_at = is_kept ? sample : state->lit_at;
    return gradient;
}

// A main light stands above the camera and to its left, and a weaker one at the eye fills its shadows.
#define MAIN_LIGHT -0.42f, -0.56f, -0.714f
#define HALFWAY -0.227f, -0.302f, -0.926f

// How much of its own colour a surface shows, and how much white. `normal` is shorter where it is in doubt.
INLINE void light_up(const Triples* normal, Floats certainty, const Rays* rays, const Look* look, Floats* own,
                     Floats* white) {
    const Floats facing = -inner(normal, &rays->ahead);
    const Floats side = facing < 0.0f ? (Floats)-1.0f : (Floats)1.0f;
    const Floats lit = times_plus(most(side * weighed(normal, MAIN_LIGHT), 0.0f), 0.7f, magnitude(facing) * 0.4f);
    *own = times_plus(times_plus(certainty, lit - 0.75f, 0.75f), look->diffuse, look->ambient);
    const Floats highlight = transmitted((1.0f - side * weighed(normal, HALFWAY)) * look->shininess);
    *white = highlight * certainty * (255.0f * look->specular);
}

// Lights the stretches that have `ended`, and begins new ones. `is_cut` marks those on a face that cuts through matter.
INLINE void add_stretch(State* state, Gathered* stretch, Ints ended, Ints is_cut, INPUT_MEMORY input,
                        const Cells* cells, const Scene* scene, const Rays* rays, const Look* look,
                        global const int* table) {
    Gathered* const all = &state->all;
    const Floats opacity = 1.0f - stretch->light;
    const Floats sample = stop_of(stretch);
    const Triples at = position_at(rays, sample);
    Triples colour = stretch->colour;
#ifdef PAINTED
    PLAIN_LOOP for (int byte = 0; byte < 3; ++byte)
        colour = (Triples){colour.y, colour.z, value_at(input, cells, &at, byte) * opacity};
#endif
    Floats own = look->ambient, white = 0.0f, weight = ended ? all->light : (Floats)0.0f;
    if (look->diffuse > 0.0f || look->specular > 0.0f || look->gradient_scale > 0.0f) {
        const Triples here = gradient_at(input, cells, scene, look, &at);
        const Triples gradient = steadied(here, sample, ended, state);
        const Floats slope = length_of(&gradient);
        const Floats scale = 1.0f / most(slope, look->faint * 0x1p-10f);
        const Triples normal = {is_cut ? rays->face.x : gradient.x * scale, is_cut ? rays->face.y : gradient.y * scale,
                                is_cut ? rays->face.z : gradient.z * scale};
        light_up(&normal, is_cut ? (Floats)1.0f : least(slope * (1.0f / look->faint), 1.0f), rays, look, &own, &white);
        if (look->gradient_scale > 0.0f) {
            const Ints entry = truncated(least(times_plus(length_of(&here), look->gradient_scale, 0.5f),
                                               GRADIENT_ENTRIES - 1));
            weight *= as_floats(words_at(table + FIRST_GRADIENT, entry));
        }
    }
    const Floats depth = times_plus(sample, rays->millimetres, rays->entry) * look->depth_scale;
    const Floats kept = times_plus(within(depth + 0.25f, 0.0f, 1.0f), -look->fade, 1.0f);
    own *= kept;
    white *= kept * opacity;
    colour = (Triples){times_plus(colour.x, own, white), times_plus(colour.y, own, white),
                       times_plus(colour.z, own, white)};
    add_weighted(&all->colour, &colour, weight);
    const Floats before = all->light;
    all->light = times_plus(-opacity, weight, before);
    all->stop = times_plus(sample, before * before - all->light * all->light, all->stop);

    const Floats goes_on = ended ? (Floats)0.0f : (Floats)1.0f;
    *stretch = (Gathered){{stretch->colour.x * goes_on, stretch->colour.y * goes_on, stretch->colour.z * goes_on},
                          ended ? (Floats)1.0f : stretch->light, stretch->stop * goes_on};
}

INLINE Floats batch_of(Floats sample) {
    return floats_of(truncated(sample) & -BATCH);
}

// Takes the stretches that begin in the slab, and that no slab before has reached.
INLINE void march(State* state, INPUT_MEMORY input, const Brick* in, FLOAT_MEMORY keys, const Brick* key_brick,
                  const Scene* scene, const Rays* rays, const Look* look, global const int* table) {
    const Gathered* const all = &state->all;
    const Cells cells = cells_of(in, scene);
    const Blocks blocks = blocks_for(rays, in, key_brick, scene->block_shift);
    // Blocks that touch share a voxel. So a step between two that are clear is clear, unless it leaps over a third.
    const Floats floor = length_of(&rays->step) < (float)((1 << scene->block_shift) - 1) ? (Floats)0.0f : (Floats)-1.0f;
    const Floats end = batch_of(most(rays->last, 0.0f)) + BATCH;
    const Ints has_face = length_of(&rays->face) > 0.0f;
    // How dense a stretch is, opacity for gradients tells only once it is lit.
    const bool goes_by_gradients = look->gradient_scale > 0.0f;

    Gathered stretch = NOTHING_YET;
    Floats sample = most(batch_of(rays->first + (BATCH - 1)), state->reached);
    Floats level = 0.0f, level_known_at = -1.0f, stretch_start = 0.0f;
    Ints is_open = 0, is_cut = 0;
    // A ray's last stretch waits for those of the others, so that they are lit together.
    Ints is_done = (sample > rays->last) | (all->light < DARK);
    for (bool is_over = false; !is_over;) {
        const Floats next = next_to_take(keys, &blocks, &cells, rays, sample, is_done | is_open ? (Floats)-1.0f : end,
                                         floor);
        sample = batch_of(most(next - 1.0f, sample));
        is_done |= !is_open & (sample > rays->last);
        if (any_of(!is_done)) {
            Floats levels[BATCH + 1];
            levels[0] = level;
            GPU_UNROLLED for (int i = 0; i <= BATCH; ++i) {
                if (i == 0 && !any_of(!is_done & (sample != level_known_at))) continue;
                const Triples at = position_at(rays, sample + (float)i);
                levels[i] = level_at(input, &cells, look, &at);
            }
            Floats passed;
            GPU_UNROLLED for (int i = 0; i < BATCH; ++i) {
                const Floats from = sample + (float)i;
                passed = add_step(&stretch, from, is_done ? (Floats)0.0f : within(rays->steps - from, 0.0f, 1.0f),
                                  levels[i], levels[i + 1], rays, look, table);
            }
            const Ints begins = !is_done & !is_open;
            is_cut = begins ? has_face & (sample == 0.0f) & (levels[0] >= look->first_visible) : is_cut;
            stretch_start = begins ? sample : stretch_start;
            level = levels[BATCH];
            level_known_at = sample += BATCH;
            state->reached = is_done ? state->reached : sample;
            if (!goes_by_gradients) {
                is_done |= times_plus(stretch.light - 1.0f, all->light, all->light) < DARK;
                is_open = !is_done & (passed < 1.0f - DENSE) & (sample - stretch_start < LONGEST_STRETCH);
            }
        }
        is_over = !any_of(!is_done);
        const Ints ended = !is_open & (stretch.light < 1.0f);
        if (any_of(is_over ? ended : ended & !is_done))
            add_stretch(state, &stretch, ended, is_cut, input, &cells, scene, rays, look, table);
        is_done |= all->light < DARK;
    }
}

INLINE State resumed(global const float* states, Ints pixel) {
    Floats w[STATE_WORDS];
    GPU_UNROLLED for (int i = 0; i < STATE_WORDS; ++i) w[i] = as_floats(words_at(states + i, pixel * STATE_WORDS));
    return (State){{{w[0], w[1], w[2]}, w[3], w[4]}, {w[5], w[6], w[7]}, w[8], w[9]};
}

INLINE void put_aside(global float* states, Ints pixel, Ints is_wanted, const State* state) {
    const Gathered* const all = &state->all;
    const Triples* const gradient = &state->gradient;
    const Floats words[STATE_WORDS] = {all->colour.x, all->colour.y, all->colour.z, all->light,    all->stop,
                                       gradient->x,   gradient->y,   gradient->z,   state->lit_at, state->reached};
    FOR_EACH_LANE {
        if (!lane_of(int, is_wanted, lane)) continue;
        GPU_UNROLLED for (int i = 0; i < STATE_WORDS; ++i)
            states[(size_t)lane_of(int, pixel, lane) * STATE_WORDS + i] = lane_of(const float, words[i], lane);
    }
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
                              FLOAT_MEMORY backdrop, const Brick* back, OUTPUT_MEMORY output, const Brick* out,
                              int3 start, int3 extent, const Scene* scene, const Slab* slab, const Look* look,
                              global const int* table, global float* state, int packet, int first_lane) {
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

    const Ints pixel = y * slab->width + x;
    State own = {NOTHING_YET, {(Floats)0.0f, (Floats)0.0f, (Floats)0.0f}, (Floats)0.0f, (Floats)0.0f};
    if (slab->resumes) own = resumed(state, pixel);
    if (has_work) march(&own, input, in, keys, key_brick, scene, &rays, look, table);
    if (!slab->finishes) {
        put_aside(state, pixel, is_wanted, &own);
        return;
    }

    const Gathered all = own.all;
    const Ints is_dark = all.light < DARK;
    const Floats gain = is_dark ? 1.0f / (1.0f - all.light) : (Floats)1.0f;
    Triples shown = {all.colour.x * gain, all.colour.y * gain, all.colour.z * gain};
    const Triples background = unpacked(truncated(behind));
    add_weighted(&shown, &background, is_dark ? (Floats)0.0f : all.light);
    Ints colour = packed(&shown);
    Floats end = all.light < 0.5f ? times_plus(stop_of(&all), rays.millimetres, rays.entry) : limit;
    FOR_EACH_LANE {
        if (!lane_of(const int, is_wanted, lane)) continue;
        write_pixel(output, out, lane_of(int, x, lane), lane_of(int, y, lane), lane_of(int, colour, lane),
                    lane_of(float, end, lane));
    }
}

PACKET_KERNEL void shade(INPUT_MEMORY input, Brick in, FLOAT_MEMORY keys, Brick key_brick, FLOAT_MEMORY backdrop,
                         Brick back, OUTPUT_MEMORY output, Brick out, int3 start, int3 extent, Scene scene, Slab slab,
                         Look look, global const int* table, global float* state) {
    FOR_EACH_PACKET(extent)
    shade_packet(input, &in, keys, &key_brick, backdrop, &back, output, &out, start, extent, &scene, &slab, &look,
                 table, state, packet, FIRST_LANE);
}
