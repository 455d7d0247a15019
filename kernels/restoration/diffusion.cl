// One explicit step of Perona and Malik's diffusion, through the six faces of a voxel.
#include <frameworks/stencil_types.cl>

typedef struct {
    float scale[3];  // takes a difference along each axis to the argument of the conduction
    float rate[3];
} Parameters;

// What flows from a voxel's upper neighbour into it. Nothing flows to or from a value that is not finite.
INLINE Floats flow(Floats lower, Floats upper, float scale) {
    const Floats difference = if_finite(upper - lower);
    const Floats scaled = difference * scale;
#ifdef EXPONENTIAL
    return difference * decay(-M_LOG2E_F * scaled * scaled);
#else
    return difference / fma(scaled, scaled, (Floats)1.0f);
#endif
}

// Neighbours in a batch compute the flow between them alike, so the compiler does it once.
INLINE void filter_batch(Around around, const Parameters* p, global const Tap* taps, Batch* results) {
#pragma unroll
    for (int z = 0; z < BATCH_DEPTH; ++z) {
#pragma unroll
        for (int y = 0; y < BATCH_ROWS; ++y) {
            const Floats centre = value_at(around, 0, y, z);
            Floats change = 0.0f;
#pragma unroll
            for (int axis = 0; axis < 3; ++axis) {
                const int dx = axis == 0, dy = axis == 1, dz = axis == 2;
                const Floats gained = flow(centre, value_at(around, dx, y + dy, z + dz), p->scale[axis]);
                const Floats lost = flow(value_at(around, -dx, y - dy, z - dz), centre, p->scale[axis]);
                change = fma(gained - lost, (Floats)p->rate[axis], change);
            }
            results->at[0][z][y] = centre + change;
        }
    }
}

#include <frameworks/stencil.cl>
