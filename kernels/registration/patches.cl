// The linear solver compares two scans in small patches of one of them. A lane has a patch to itself, so the sums
// within a patch need no exchange. Arrays over patches have the patch as their fastest index.
//
// A GPU reads through pointers too: the eight neighbours give the gradient along with the value, where a sampler
// would need four reads, with weights of only 8 bits.
#include <registration/lanes.cl>

// A work-group takes this many patches.
#define TILE 32
#ifdef CPU_SCHEDULE
#define PATCH_GROUP 1
#else
#define PATCH_GROUP TILE
#endif

typedef struct {
    int extent[3];
    int has_mask;
} ScanShape;

typedef struct {
    int count;
    int side[3];
    // The index from which the patches' corners count.
    float origin[3];
    // A variance that is added to each patch's, so that noise on a flat ground counts for little.
    float floor;
} PatchShape;

typedef struct {
    Floats value;
    Floats slope[3];
    // 1 within the scan and its mask. It falls to 0 at the outermost centres.
    Floats weight;
} Sample;

#ifdef CPU_SCHEDULE

DEFINE_VECTOR(Pairs, ulong, LANES)
typedef ulong UnalignedPair __attribute__((aligned(4)));
typedef union {
    Ints all;
    Floats floats;
    int lane[LANES];
    float real[LANES];
} Lanes;

// Two neighbours come in one load.
INLINE void gather_pairs(global const float* from, Ints at, Floats* first, Floats* second) {
    const Lanes places = {at};
    union {
        Pairs all;
        ulong lane[LANES];
    } pairs;
#pragma unroll
    for (int i = 0; i < LANES; ++i) pairs.lane[i] = *(global const UnalignedPair*)(from + places.lane[i]);
    *first = REINTERPRET(to_ints(pairs.all), Floats, float, LANES);
    *second = REINTERPRET(to_ints(pairs.all >> 32), Floats, float, LANES);
}

#define DEFINE_GATHER(name, scalar)                                             \
    INLINE Floats name(global const scalar* from, Ints at) {                    \
        Lanes lanes = {at};                                                     \
        for (int i = 0; i < LANES; ++i) lanes.real[i] = from[lanes.lane[i]];    \
        return lanes.floats;                                                    \
    }

INLINE void count_into(global int* counts, Ints at, Ints amount) {
    const Lanes places = {at};
    const Lanes amounts = {amount};
    for (int i = 0; i < LANES; ++i) atomic_add(counts + places.lane[i], amounts.lane[i]);
}

#else

INLINE void gather_pairs(global const float* from, int at, float* first, float* second) {
    *first = from[at];
    *second = from[at + 1];
}

#define DEFINE_GATHER(name, scalar)                         \
    INLINE float name(global const scalar* from, int at) {  \
        return from[at];                                    \
    }

INLINE void count_into(global int* counts, int at, int amount) {
    if (amount != 0) atomic_add(counts + at, amount);
}

#endif

DEFINE_GATHER(gather_floats, float)
DEFINE_GATHER(gather_bytes, uchar)

// The cell that holds a position along one axis, and the way across it. An axis of one voxel has no edge.
INLINE Ints cell_of(Floats position, int side, Floats* across, Floats* weight) {
    const float last = side - 1;
    const Floats within = held_within(position, 0.0f, last);
    const Ints cell = to_ints(held_within(position, 0.0f, greater(side - 2, 0)));
    *across = within - to_floats(cell);
    if (side > 1) *weight *= held_within(4.0f * (within < last - within ? within : last - within), 0.0f, 1.0f);
    return cell;
}

// Only z may be one voxel deep.
INLINE Sample sample_at(global const float* values, global const uchar* mask, const ScanShape* scan, Floats x, Floats y,
                        Floats z) {
    Sample sample;
    sample.weight = 1.0f;
    const int row = scan->extent[0];
    const int slice = scan->extent[2] > 1 ? row * scan->extent[1] : 0;
    Floats u, v, w;
    const Ints at = cell_of(x, row, &u, &sample.weight) + cell_of(y, scan->extent[1], &v, &sample.weight) * row +
                    cell_of(z, scan->extent[2], &w, &sample.weight) * slice;
    Floats value[4], rise[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        gather_pairs(values + (i & 1) * row + (i >> 1) * slice, at, &value[i], &rise[i]);
        rise[i] -= value[i];
        value[i] += u * rise[i];
    }
    const Floats near_rise = value[1] - value[0];
    const Floats far_rise = value[3] - value[2];
    const Floats near = value[0] + v * near_rise;
    const Floats near_x = rise[0] + v * (rise[1] - rise[0]);
    sample.slope[0] = near_x + w * (rise[2] + v * (rise[3] - rise[2]) - near_x);
    sample.slope[1] = near_rise + w * (far_rise - near_rise);
    sample.slope[2] = value[2] + v * far_rise - near;
    sample.value = near + w * sample.slope[2];
    if (scan->has_mask)
        sample.weight *= gather_bytes(mask, at + to_ints(u + 0.5f) + to_ints(v + 0.5f) * row + to_ints(w + 0.5f) * slice);
    return sample;
}

