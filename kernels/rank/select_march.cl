// The value of a given rank in any window within 5x5x5, on a GPU, found bit by bit.
//
// Each bit of the keys is kept apart from the others. One word holds that bit of 25 voxels: 5 along x, in each of
// the last 5 slices. So the candidates that have a 0 there are counted 25 at a time.
#include <keys.cl>
#include <frameworks/march_types.cl>

#define WORD uint
#define VOXEL INPUT
#define HALVES 1
#define SIDE 5
#define SIGN_BIT (1u << (INPUT_BITS - 1))

// Matches rank.cpp.
typedef struct {
    uint window[SIDE];  // for each y, the voxels of a word that are in the window; bit 0 is the last one staged
    uint rank;
} Parameters;

typedef struct {
    uint words[PER_ITEM + SIDE - 1][INPUT_BITS];
} State;

INLINE void begin(State* state) {
    UNROLLED for (int y = 0; y < PER_ITEM + SIDE - 1; ++y) {
        UNROLLED for (int bit = 0; bit < INPUT_BITS; ++bit) state->words[y][bit] = 0;
    }
}

INLINE uint stage(const Input voxels[1], const Parameters* parameters) {
    return (UNSIGNED_KEY)key_of(voxels[0]) ^ SIGN_BIT;
}

// A plane serves four bits of the keys. Each has a byte, with that bit of 5 neighbours.
INLINE void filter_run(const uint run[RUN + SIDE - 1], local uint* planes, const Parameters* parameters) {
    UNROLLED for (int plane = 0; plane < INPUT_BITS / 4; ++plane) {
        uint bytes = 0;
        UNROLLED for (int i = 0; i < RUN + SIDE - 1; ++i) {
            const uint spread = (run[i] >> 4 * plane & 15) * 0x00204081u & 0x01010101u;
            bytes = (i < SIDE ? bytes : bytes & 0x0f0f0f0fu) * 2 + spread;
            const int o = i - (SIDE - 1);
            if (o >= 0) planes[plane * PLANE_SIZE + o] = bytes;
        }
    }
}

INLINE uint select_from(const State* state, int first_row, const Parameters* parameters) {
    uint candidates[SIDE];
    UNROLLED for (int y = 0; y < SIDE; ++y) candidates[y] = parameters->window[y];
    int rank = parameters->rank;
    uint key = 0;
    UNROLLED for (int bit = INPUT_BITS - 1; bit >= 0; --bit) {
        int past_zeros = rank;
        UNROLLED for (int y = 0; y < SIDE; ++y) past_zeros -= popcount(candidates[y] & ~state->words[first_row + y][bit]);
        const uint if_zero = past_zeros < 0 ? ~0u : 0;
        UNROLLED for (int y = 0; y < SIDE; ++y) candidates[y] &= state->words[first_row + y][bit] ^ if_zero;
        rank = min((uint)rank, (uint)past_zeros);
        key = 2 * key + 1 + if_zero;
    }
    return key;
}

INLINE void filter_rows(local const uint* planes, State* state, bool wanted, uint results[PER_ITEM],
                        const Parameters* parameters) {
    UNROLLED for (int y = 0; y < PER_ITEM + SIDE - 1; ++y) {
        UNROLLED for (int bit = 0; bit < INPUT_BITS; ++bit) {
            const uint bytes = planes[bit / 4 * PLANE_SIZE + y * PLANE_PITCH];
            state->words[y][bit] = (state->words[y][bit] << SIDE) + (bytes >> 8 * (bit % 4) & 255);
        }
    }
    if (!wanted) return;
    UNROLLED for (int o = 0; o < PER_ITEM; ++o) results[o] = select_from(state, o, parameters);
}

INLINE Output output_of(uint result, int which_half, const Parameters* parameters) {
    return value_of((Key)(result ^ SIGN_BIT));
}

#include <frameworks/march.cl>
