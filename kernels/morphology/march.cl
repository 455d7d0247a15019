// The greatest value of a small box or ball on a GPU; or the least, as the greatest of inverted keys.
//
// Along x, each half width that the shape has gets a plane. The slices of a ball are discs that nest, so each is
// the one further out and the rows that have grown. For z, a work-item keeps its unfinished outputs in registers.
#include <frameworks/march_keys.cl>

// Matches marching.cpp.
typedef struct {
    ulong planes[9];   // for a ball's disc at each distance along z: in 4 bits, the plane of each distance along y
    uint grown[9];     // and a bit for each of those rows that is wider than in the next disc out
    uint half_widths;  // a bit for each that has a plane
    int reach[3];
    int inversion;  // all bits, or none
} Parameters;

typedef struct {
    Keys unfinished[PER_ITEM][2 * HALO_Z + 1];
} State;

#define LEAST_KEYS (HALVES == 2 ? (Keys)0x80008000 : INT_MIN)

INLINE void begin(State* state) {
    UNROLLED for (int o = 0; o < PER_ITEM; ++o) {
        UNROLLED for (int i = 0; i <= 2 * HALO_Z; ++i) state->unfinished[o][i] = LEAST_KEYS;
    }
}

INLINE Keys stage(const Input voxels[HALVES], const Parameters* parameters) {
    return keys_of(voxels) ^ parameters->inversion;
}

// Takes in the two neighbours that lie `reach` from each centre.
INLINE void widen(Keys* widened, const Keys* centres, int count, int reach) {
    UNROLLED for (int o = 0; o < count; ++o) {
        widened[o] = reach == 0 ? centres[o] : GREATER(GREATER(widened[o], centres[o - reach]), centres[o + reach]);
    }
}

#ifdef BOX

INLINE void filter_run(const Keys run[RUN + 2 * HALO_X], local Keys* planes, const Parameters* parameters) {
    Keys widened[RUN];
    UNROLLED for (int reach = 0; reach <= HALO_X; ++reach) {
        if (reach == 0 || reach <= parameters->reach[0]) widen(widened, run + HALO_X, RUN, reach);
    }
    UNROLLED for (int o = 0; o < RUN; ++o) planes[o] = widened[o];
}

INLINE void find_discs(local const Keys* planes, Keys discs[HALO_Z + 1][PER_ITEM], const Parameters* parameters) {
    Keys rows[PER_ITEM + 2 * HALO_Y];
    UNROLLED for (int y = 0; y < PER_ITEM + 2 * HALO_Y; ++y) rows[y] = planes[y * PLANE_PITCH];
    UNROLLED for (int reach = 0; reach <= HALO_Y; ++reach) {
        if (reach == 0 || reach <= parameters->reach[1]) widen(discs[0], rows + HALO_Y, PER_ITEM, reach);
    }
    UNROLLED for (int z = 1; z <= HALO_Z; ++z) {
        // The host's halos from 8 up are less than twice the reach.
        const bool within = (HALO_Z >= 8 && 2 * z <= HALO_Z) || z <= parameters->reach[2];
        UNROLLED for (int o = 0; o < PER_ITEM; ++o) discs[z][o] = within ? discs[0][o] : LEAST_KEYS;
    }
}

#else

INLINE void filter_run(const Keys run[RUN + 2 * HALO_X], local Keys* planes, const Parameters* parameters) {
    Keys widened[RUN];
    UNROLLED for (int reach = 0; reach <= HALO_X; ++reach) {
        widen(widened, run + HALO_X, RUN, reach);
        if ((parameters->half_widths & 1u << reach) == 0) continue;
        UNROLLED for (int o = 0; o < RUN; ++o) planes[o] = widened[o];
        if (reach == parameters->reach[0]) break;
        planes += PLANE_SIZE;
    }
}

INLINE void find_discs(local const Keys* planes, Keys discs[HALO_Z + 1][PER_ITEM], const Parameters* parameters) {
    UNROLLED for (int z = HALO_Z; z >= 0; --z) {
        UNROLLED for (int o = 0; o < PER_ITEM; ++o) discs[z][o] = z == HALO_Z ? LEAST_KEYS : discs[z + 1][o];
#pragma nounroll
        for (uint rows = parameters->grown[z]; rows != 0;) {
            const int y = 31 - (int)clz(rows);
            rows ^= 1u << y;
            const int plane = (int)(parameters->planes[z] >> 4 * y) & 15;
            local const Keys* above = planes + (plane * PLANE_SIZE + (HALO_Y - y) * PLANE_PITCH);
            local const Keys* below = above + 2 * y * PLANE_PITCH;
            UNROLLED for (int o = 0; o < PER_ITEM; ++o) {
                discs[z][o] = GREATER(GREATER(discs[z][o], above[o * PLANE_PITCH]), below[o * PLANE_PITCH]);
            }
        }
    }
}

#endif

INLINE void filter_rows(local const Keys* planes, State* state, bool wanted, Keys results[PER_ITEM],
                        const Parameters* parameters) {
    Keys discs[HALO_Z + 1][PER_ITEM];
    find_discs(planes, discs, parameters);
    UNROLLED for (int o = 0; o < PER_ITEM; ++o) {
        Keys* unfinished = state->unfinished[o];
        UNROLLED for (int i = 2 * HALO_Z; i > 0; --i) {
            unfinished[i] = GREATER(unfinished[i - 1], discs[i < HALO_Z ? HALO_Z - i : i - HALO_Z][o]);
        }
        unfinished[0] = discs[HALO_Z][o];
        results[o] = unfinished[2 * HALO_Z];
    }
}

INLINE Output output_of(Keys result, int which_half, const Parameters* parameters) {
    return voxel_of(result ^ parameters->inversion, which_half);
}

#include <frameworks/march.cl>