INLINE float3 place_in_patch(const PatchShape* patches, int number) {
    const int row = number / patches->side[0];
    return (float3)(number - row * patches->side[0], row % patches->side[1], row / patches->side[1]);
}

// Writes each patch's values and weights if it `keeps` them. Otherwise it writes its summary: the share that is
// inside, the variance, the means of the six products of slopes, and the mean.
INLINE void take(global const float* values, global const uchar* mask, ScanShape scan, PatchShape patches,
                 global const float* corners, int keeps, int own, global float* output) {
    const int size = patches.side[0] * patches.side[1] * patches.side[2];
    Floats corner[3], sums[9];
    for (int axis = 0; axis < 3; ++axis)
        corner[axis] = load_Floats(corners + axis * patches.count + own) + patches.origin[axis];
    for (int i = 0; i < 9; ++i) sums[i] = 0.0f;
    Floats first = 0.0f;
    for (int i = 0; i < size; ++i) {
        const float3 place = place_in_patch(&patches, i);
        const Sample sample = sample_at(values, mask, &scan, corner[0] + place.x, corner[1] + place.y, corner[2] + place.z);
        if (keeps) {
            store_Floats(sample.value, output + 2 * i * patches.count + own);
            store_Floats(sample.weight, output + (2 * i + 1) * patches.count + own);
        }
        if (i == 0) first = sample.value;
        const Floats value = sample.value - first;
        sums[0] += sample.weight;
        sums[1] += sample.weight * value * value;
        sums[8] += sample.weight * value;
#pragma unroll
        for (int axis = 0; axis < 3; ++axis) {
            sums[2 + axis] += sample.weight * sample.slope[axis] * sample.slope[axis];
            sums[5 + axis] += sample.weight * sample.slope[axis] * sample.slope[(axis + 1) % 3];
        }
    }
    if (keeps) return;
    const Floats each = 1.0f / (sums[0] + 1e-6f);
    sums[1] -= sums[8] * sums[8] * each;
    sums[8] += first * sums[0];
    for (int i = 0; i < 9; ++i)
        store_Floats(i == 0 ? sums[0] / (float)size : sums[i] * each, output + i * patches.count + own);
}

KERNEL(PATCH_GROUP, 1, 1)
void take_patches(global const float* values, global const uchar* mask, ScanShape scan, PatchShape patches,
                  global const float* corners, int keeps, global float* output) {
#pragma unroll 1
    for (int i = get_local_id(0); i < TILE; i += PATCH_GROUP * LANES)
        take(values, mask, scan, patches, corners, keeps, get_group_id(0) * TILE + i, output);
}

// What `compare_patches` is asked for.
#define CORRELATION 0
#define DIFFERENCE 1
#define INFORMATION 2
#define JOINT_COUNTS 3

// As in information.hpp.
#define OWN_BINS 48
#define OTHER_BINS 128
#define COUNT_COPIES 4

// A trial is a 3x4 matrix from a patch's place to the other scan's index. Then comes a number of patches by which
// all places are passed on, which gives the fit of chance.
#define TRIAL_FLOATS 13
// The gradient of the metric by that matrix, and then sums over the patches of 1, r^2, r|r| and r^4, for their
// correlations r. Each patch counts by the share of it that both scans have.
#define RESULT_FLOATS 16

INLINE void compare(global const float* values, global const uchar* mask, ScanShape scan, PatchShape patches,
                    global const float* corners, global const float* taken, global const float* trial, int task,
                    global const float* pulls, global int* counts, int own, Floats* result) {
    const int size = patches.side[0] * patches.side[1] * patches.side[2];
    Floats corner[3], start[3];
#pragma unroll
    for (int axis = 0; axis < 3; ++axis)
        corner[axis] = load_Floats(corners + axis * patches.count + (own + (int)trial[12]) % patches.count);
    float3 along[3];
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
        along[axis] = (float3)(trial[4 * axis], trial[4 * axis + 1], trial[4 * axis + 2]);
        start[axis] = corner[0] * along[axis].x + corner[1] * along[axis].y + corner[2] * along[axis].z + trial[4 * axis + 3];
    }

    // Values count from the patch's first, so that small variances survive. How hard a sample pulls is a mix of
    // its own value, the other's and 1, in shares that are known only at the end. So each has sums of its own.
    const Floats first_own = load_Floats(taken + own);
    Floats first_other = 0.0f, weight = 0.0f, sum_a = 0.0f, sum_b = 0.0f, sum_aa = 0.0f, sum_ab = 0.0f, sum_bb = 0.0f;
    Floats pull[3][12];
