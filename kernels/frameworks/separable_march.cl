// <frameworks/separable.cl> on a GPU, for small radii. For z, a work-item keeps the unfinished sums of its outputs
// in registers, and each new slice moves them up by one.
#include <frameworks/march_types.cl>

#define WORD float
#define VOXEL float
#define HALVES 1
#define FLAGS_MASKS

// As an argument, a weight costs no register and no load.
typedef struct {
    float combining[8];
    // For each axis, its sets of 2 * HALO + 1 taps. Zeros pad x and y at the end, and z at the start.
    float taps[3][51];
    int radius[3];
} Parameters;

typedef struct {
    // sums[o][term][tap] belongs to the output that has taken the last slice with that tap.
    float sums[PER_ITEM][TERMS][2 * HALO_Z + 1];
} State;

INLINE void begin(State* state) {
    UNROLLED for (int i = 0; i < PER_ITEM * TERMS; ++i) {
        UNROLLED for (int tap = 0; tap <= 2 * HALO_Z; ++tap) state->sums[i / TERMS][i % TERMS][tap] = 0.0f;
    }
}

INLINE float add_tap(float sum, float value, int axis, int set, int tap, const Parameters* parameters) {
    const int halo = axis == 0 ? HALO_X : axis == 1 ? HALO_Y : HALO_Z;
#if INPUT_FLOAT
    // A weight of zero would still spread a NaN, so padding is skipped. The host's halos are this near the radius.
    const int most_padding = halo <= 2 ? 0 : halo <= 8 ? 1 : 3;
    const int from_padded_end = (axis == 2 ? tap : 2 * halo - tap) / 2;
    if (from_padded_end < most_padding && from_padded_end < halo - parameters->radius[axis]) return sum;
#endif
    return fma(parameters->taps[axis][set * (2 * halo + 1) + tap], value, sum);
}

INLINE float stage(const float voxels[1], const Parameters* parameters) {
    return voxels[0];
}

INLINE void filter_run(const float run[RUN + 2 * HALO_X], local float* planes, const Parameters* parameters) {
    UNROLLED for (int set = 0; set < SETS; ++set) {
        UNROLLED for (int o = 0; o < RUN; ++o) {
            float sum = 0.0f;
            UNROLLED for (int tap = 0; tap <= 2 * HALO_X; ++tap) sum = add_tap(sum, run[o + tap], 0, set, tap, parameters);
            planes[set * PLANE_SIZE + o] = sum;
        }
    }
}

INLINE void filter_rows(local const float* planes, State* state, bool wanted, float results[PER_ITEM],
                        const Parameters* parameters) {
    UNROLLED for (int term = 0; term < TERMS; ++term) {
        float rows[PER_ITEM + 2 * HALO_Y];
        UNROLLED for (int y = 0; y < PER_ITEM + 2 * HALO_Y; ++y) rows[y] = planes[sets_of[term][0] * PLANE_SIZE + y * PLANE_PITCH];
        UNROLLED for (int o = 0; o < PER_ITEM; ++o) {
            float value = 0.0f;
            UNROLLED for (int tap = 0; tap <= 2 * HALO_Y; ++tap) value = add_tap(value, rows[o + tap], 1, sets_of[term][1], tap, parameters);
            float* sums = state->sums[o][term];
            UNROLLED for (int tap = 2 * HALO_Z; tap >= 0; --tap) {
                sums[tap] = add_tap(tap > 0 ? sums[tap - 1] : 0.0f, value, 2, sets_of[term][2], tap, parameters);
            }
        }
    }
    if (!wanted) return;
    const float* c = parameters->combining;
    UNROLLED for (int o = 0; o < PER_ITEM; ++o) {
        float terms[TERMS];
        UNROLLED for (int term = 0; term < TERMS; ++term) terms[term] = state->sums[o][term][2 * HALO_Z];
        results[o] = combine(terms, (float8)(c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7]));
    }
}

INLINE Output output_of(float result, int which_half, const Parameters* parameters) {
    return to_output(result);
}

#include <frameworks/march.cl>
