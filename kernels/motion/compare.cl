// How well a moving frame matches a fixed one under a matrix, and the Gauss-Newton equations for a better matrix.
//
// The fixed frame is cut into tiles, and within each the moving values are fitted by a gain and an offset of the
// fixed ones. So bleaching, shading and a change of contrast cost nothing, and a tile that fits badly has little say.
#include <motion/trial.cl>

// What is multiplied in pairs within a tile. The twist is three shifts and three turns.
enum { ONE, FIXED, MOVING, TWIST, TERMS = TWIST + 6 };

// The value near a point. Values are counted from it, so that no large sums cancel.
INLINE float value_near(global const float* values, const Frames* frames, int slot, float3 point) {
    const int x = (int)clamp(point.x, 0.0f, (float)(frames->side[0] - 1));
    const int y = (int)clamp(point.y, 0.0f, (float)(frames->side[1] - 1));
    const int z = (int)clamp(point.z, 0.0f, (float)(frames->side[2] - 1));
    const float value = values[row_at(frames, slot, y, z) + x];
    return is_finite(value) ? value : 0.0f;
}

// The weighted sums of the products of the terms.
INLINE void multiply_terms(global const float* values, const Level* level, const Trial* trial, int mask, bool twists,
                           int3 first, int3 end, float* products) {
    const Frames* frames = &level->frames;
    const float3 middle = (float3)((float)(first.x + end.x), (float)(first.y + end.y), (float)(first.z + end.z)) * 0.5f;
    const float fixed_zero = value_near(values, frames, trial->fixed, middle);
    const float moving_zero = value_near(values, frames, trial->moving,
                                         (float3)(moved_along(trial, 0, middle.x, middle.y, middle.z),
                                                  moved_along(trial, 1, middle.x, middle.y, middle.z),
                                                  moved_along(trial, 2, middle.x, middle.y, middle.z)));
    global const float* moving = values + row_at(frames, trial->moving, 0, 0);
    const Floats lanes = lane_numbers();
    Floats sums[PAIR(TERMS, 0)];
#pragma unroll
    for (int i = 0; i < PAIR(TERMS, 0); ++i) sums[i] = 0.0f;

    for (int z = first.z; z < end.z; ++z) {
        for (int y = first.y; y < end.y; ++y) {
            for (int x = first.x; x < end.x; x += LANES) {
                const Floats xs = (float)x + lanes;
                Floats point[3];
                const Floats weight = weight_of(values, level, trial, mask, xs, x, y, z, point);
                if (sum_of_lanes(weight) == 0.0f) continue;

                global const float* fixed = values + row_at(frames, trial->fixed, y, z) + x;
                Floats terms[TERMS];
                terms[ONE] = 1.0f;
                terms[FIXED] = load_Floats(fixed) - fixed_zero;
                terms[MOVING] = sample_at(moving, frames, point, lanes) - moving_zero;
                Floats all = terms[FIXED] + terms[MOVING];
                if (twists) {
                    twist_terms(fixed, level, xs, y, z, point, terms + FIXED, terms + TWIST);
                    all += terms[TWIST];
                }
                const Ints counts = is_finite(all) & (weight > 0.0f);
#pragma unroll
                for (int i = 0; i < TERMS; ++i) {
                    if (i >= TWIST && !twists) continue;
                    terms[i] = counts ? terms[i] : (Floats)0.0f;
                    const Floats weighted = weight * terms[i];
#pragma unroll
                    for (int j = 0; j <= i; ++j) sums[PAIR(i, j)] = fma(weighted, terms[j], sums[PAIR(i, j)]);
                }
            }
        }
    }
#pragma unroll
    for (int i = 0; i < PAIR(TERMS, 0); ++i) products[i] = i < PAIR(TWIST, 0) || twists ? sum_of_lanes(sums[i]) : 0.0f;
}

// Takes from the terms after `known` all that it explains of them.
INLINE void leave_out(float* products, int known, int terms) {
    const float share = 1.0f / products[PAIR(known, known)];
    for (int i = known + 1; i < terms; ++i) {
        for (int j = known + 1; j <= i; ++j) products[PAIR(i, j)] -= products[PAIR(i, known)] * share * products[PAIR(j, known)];
    }
}

INLINE void add_tile(global const float* values, const Level* level, const Trial* trial, int mask, bool twists, int number,
                     float* sums) {
    int3 first, end;
    if (!find_tile(level, number, &first, &end)) return;
    float products[PAIR(TERMS, 0)];
    multiply_terms(values, level, trial, mask, twists, first, end, products);

    const float voxels = products[PAIR(ONE, ONE)];
    sums[VOXELS] += voxels;
    if (voxels < 12.0f) return;
    leave_out(products, ONE, twists ? TERMS : TWIST);
    const float fixed = products[PAIR(FIXED, FIXED)];
    const float moving = products[PAIR(MOVING, MOVING)];
    const float covariance = products[PAIR(MOVING, FIXED)];
    sums[FIXED_VARIANCE] += fixed;
    sums[MOVING_VARIANCE] += moving;
    sums[COVARIANCE] += fabs(covariance);
    if (!(fixed > 1e-25f && moving > 1e-25f)) return;

    // A tile counts by the inverse of what it leaves unexplained, as in a likelihood, and by its squared correlation
    // besides, so that empty background adds little noise. Few voxels fit well by chance.
    const float per_moving = 1.0f / fma(voxels, trial->moving_floor, moving);
    const float explained = fmin(covariance / fma(voxels, trial->fixed_floor, fixed) * (covariance * per_moving), 1.0f);
    const float filled = voxels / (float)(level->tile[0] * level->tile[1] * level->tile[2]);
    const float weight = filled * filled * explained / (1.05f - explained);
    const float score = weight * explained;
    sums[SCORE] += score;
    sums[INVERTED_SCORE] += covariance < 0.0f ? score : 0.0f;
    sums[SQUARED_SCORE] += score * score;
    if (!twists) return;

    leave_out(products, FIXED, TERMS);
    const float gain = covariance / fixed;
    for (int i = 0; i < 6; ++i) {
        sums[SLOPE + i] += weight * (gain * products[PAIR(TWIST + i, MOVING)] * per_moving);
        for (int j = 0; j <= i; ++j) sums[CURVATURE + PAIR(i, j)] += weight * (gain * products[PAIR(TWIST + i, TWIST + j)] * gain * per_moving);
    }
}

// The second dimension is the trial.
KERNEL(ITEMS_OF_A_GROUP, 1, 1)
void compare_frames(global const float* values, Level level, global const Trial* trials, int mask, int twists,
                    global float* results) {
    local float shared_sums[ITEMS_OF_A_GROUP * SUMS];
    const Trial trial = trials[get_global_id(1)];
    float sums[SUMS] = {0.0f};
    for (int i = 0; i < TILES_OF_AN_ITEM; ++i) {
        add_tile(values, &level, &trial, mask, twists != 0, (int)get_global_id(0) * TILES_OF_AN_ITEM + i, sums);
    }
    add_up_group(sums, shared_sums, results);
}
