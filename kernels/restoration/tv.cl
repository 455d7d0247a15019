// Chambolle's projection. The state has four components: the noisy volume, and the dual vector's x, y and z.
// With one component coming in, the dual is still zero. With one going out, that is the denoised volume; with
// four, it is the state after one more iteration or, with STARTS, before the first.
//
// No gradient is taken to a value that is not finite. A border of NaN is therefore one that nothing crosses.
#include <frameworks/stencil_types.cl>

typedef struct {
    float per_voxel[3];  // takes a difference along each axis to a gradient
    float step;
    float scale;  // a power of two that keeps the square of a gradient within the range of floats
    float step_by_weight;  // over that scale
} Parameters;

INLINE Floats dual_at(Around around, int axis, int x, int y, int z) {
#if INPUT_COMPONENTS == 1
    return 0.0f;
#else
    return value_at(in_component(around, 1 + axis), x, y, z);
#endif
}

// The noisy value, less the divergence of the dual.
INLINE Floats denoised_at(Around around, const Parameters* p, int x, int y, int z) {
    Floats divergence = 0.0f;
#if INPUT_COMPONENTS > 1
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
        const Floats before = dual_at(around, axis, x - (axis == 0), y - (axis == 1), z - (axis == 2));
        divergence = fma(dual_at(around, axis, x, y, z) - before, (Floats)p->per_voxel[axis], divergence);
    }
#endif
    return value_at(around, x, y, z) - divergence;
}

INLINE void filter_batch(Around around, const Parameters* p, global const Tap* taps, Batch* results) {
#pragma unroll
    for (int y = 0; y < BATCH_ROWS; ++y) {
        const Floats denoised = denoised_at(around, p, 0, y, 0);
#if OUTPUT_COMPONENTS == 1
        results->at[0][0][y] = denoised;
#elif defined(STARTS)
        results->at[0][0][y] = denoised;
        for (int axis = 0; axis < 3; ++axis) results->at[1 + axis][0][y] = 0.0f;
#else
        Floats gradient[3];
        Floats squares = 0.0f;
#pragma unroll
        for (int axis = 0; axis < 3; ++axis) {
            const Floats next = denoised_at(around, p, axis == 0, y + (axis == 1), axis == 2);
            gradient[axis] = if_finite(next - denoised) * p->per_voxel[axis];
            const Floats scaled = gradient[axis] * p->scale;
            squares = fma(scaled, scaled, squares);
        }
        const Floats shrink = 1.0f / fma(sqrt(squares), (Floats)p->step_by_weight, (Floats)1.0f);
        results->at[0][0][y] = value_at(around, 0, y, 0);
#pragma unroll
        for (int axis = 0; axis < 3; ++axis) {
            results->at[1 + axis][0][y] =
                fma(gradient[axis], (Floats)(-p->step), dual_at(around, axis, 0, y, 0)) * shrink;
        }
#endif
    }
}

#include <frameworks/stencil.cl>
