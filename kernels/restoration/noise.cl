// The bin of each voxel's *detail*: the sum, with alternating signs, of the corners of the box around it.
// Whatever does not change along all of the box's axes cancels, and noise does not.
//
// A bin is the exponent and the first 8 bits of the detail's magnitude. Boxes that say nothing of the noise get
// NO_BIN: those that are flat, or have a corner that is not finite. Those that have a corner of zero may lie at the
// edge of a mask, and get one of two bins of their own.
#include <frameworks/stencil_types.cl>

#define EVEN_AT_ZERO 65533.0f
#define UNEVEN_AT_ZERO 65534.0f
#define NO_BIN 65535.0f

typedef struct {
    int reach[3];  // 0 on an axis that is too short, whose two ends are then one voxel with one sign
} Parameters;

INLINE void filter_batch(Around around, const Parameters* p, global const Tap* taps, Batch* results) {
    const int dx = p->reach[0], dy = p->reach[1], dz = p->reach[2];
#pragma unroll
    for (int y = 0; y < BATCH_ROWS; ++y) {
        const Floats first = value_at(around, -dx, y - dy, -dz);
        Floats detail = 0.0f;
        Ints varies = 0;
        Ints has_zero = first == 0.0f;
#pragma unroll
        for (int corner = 1; corner < 8; ++corner) {
            const int high_x = corner & 1, high_y = corner >> 1 & 1, high_z = corner >> 2;
            const Floats value = value_at(around, high_x ? dx : -dx, y + (high_y ? dy : -dy), high_z ? dz : -dz);
            const float sign = (high_x * dx + high_y * dy + high_z * dz) % 2 == 0 ? 1.0f : -1.0f;
            detail = fma(value - first, (Floats)sign, detail);
            varies |= value != first;
            has_zero |= value == 0.0f;
        }
        const Floats at_zero = detail == 0.0f ? (Floats)EVEN_AT_ZERO : (Floats)UNEVEN_AT_ZERO;
        const Floats bin = has_zero != 0 ? at_zero : TO_FLOATS((AS_INTS(detail) & 0x7fffffff) >> 15);
        results->at[0][0][y] = (varies & (detail - detail == 0.0f)) != 0 ? bin : (Floats)NO_BIN;
    }
}

#include <frameworks/stencil.cl>