#pragma unroll
    for (int i = 0; i < 36; ++i) pull[i / 12][i % 12] = 0.0f;
    for (int i = 0; i < size; ++i) {
        const float3 place = place_in_patch(&patches, i);
#define POSITION(axis) (start[axis] + (along[axis].x * place.x + along[axis].y * place.y + along[axis].z * place.z))
        const Sample sample = sample_at(values, mask, &scan, POSITION(0), POSITION(1), POSITION(2));
        const Floats value = load_Floats(taken + 2 * i * patches.count + own);
        const Floats w = sample.weight * load_Floats(taken + (2 * i + 1) * patches.count + own);
        if (i == 0) first_other = sample.value;
        const Floats a = value - first_own;
        const Floats b = sample.value - first_other;
        Floats parts[3] = {w * a, w * b, w};
        weight += w;
        sum_a += parts[0];
        sum_b += parts[1];
        sum_aa += parts[0] * a;
        sum_ab += parts[0] * b;
        sum_bb += parts[1] * b;
        if (task >= INFORMATION) {
            const Ints bin = to_ints(held_within(value, 0.0f, 1.0f) * (OWN_BINS - 1) + 0.5f) * OTHER_BINS +
                             to_ints(held_within(sample.value, 0.0f, 1.0f) * (OTHER_BINS - 1) + 0.5f);
            if (task == JOINT_COUNTS) {
                count_into(counts + get_group_id(0) % COUNT_COPIES * OWN_BINS * OTHER_BINS, bin, to_ints(w * 64.0f + 0.5f));
                continue;
            }
            parts[0] = w * gather_floats(pulls, bin);
        }
#pragma unroll
        for (int j = 0; j < 9; ++j) {
            const Floats force = parts[j / 3] * sample.slope[j % 3];
            Floats* sums = &pull[j / 3][j % 3 * 4];
            sums[0] = fma(force, (Floats)place.x, sums[0]);
            sums[1] = fma(force, (Floats)place.y, sums[1]);
            sums[2] = fma(force, (Floats)place.z, sums[2]);
            sums[3] += force;
        }
    }

    const Floats each = 1.0f / (weight + 1e-6f);
    const Floats covariance = (sum_ab - sum_a * sum_b * each) * each;
    const Floats variance_a = held_within((sum_aa - sum_a * sum_a * each) * each, 0.0f, INFINITY) + patches.floor;
    const Floats variance_b = held_within((sum_bb - sum_b * sum_b * each) * each, 1e-9f, INFINITY);
    // A few samples always correlate.
    const Floats share = weight > 8.0f ? weight / (float)size : (Floats)0.0f;
    const Floats gain = covariance / (variance_a * (variance_b + 1e-5f));
    const Floats square = gain * covariance;
    Floats mix[3] = {1.0f, 0.0f, 0.0f};
    if (task == DIFFERENCE) {
        mix[1] = -1.0f;
        mix[2] = first_own - first_other;
    } else if (task == CORRELATION) {
        mix[0] = 2.0f * share * gain * each;
        mix[1] = -mix[0] * covariance / variance_b;
        mix[2] = -(mix[0] * sum_a + mix[1] * sum_b) * each;
    }
#pragma unroll
    for (int i = 11; i >= 0; --i) {
        result[i] = mix[0] * pull[0][i] + mix[1] * pull[1][i] + mix[2] * pull[2][i];
        if (i % 4 != 3) result[i] += corner[i % 4] * result[i | 3];
    }
    result[12] = share;
    result[13] = share * square;
    result[14] = covariance > 0.0f ? result[13] : -result[13];
    result[15] = result[13] * square;
}

// A work-group compares a tile of patches under one trial, and writes their result. Mutual information takes two
// launches: one for the joint counts, and one with the `pulls` that the host has made of those.
KERNEL(PATCH_GROUP, 1, 1)
void compare_patches(global const float* values, global const uchar* mask, ScanShape scan, PatchShape patches,
                     global const float* corners, global const float* taken, global const float* trials, int task,
                     global const float* pulls, global int* counts, global float* results) {
    const int tiles = patches.count / TILE;
    const int first = get_group_id(0) % tiles * TILE;
    global const float* trial = trials + get_group_id(0) / tiles * TRIAL_FLOATS;
    global float* output = results + get_group_id(0) * RESULT_FLOATS;
    Floats result[RESULT_FLOATS];
#ifdef CPU_SCHEDULE
    Lanes sums[RESULT_FLOATS];
    for (int i = 0; i < RESULT_FLOATS; ++i) sums[i].floats = 0.0f;
#pragma unroll 1
    for (int own = first; own < first + TILE; own += LANES) {
        compare(values, mask, scan, patches, corners, taken, trial, task, pulls, counts, own, result);
        for (int i = 0; i < RESULT_FLOATS; ++i) sums[i].floats += result[i];
    }
#pragma unroll 1
    for (int i = 0; i < RESULT_FLOATS; ++i) {
        float sum = 0.0f;
        for (int lane = 0; lane < LANES; ++lane) sum += sums[i].real[lane];
        output[i] = sum;
    }
#else
    local float shared[TILE][RESULT_FLOATS + 1];
    const int lane = get_local_id(0);
    compare(values, mask, scan, patches, corners, taken, trial, task, pulls, counts, first + lane, result);
#pragma unroll
    for (int i = 0; i < RESULT_FLOATS; ++i) shared[lane][i] = result[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0.0f;
    for (int other = 0; other < TILE; ++other) sum += shared[other][lane % RESULT_FLOATS];
    if (lane < RESULT_FLOATS) output[lane] = sum;
#endif
}
